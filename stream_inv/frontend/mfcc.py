"""Mel-frequency cepstral coefficients, equal to librosa's with `top_db=None`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream_inv.arrays import Array, require
from stream_inv.frontend.resampler import RATE

_POWER_FLOOR = np.array(1e-10)


@dataclass(frozen=True, eq=False)
class Mfcc:
    """Turns windows of samples (frames, streams, window) into (frames, streams, coefficients)."""

    hop: int  # samples
    taper: Array  # (window,)
    filter_bank: Array  # (window // 2 + 1, mels)
    coefficients: int

    def __post_init__(self) -> None:
        require(self.taper.ndim == 1 and self.window % 2 == 0, "window")
        require(16 <= self.hop <= self.window <= RATE // 4, "hop")
        bins, mels = self.filter_bank.shape
        require(bins == self.window // 2 + 1 and 0 < self.coefficients <= mels <= 256, "filters")

    @classmethod
    def design(cls, *, window_ms: int, hop_ms: int, coefficients: int, mels: int = 40) -> "Mfcc":
        import librosa  # slow to load, so a model carries what it builds

        window = window_ms * RATE // 1000
        # From 50 Hz up the filters miss both bins that a DC offset reaches under this taper.
        bank = librosa.filters.mel(sr=RATE, n_fft=window, n_mels=mels, fmin=50, dtype=np.float64)
        taper = np.hanning(window + 1)[:-1]
        return cls(hop_ms * RATE // 1000, taper, np.ascontiguousarray(bank.T), coefficients)

    @property
    def window(self) -> int:
        return len(self.taper)

    def __call__(self, windows: Array) -> Array:
        frames, streams, window = windows.shape
        spectrum = np.empty((frames * streams, window // 2 + 1), complex)
        power = np.abs(
            np.fft.rfft(windows.reshape(-1, window) * self._taper_row, window, out=spectrum)
        )
        power *= power
        bands = np.log(np.maximum(power.dot(self.filter_bank), _POWER_FLOOR))
        return bands.dot(self._cosines).reshape(frames, streams, -1)

    @cached_property
    def _taper_row(self) -> Array:
        return self.taper[None]  # NumPy is quicker when one frame's shapes match exactly

    @cached_property
    def _cosines(self) -> Array:
        """The orthonormal DCT-II, with the step from natural logarithms to decibels."""
        mels = self.filter_bank.shape[1]
        basis = np.cos(np.outer(np.arange(mels) + 0.5, np.arange(self.coefficients)) * np.pi / mels)
        return basis / np.linalg.norm(basis, axis=0) * 10 / np.log(10)
