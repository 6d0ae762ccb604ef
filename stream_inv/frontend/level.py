"""Causal adaptation to the recording level."""

import numpy as np

from stream_inv.arrays import Array

_DECIBEL = np.sqrt(40)  # in the zeroth of 40 cepstral coefficients
_DECAY = np.array(0.03 * _DECIBEL)  # a frame: the peak is forgotten at 3 dB a second
_FLOOR = np.array(-70 * _DECIBEL)
NO_PEAK = -1e4


def relative_level(level: Array, peak: Array) -> tuple[Array, Array]:
    """The zeroth coefficient (frames, streams, 1) below its fading peak, and the peak to carry on.

    Gain moves no other coefficient, so whatever follows is deaf to it.
    """
    if len(level) == 1:
        peaks = np.maximum(level, peak - _DECAY)
    else:
        fade = _DECAY * np.arange(1, len(level) + 1)[:, None, None]
        peaks = np.maximum(np.maximum.accumulate(level + fade), peak) - fade
    return np.maximum(level - peaks, _FLOOR), peaks[-1:]
