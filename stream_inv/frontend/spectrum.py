"""The power spectrum of a window of any length, as two small matrix products.

Compiled code cannot call NumPy's transform. This is one Cooley-Tukey step: with the window laid out
as a table, transform its columns, turn each value by a twiddle factor, and transform the rows.
"""

import math
from dataclasses import dataclass

import numpy as np

from stream_inv.arrays.basics import Array, FloatPanels, FloatRows, Floats
from stream_inv.compiler import Struct, compiled
from stream_inv.compiler.panels import PANEL, multiply, to_panels


@dataclass(eq=False)
class Spectrum(Struct):
    """Complex numbers are real and imaginary parts side by side."""

    taper: FloatRows  # (width, height): the table, transposed
    down: FloatPanels  # the columns' transform; the input is real, so half of it is enough
    twiddles: FloatRows  # (kept, 2 × width)
    across: FloatPanels
    tapered: FloatRows  # the steps' results
    columns: FloatRows
    turned: FloatRows
    rows: FloatRows
    power: Floats  # see `places`

    def __init__(self, taper: Array) -> None:
        size = len(taper)
        width = max(factor for factor in range(1, math.isqrt(size) + 1) if size % factor == 0)
        height = size // width
        kept, across = height // 2 + 1, _roots(width, width, width)
        self.taper = np.ascontiguousarray(taper.reshape(height, width).T, np.float32)
        self.down = to_panels(_roots(height, kept, height).view(np.float32))
        self.twiddles = _roots(kept, width, size).view(np.float32)
        self.across = to_panels(np.hstack([across, 1j * across]).view("f4").reshape(2 * width, -1))
        self.tapered, self.turned = np.zeros_like(self.taper), np.zeros_like(self.twiddles)
        self.columns = np.zeros((width, len(self.down) * PANEL), np.float32)
        self.rows = np.zeros((kept, len(self.across) * PANEL), np.float32)
        self.power = np.zeros(kept * width, np.float32)

    def places(self) -> Array:
        """Where each of the size / 2 + 1 frequencies lies in the power."""
        width, height = self.taper.shape
        bins = np.arange(self.taper.size // 2 + 1)
        bins = np.where(bins % height <= height // 2, bins, self.taper.size - bins)
        return bins % height * width + bins // height


@compiled
def power_of(spectrum: Spectrum, window: Floats) -> Floats:
    taper, tapered, columns, power = (
        spectrum.taper,
        spectrum.tapered,
        spectrum.columns,
        spectrum.power,
    )
    width, height = taper.shape
    for column in range(width):
        for row in range(height):
            tapered[column, row] = window[row * width + column] * taper[column, row]
    multiply(tapered, spectrum.down, columns)
    for row in range(len(spectrum.turned)):
        twiddles, turned = spectrum.twiddles[row], spectrum.turned[row]
        for column in range(width):
            real, imaginary = columns[column, 2 * row], columns[column, 2 * row + 1]
            cosine, sine = twiddles[2 * column], twiddles[2 * column + 1]
            turned[2 * column] = real * cosine - imaginary * sine
            turned[2 * column + 1] = real * sine + imaginary * cosine
    multiply(spectrum.turned, spectrum.across, spectrum.rows)
    for row in range(len(spectrum.rows)):
        values = spectrum.rows[row]
        for column in range(width):
            real, imaginary = values[2 * column], values[2 * column + 1]
            power[row * width + column] = real * real + imaginary * imaginary
    return power


def _roots(rows: int, columns: int, period: int) -> Array:
    turns = np.outer(np.arange(rows), np.arange(columns)) / period
    return np.exp(-2j * np.pi * turns).astype(np.complex64)
