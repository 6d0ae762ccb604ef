"""Causal adaptation to the recording level."""

import math

import numpy as np

from stream_inv.arrays.basics import Array, Doubles
from stream_inv.compiler import compiled, entry

DECAY_DB = 0.03  # a frame: the peak is forgotten at 3 dB a second
FLOOR_DB = -70
NO_PEAK = -1e4


def relative_level(levels: Array, peak: float, mels: int) -> tuple[Array, float]:
    """One stream's (frames,) zeroth coefficients as the encoder sees them, and the last peak."""
    relative, peaks = np.array(levels, np.float64), np.array([peak], np.float64)
    _follow(relative, peaks, int(mels))
    return relative, float(peaks[0])


@compiled
def below_peak(level: float, peak: float, mels: int) -> tuple[float, float]:
    """A frame's zeroth coefficient relative to its fading peak, and the peak to carry on.

    Gain moves no other coefficient, so whatever follows is deaf to it.
    """
    decibel = math.sqrt(mels)  # in the zeroth coefficient of that many bands
    peak = max(level, peak - DECAY_DB * decibel)
    return max(level - peak, FLOOR_DB * decibel), peak


@entry
def _follow(levels: Doubles, peak: Doubles, mels: int) -> None:
    for frame in range(len(levels)):
        levels[frame], peak[0] = below_peak(levels[frame], peak[0], mels)
