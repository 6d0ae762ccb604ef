"""Cepstra with their slopes, equal to `librosa.feature.delta(width=5, mode="nearest")`."""

import numpy as np

from stream_inv.arrays import Array

REACH = 2  # frames of look-ahead


def with_deltas(cepstra: Array, memory: list[Array]) -> tuple[Array, list[Array]]:
    """Row t of the result holds frame t - REACH and its slope. The memory starts empty."""
    before = memory[0] if memory else cepstra[:1].repeat(2 * REACH, axis=0)
    rows = np.concatenate((before, cepstra))
    slopes = 0.2 * (rows[4:] - rows[:-4]) + 0.1 * (rows[3:-1] - rows[1:-3])
    return np.concatenate((rows[2:-2], slopes), axis=2), [rows[-2 * REACH :]]
