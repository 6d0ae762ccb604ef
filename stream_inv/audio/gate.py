"""Keeps out whatever is quieter than the speaker, such as a television."""

import numpy as np

from stream_inv.arrays import Array

_WINDOW_S = 0.01
_HOLD_S = 0.2  # for a word's quiet consonants and its end


class Gate:
    """Zeroes the audio, except from when it reaches `level_db` until a little after it last did.

    The level is RMS below full scale, without any DC offset. Chunks do not matter, and none waits.
    """

    def __init__(self, level_db: float) -> None:
        self._power, self._before = 10 ** (level_db / 10), np.empty(0)
        self._open_for = 0  # samples

    def push(self, samples: Array, rate: int) -> Array:
        if not len(samples):
            return samples
        size, index = round(_WINDOW_S * rate), np.arange(len(samples))
        before = self._before if len(self._before) == size else np.full(size, samples[0])
        heard = np.concatenate((before, samples))
        sums = np.cumsum([heard, heard**2], axis=1)
        mean, square = (sums[:, size:] - sums[:, :-size]) / size
        closes = np.where(square - mean**2 >= self._power, index + round(_HOLD_S * rate), 0)
        closes = np.maximum(np.maximum.accumulate(closes), self._open_for)
        self._before, self._open_for = heard[-size:], closes[-1] - len(samples)
        return np.where(index < closes, samples, 0)
