"""One recording with its sensor track."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from stream_inv.arrays import Array, known_rows
from stream_inv.corpus.formats.table import Intervals
from stream_inv.frontend.resampler import RATE

_LONGEST_BRIDGE = 0.05  # seconds: a shorter dropout is interpolated, a longer one left out


@dataclass(frozen=True, eq=False)
class Utterance:
    name: str
    audio: Array  # mono, 16 kHz, in units of `step`
    time: Array  # (sensor samples,) seconds, rising
    position: Array  # (sensor samples, channels) mm, NaN in dropouts
    speech: Intervals | None = None  # when given, frames outside these are left out
    step: float = 1.0
    _frames: dict[int, Array] = field(default_factory=dict, init=False, repr=False)

    @property
    def samples(self) -> Array:
        """At full scale 1. They are made afresh, so that a corpus of hours stays small."""
        return np.multiply(self.audio, self.step, dtype=np.float32)

    def frames(self, hop: int) -> Array:
        """The position at each audio frame's instant, without aliasing; NaN where unknown."""
        if hop not in self._frames:  # every fold asks again
            self._frames[hop] = self._resample(hop)
        return self._frames[hop]

    def _resample(self, hop: int) -> Array:
        from scipy.signal import sosfiltfilt

        instants = np.arange(1 + len(self.audio) // hop) * hop / RATE
        frames = np.full((len(instants), self.position.shape[1]), np.nan, np.float32)
        known = known_rows(self.position)
        time, position = self.time[known], self.position[known]
        if len(time) < 2:
            return frames
        step = float(np.median(np.diff(self.time)))
        after = np.searchsorted(time, instants).clip(1, len(time) - 1)
        usable = (instants >= time[0] - step / 2) & (instants <= time[-1] + step / 2)
        usable &= time[after] - time[after - 1] <= _LONGEST_BRIDGE + step
        if self.speech is not None:
            spoken = np.zeros(len(instants), bool)
            for start, end, _ in self.speech:
                spoken[slice(*np.searchsorted(instants, [start, end]))] = True
            usable &= spoken
        if step < 0.98 * hop / RATE and usable.any():
            grid = np.arange(max(time[0], -1), min(time[-1], instants[-1] + 1) + step / 2, step)
            even, time = _interpolate(grid, time, position), grid
            low_pass = _low_pass(round(0.8 * step * RATE / hop, 4))
            position = sosfiltfilt(low_pass, even, axis=0, padlen=min(len(even) - 1, 50))
        frames[usable] = _interpolate(instants[usable], time, position)
        return frames


def in_16_bits(samples: Array) -> tuple[Array, float]:
    """Integers and their step: a power of two, so that audio of 16 bits loses nothing."""
    step = 2.0 ** np.ceil(np.log2(max(samples.max() / 32_767, samples.min() / -32_768, 2.0**-100)))
    return np.rint(samples / step).astype(np.int16), float(step)


def _interpolate(instants: Array, time: Array, values: Array) -> Array:
    return np.column_stack([np.interp(instants, time, column) for column in values.T])


@lru_cache
def _low_pass(cutoff: float) -> Array:
    from scipy.signal import butter

    return butter(6, cutoff, output="sos")


@dataclass(frozen=True)
class Corpus:
    channels: tuple[str, ...]
    utterances: list[Utterance]  # in the order of their names, taken as the order of recording
