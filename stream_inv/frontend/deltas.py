"""Cepstra with their slopes, equal to `librosa.feature.delta(width=5, mode="nearest")`."""

from stream_inv.arrays.basics import Floats
from stream_inv.compiler import compiled
from stream_inv.frontend.history import History, remember

REACH = 2  # frames of look-ahead


@compiled
def with_deltas(history: History, cepstra: Floats, out: Floats) -> None:
    """Takes a frame, and gives the one REACH before it followed by its slope."""
    frames, size = remember(history, cepstra), len(cepstra)
    for index in range(size):
        track = frames[index::size]
        out[index] = track[2]
        out[size + index] = 0.2 * (track[4] - track[0]) + 0.1 * (track[3] - track[1])
