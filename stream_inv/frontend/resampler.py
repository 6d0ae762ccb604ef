"""A streaming polyphase resampler to 16 kHz that looks 1 ms ahead."""

from dataclasses import dataclass
from functools import lru_cache
from math import gcd
from numbers import Real

import numpy as np

from stream_inv.arrays.basics import Array, Doubles, FloatRows, Floats, copy, dot
from stream_inv.compiler import Struct, compiled, entry
from stream_inv.errors import InputError

RATE = 16_000  # every model listens at this rate
LOWEST_RATE, HIGHEST_RATE = 8_000, 192_000
_MOST_PHASES = 640  # exact for every usual rate; others round to 1/1280 of a sample
_INTAKE = 512  # samples taken in at a time


def check_rate(rate: float) -> int:
    if not (isinstance(rate, Real) and LOWEST_RATE <= rate <= HIGHEST_RATE and rate % 1 == 0):
        raise InputError(f"the sample rate must be whole and from 8000 to 192000 Hz, not {rate!r}")
    return int(rate)


def resampler_delay_ms(rate: int) -> float:
    return 0.0 if rate == RATE else 1.0


def reach_of(rate: int) -> int:
    """How many samples the filter looks ahead."""
    return 0 if rate == RATE else rate // 1000


@dataclass(eq=False)
class Resampler(Struct):
    """One stream's state. Output n is the signal at n / 16000 s, however the input is cut."""

    rate: int
    kernels: FloatRows
    held: Floats  # the next output's taps begin at `start`, and the input ends at `stop`
    start: int
    stop: int
    phase: int  # the next output's instant, in 16,000ths of an input sample

    def __init__(self, rate: int) -> None:
        self.rate, self.start, self.phase = rate, 0, 0
        self.kernels = np.zeros((0, 0), np.float32) if rate == RATE else _kernels(rate)
        self.held = np.zeros(self.kernels.shape[1] + _INTAKE, np.float32)
        self.stop = max(reach_of(rate) - 1, 0)

    def push(self, samples: Array) -> Array:
        """The (n,) outputs that these (m,) samples complete."""
        if self.rate == RATE:
            return samples
        out = np.empty(len(samples) * RATE // self.rate + 2, np.float32)
        return out[: _push(self, np.array(samples, np.float64), out)].astype(np.float64)

    def flush(self) -> Array:
        """The outputs still owed, as if silence followed."""
        return self.push(np.zeros(reach_of(self.rate)))


def resample(samples: Array, rate: int) -> Array:
    """A whole recording at 16 kHz, through the same filter that runs live."""
    resampler = Resampler(check_rate(rate))
    blocks = [resampler.push(samples[at : at + 32_768]) for at in range(0, len(samples), 32_768)]
    return np.concatenate([*blocks, resampler.flush()])


@compiled
def resample_into(resampler: Resampler, samples: Doubles, out: Floats) -> tuple[int, int]:
    """Fills `out` as far as the samples go. Returns how many it took, and how many it made."""
    rate, kernels, held = resampler.rate, resampler.kernels, resampler.held
    if rate == RATE:
        count = len(samples[: len(out)])
        copy(samples[:count], out)
        return count, count
    start, stop, phase, taken, made = resampler.start, resampler.stop, resampler.phase, 0, 0
    while made < len(out):
        if start + kernels.shape[1] <= stop:
            out[made] = dot(kernels[(phase * (len(kernels) - 1) + RATE // 2) // RATE], held[start:])
            start, phase, made = start + (phase + rate) // RATE, (phase + rate) % RATE, made + 1
        elif taken < len(samples):
            new = samples[taken : taken + _INTAKE]
            copy(held[start:stop], held)
            copy(new, held[stop - start :])
            start, stop, taken = 0, stop - start + len(new), taken + len(new)
        else:
            break
    resampler.start, resampler.stop, resampler.phase = start, stop, phase
    return taken, made


@entry
def _push(resampler: Resampler, samples: Doubles, out: Floats) -> int:
    return resample_into(resampler, samples, out)[1]


@lru_cache(maxsize=16)
def _kernels(rate: int) -> Array:
    """Kaiser-windowed sincs, (phases + 1, taps), for instants from one input sample to the next."""
    reach, phases = rate // 1000, min(RATE // gcd(rate, RATE), _MOST_PHASES)
    offsets = np.arange(1 - reach, reach + 1) - np.linspace(0, 1, phases + 1)[:, None]
    cutoff = min(rate, RATE) / 2 - 400
    grid = np.linspace(-1, 1, 2001)  # the Bessel function is slow, and a server waits for this
    taper = np.interp(offsets / reach, grid, np.i0(7 * np.sqrt(1 - grid**2)))
    kernels = np.sinc(2 * cutoff / rate * offsets) * taper
    return (kernels / kernels.sum(axis=1, keepdims=True)).astype(np.float32)
