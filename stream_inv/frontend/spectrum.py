"""The power spectrum of a window of any length, as two small matrix products.

Compiled code cannot call NumPy's transform. This is one Cooley-Tukey step: with the window laid out
as a table, transform its columns, turn each value by a twiddle factor, and transform the rows.
"""

import math
from dataclasses import dataclass

import numpy as np

from stream_inv.arrays.basics import Array, FloatPanels, FloatRows, Floats
from stream_inv.compiler import Struct, compiled
from stream_inv.compiler.panels import PANEL, aligned_zeros, multiply, to_panels


@dataclass(eq=False)
class Spectrum(Struct):
    """Complex tables have all their real rows first. Every row is padded to whole panels, so that
    the steps between the products are each one long loop, which runs in vectors.
    """

    taper: FloatRows  # (height, width)
    down: FloatRows  # the columns' transform; the input is real, so half of it is enough
    twiddles: FloatRows  # (2, kept × PANEL)
    across: FloatPanels  # the rows' transform: its real part, and beside that its imaginary one
    table: FloatPanels  # the steps' results
    columns: FloatRows
    rows: FloatRows
    flat_columns: FloatRows  # views of those two, shaped like the twiddles
    flat_rows: FloatRows
    power: Floats  # see `places`

    def __init__(self, taper: Array) -> None:
        size = len(taper)
        widest = min(math.isqrt(size), PANEL // 2)
        width = max(factor for factor in range(1, widest + 1) if size % factor == 0)
        height = size // width
        kept = height // 2 + 1
        self.taper = taper.reshape(height, width).astype(np.float32)
        self.down = _roots(kept, height, height).reshape(-1, height)
        self.twiddles = _roots(kept, PANEL, size).reshape(2, -1)
        self.across = to_panels(np.concatenate(_roots(width, width, width), axis=1))
        self.table = to_panels(self.taper)
        self.columns, self.rows = aligned_zeros((2, 2 * kept, PANEL))
        self.flat_columns, self.flat_rows = self.columns.reshape(2, -1), self.rows.reshape(2, -1)
        self.power = np.zeros(kept * PANEL - width, np.float32)

    def places(self) -> Array:
        """Where each of the size / 2 + 1 frequencies lies in the power."""
        height, bins = len(self.taper), np.arange(self.taper.size // 2 + 1)
        bins = np.where(bins % height <= height // 2, bins, self.taper.size - bins)
        return bins % height * PANEL + bins // height


@compiled
def power_of(spectrum: Spectrum, window: Floats) -> Floats:
    taper, table, power = spectrum.taper, spectrum.table[0], spectrum.power
    height, width = taper.shape
    for row in range(height):
        samples = window[row * width :]
        for column in range(width):
            table[row, column] = samples[column] * taper[row, column]
    multiply(spectrum.down, spectrum.table, spectrum.columns)

    cosines, sines = spectrum.twiddles[0], spectrum.twiddles[1]
    real, imaginary = spectrum.flat_columns[0], spectrum.flat_columns[1]
    for at in range(len(cosines)):
        x, y = real[at], imaginary[at]
        real[at], imaginary[at] = x * cosines[at] - y * sines[at], x * sines[at] + y * cosines[at]
    multiply(spectrum.columns, spectrum.across, spectrum.rows)

    real, imaginary = spectrum.flat_rows[0], spectrum.flat_rows[1]
    real_by_sine, imaginary_by_sine = real[width:], imaginary[width:]
    for at in range(len(power)):
        x, y = real[at] - imaginary_by_sine[at], real_by_sine[at] + imaginary[at]
        power[at] = x * x + y * y
    return power


def _roots(rows: int, columns: int, period: int) -> Array:
    """(2, rows, columns): the real parts and the imaginary ones."""
    angles = -2 * np.pi * np.outer(np.arange(rows), np.arange(columns)) / period
    return np.array([np.cos(angles), np.sin(angles)], np.float32)
