"""A streaming polyphase resampler to 16 kHz that looks 1 ms ahead."""

from functools import lru_cache
from math import gcd
from numbers import Real

import numpy as np

from stream_inv.arrays import Array, sliding
from stream_inv.errors import InputError

RATE = 16_000  # every model listens at this rate
LOWEST_RATE, HIGHEST_RATE = 8_000, 192_000
_MOST_PHASES = 640  # exact for every usual rate; others round to 1/1280 of a sample


def check_rate(rate: float) -> int:
    if not (isinstance(rate, Real) and LOWEST_RATE <= rate <= HIGHEST_RATE and rate % 1 == 0):
        raise InputError(f"the sample rate must be whole and from 8000 to 192000 Hz, not {rate!r}")
    return int(rate)


def resampler_delay_ms(rate: int) -> float:
    return 0.0 if rate == RATE else 1.0


class Resampler:
    """Output n is the signal at the instant n / 16000 s, however the input is cut."""

    def __init__(self, rate: int) -> None:
        self._up, self._down = RATE // gcd(rate, RATE), rate // gcd(rate, RATE)
        self._reach = 0 if rate == RATE else rate // 1000
        self._rate = rate
        self._held = np.zeros(max(self._reach - 1, 0))  # from the next output's first tap onwards
        self._received = self._produced = 0

    def inputs_needed(self, outputs: int) -> int:
        """How many more samples bring `outputs` more outputs."""
        if outputs <= 0:
            return 0
        last = (self._produced + outputs - 1) * self._down // self._up
        return last + self._reach + 1 - self._received

    def push(self, samples: Array) -> Array:
        if not self._reach:
            return samples
        up, down, first = self._up, self._down, self._produced
        self._received += len(samples)
        held = np.concatenate((self._held, samples))
        count = max(0, -((self._reach - self._received) * up // down) - first)
        self._produced += count
        self._held = held[self._produced * down // up - first * down // up :]
        if not count:
            return held[:0]
        if up <= 2 or (up <= _MOST_PHASES and count > 4 * up):
            return self._by_periods(held, first, count)
        base, phase = np.divmod(np.arange(count) * down + first * down % up, up)
        kernels = _kernels(self._rate)
        taps = sliding(held, len(held) - 2 * self._reach + 1, 2 * self._reach, 1)
        return np.vecdot(taps[base], kernels[(phase * (len(kernels) - 1) + up // 2) // up])

    def flush(self) -> Array:
        """The outputs still owed, as if silence followed."""
        return self.push(np.zeros(self._reach))

    def _by_periods(self, held: Array, first: int, count: int) -> Array:
        """The same sums as one matrix product over whole periods of the phase pattern."""
        matrix = _period_matrix(self._rate)
        span, period = matrix.shape
        step, skipped = period * self._down // self._up, first % period
        periods = -(-(skipped + count) // period)
        padded = np.zeros(periods * step + span)
        start = skipped * self._down // self._up
        padded[start : start + len(held)] = held
        return sliding(padded, periods, span, step).dot(matrix).ravel()[skipped : skipped + count]


@lru_cache(maxsize=16)
def _kernels(rate: int) -> Array:
    """Kaiser-windowed sincs, (phases + 1, taps), for instants from one input sample to the next."""
    reach, phases = rate // 1000, min(RATE // gcd(rate, RATE), _MOST_PHASES)
    offsets = np.arange(1 - reach, reach + 1) - np.linspace(0, 1, phases + 1)[:, None]
    cutoff = min(rate, RATE) / 2 - 400
    taper = np.i0(7 * np.sqrt(1 - (offsets / reach) ** 2))
    kernels = np.sinc(2 * cutoff / rate * offsets) * taper
    return kernels / kernels.sum(axis=1, keepdims=True)


@lru_cache(maxsize=16)
def _period_matrix(rate: int) -> Array:
    kernels = _kernels(rate)
    phases, taps = len(kernels) - 1, kernels.shape[1]
    period = phases * -(-16 // phases)
    matrix = np.zeros(((period - 1) * rate // RATE + taps, period))
    for output in range(period):
        base, remainder = divmod(output * rate, RATE)
        matrix[base : base + taps, output] = kernels[remainder * phases // RATE]
    return matrix


def resample(samples: Array, rate: int) -> Array:
    """A whole recording at 16 kHz, through the same filter that runs live."""
    resampler = Resampler(check_rate(rate))
    blocks = [resampler.push(samples[at : at + 32_768]) for at in range(0, len(samples), 32_768)]
    return np.concatenate([*blocks, resampler.flush()])
