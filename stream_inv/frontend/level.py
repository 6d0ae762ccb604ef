"""Causal adaptation to the recording level."""

import numpy as np

from stream_inv.arrays import Array

_DECAY_DB = 0.03  # a frame: the peak is forgotten at 3 dB a second
_FLOOR_DB = -70
NO_PEAK = -1e4


def relative_level(level: Array, peak: Array, mels: int = 40) -> tuple[Array, Array]:
    """The zeroth coefficient (frames, streams, 1) below its fading peak, and the peak to carry on.

    Gain moves no other coefficient, so whatever follows is deaf to it.
    """
    decibel = mels**0.5  # in the zeroth coefficient of that many bands
    if len(level) == 1:
        peaks = np.maximum(level, peak - _DECAY_DB * decibel)
    else:
        fade = _DECAY_DB * decibel * np.arange(1, len(level) + 1)[:, None, None]
        peaks = np.maximum(np.maximum.accumulate(level + fade), peak) - fade
    return np.maximum(level - peaks, _FLOOR_DB * decibel), peaks[-1:]
