"""Runs the encoder over many recordings at once."""

from collections.abc import Iterator, Sequence

import numpy as np

from stream_inv.arrays import Array
from stream_inv.features.encoder import Encoder

_STREAMS, _BLOCK, _MOST_FRAMES = 32, 128, 65_536


def encode(encoder: Encoder, cepstra: Sequence[Array], extra: int) -> Iterator[tuple[int, Array]]:
    """Each recording's index and features, shortest first, with `extra` frames past its end."""
    pending = sorted(range(len(cepstra)), key=lambda index: len(cepstra[index]))
    while pending:
        longest = len(cepstra[pending[:_STREAMS][-1]])
        count = min(_STREAMS, max(1, _MOST_FRAMES // longest))
        batch, pending = pending[:count], pending[count:]
        frames = np.arange(len(cepstra[batch[-1]]) + extra)
        block = np.stack([cepstra[index].take(frames, axis=0, mode="clip") for index in batch], 1)
        features, memory = np.empty((*block.shape[:2], encoder.outputs), np.float32), list[Array]()
        for start in range(0, len(block), _BLOCK):
            features[start : start + _BLOCK], memory = encoder(block[start : start + _BLOCK], memory)
        for stream, index in enumerate(batch):
            yield index, features[: len(cepstra[index]) + extra, stream]


def at_lag(rows: Array, lag: int, frames: int) -> Array:
    """For each of `frames` frames, the row that came `lag` frames later."""
    return rows.take(np.arange(frames) + lag, axis=0, mode="clip")
