"""Mel-frequency cepstral coefficients, equal to librosa's with `top_db=None`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream_inv.arrays.basics import (
    Array,
    Doubles,
    FloatRows,
    Floats,
    Integers,
    copy,
    require,
)
from stream_inv.arrays.dense import Dense, apply
from stream_inv.compiler import Struct, compiled, entry
from stream_inv.frontend.framer import Framer, Framing, fill, frames_within, move_on
from stream_inv.frontend.resampler import RATE
from stream_inv.frontend.spectrum import Spectrum, power_of

_POWER_FLOOR, _ONE, _LOG_2 = np.array([1e-10, 1, np.log(2)], np.float32)
_ROOT_HALF = np.float32(0.5**0.5).view(np.int32)
_SERIES = tuple(2 / np.array([7, 5, 3, 1], np.float32))


@dataclass(frozen=True, eq=False)
class Mfcc(Struct):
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
    def design(cls, *, window_ms: int, hop_ms: int, coefficients: int, mels: int = 40) -> Mfcc:
        import librosa  # slow to load, so a model carries what it builds

        window = window_ms * RATE // 1000
        # From 50 Hz up the filters miss both bins that a DC offset reaches under this taper.
        bank = librosa.filters.mel(sr=RATE, n_fft=window, n_mels=mels, fmin=50, dtype=np.float64)
        taper = np.hanning(window + 1)[:-1]
        return cls(hop_ms * RATE // 1000, taper, np.ascontiguousarray(bank.T), coefficients)

    @property
    def window(self) -> int:
        return len(self.taper)

    @property
    def mels(self) -> int:
        return self.filter_bank.shape[1]

    def __call__(self, samples: Array) -> Array:
        """(1 + n // hop, coefficients) of a whole recording of (n,) samples at 16 kHz."""
        framing = Framing(RATE, self.window, self.hop)
        cepstra = np.empty((frames_within(framing, len(samples)), self.coefficients), np.float32)
        _recording(self, Framer(framing), np.array(samples, np.float64), cepstra)
        return cepstra

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.taper)

    # The filter bank is nearly all zeros, so the rest are listed, band after band.
    @cached_property
    def weights(self) -> Floats:
        return self.filter_bank.T[self.filter_bank.T != 0]

    @cached_property
    def places(self) -> Integers:
        return self.spectrum.places()[self.filter_bank.T.nonzero()[1]]

    @cached_property
    def band_ends(self) -> Integers:
        return np.count_nonzero(self.filter_bank, axis=0).cumsum()

    @cached_property
    def log_bands(self) -> FloatRows:
        return np.zeros((1, self.mels), np.float32)

    @cached_property
    def cosines(self) -> Dense:
        """The orthonormal DCT-II, with the step from natural logarithms to decibels."""
        angles = np.outer(np.arange(self.mels) + 0.5, np.arange(self.coefficients)) * np.pi
        basis = np.cos(angles / self.mels)
        basis *= 10 / np.log(10) / np.linalg.norm(basis, axis=0)
        return Dense(basis, np.zeros(self.coefficients))


@compiled
def next_cepstra(mfcc: Mfcc, framer: Framer, samples: Doubles, cepstra: Floats) -> int:
    """Completes a window, with silence if the samples run out. Returns how many it took."""
    taken = fill(framer, samples)
    power, weights, places = power_of(mfcc.spectrum, framer.window), mfcc.weights, mfcc.places
    log_bands, index = mfcc.log_bands, 0
    for band in range(len(mfcc.band_ends)):
        total = np.float32(0)
        while index < mfcc.band_ends[band]:
            total += weights[index] * power[places[index]]
            index += 1
        log_bands[0, band] = max(total, _POWER_FLOOR)
    for band in range(len(mfcc.band_ends)):
        log_bands[0, band] = _log(log_bands[0, band])
    copy(apply(mfcc.cosines, log_bands, False)[0][: mfcc.coefficients], cepstra)
    move_on(framer)
    return taken


@compiled
def _log(x: np.float32) -> np.float32:
    """The exponent, and the rest by the series of 2 artanh: within 10⁻⁷, and it runs in vectors."""
    bits = np.float32(x).view(np.int32)
    exponent = (bits - _ROOT_HALF) >> 23
    rest = np.int32(bits - (exponent << 23)).view(np.float32)
    ratio, (a, b, c, d) = (rest - _ONE) / (rest + _ONE), _SERIES
    square = ratio * ratio
    return np.float32(exponent) * _LOG_2 + ratio * (((a * square + b) * square + c) * square + d)


@entry
def _recording(mfcc: Mfcc, framer: Framer, samples: Doubles, cepstra: FloatRows) -> None:
    for frame in range(len(cepstra)):
        samples = samples[next_cepstra(mfcc, framer, samples, cepstra[frame]) :]
