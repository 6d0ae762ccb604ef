"""Matrices laid out for vector instructions, and their product."""

import math

import numpy as np
from numpy.typing import DTypeLike, NDArray

PANEL = 64  # columns


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray:
    """They begin on a cache line, so that no vector of a whole row straddles two."""
    memory = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % 64)


def to_panels(matrix: NDArray) -> NDArray:
    """(inputs, outputs) as (panels, steps, lanes), padded with zeros.

    A step is one input of float32 weights, or two of int8, interleaved.
    """
    together = 2 if matrix.dtype == np.int8 else 1
    padded = np.pad(matrix, ((0, -len(matrix) % together), (0, -matrix.shape[1] % PANEL)))
    steps, count = len(padded) // together, padded.shape[1] // PANEL
    panels = aligned_zeros((count, steps, PANEL, together), matrix.dtype)
    panels[:] = padded.reshape(steps, together, count, PANEL).transpose(2, 0, 3, 1)
    return panels.reshape(count, steps, PANEL * together)


def multiply(rows: NDArray, panels: NDArray, out: NDArray) -> None:
    """`rows @ matrix` into the start of float32 `out`: float32 by float32, or int16 by int8.

    Compiled code runs `simd`'s form of this. There a row's result is the same, to the bit, whatever
    other rows come with it.
    """
    count, steps, lanes = panels.shape
    table = panels.reshape(count, steps, PANEL, lanes // PANEL).transpose(1, 3, 0, 2)
    matrix = table.reshape(-1, count * PANEL).astype(np.float64)
    out[: len(rows), : count * PANEL] = rows[:, : len(matrix)] @ matrix
