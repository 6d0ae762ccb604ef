"""One recording with its sensor track, and a corpus of them."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from stream_inv.arrays import Array, known_rows
from stream_inv.corpus.formats.table import Intervals
from stream_inv.corpus.layout import Layout
from stream_inv.frontend.resampler import RATE

LONGEST_BRIDGE = 0.05  # seconds: a shorter dropout is interpolated, a longer one left out


@dataclass(frozen=True, eq=False)
class Utterance:
    name: str
    audio: Array  # mono, 16 kHz, in units of `step`
    time: Array  # (sensor samples,) seconds, rising
    position: Array  # (sensor samples, channels) mm, NaN in dropouts
    speech: Intervals | None = None  # when given, frames outside these are left out
    step: float = 1.0
    speaker: str = ""
    phones: Intervals | None = None
    # What is said when; repeats share a label. When given, frames outside these are left out too.
    sentences: Intervals | None = None
    _frames: dict[int, Array] = field(default_factory=dict, init=False, repr=False)

    @property
    def samples(self) -> Array:
        """At full scale 1. They are made afresh, so that a corpus of hours stays small."""
        return np.multiply(self.audio, self.step, dtype=np.float32)

    @property
    def seconds(self) -> float:
        return len(self.audio) / RATE

    @property
    def said(self) -> Intervals:
        """The `sentences`; until they are known, the whole recording under its own name."""
        return [(0, math.inf, self.name)] if self.sentences is None else self.sentences

    def spans(self, hop: int) -> Iterator[tuple[slice, str]]:
        """The frames of each thing that is `said`, and its label."""
        instants = self._instants(hop)
        for start, end, label in self.said:
            yield slice(*np.searchsorted(instants, [start, end])), label

    def frames(self, hop: int) -> Array:
        """The position at each audio frame's instant, without aliasing; NaN where unknown."""
        if hop not in self._frames:  # every fold asks again
            self._frames[hop] = self._resample(hop)
        return self._frames[hop]

    def _instants(self, hop: int) -> Array:
        return np.arange(1 + len(self.audio) // hop) * hop / RATE

    def _resample(self, hop: int) -> Array:
        from scipy.signal import sosfiltfilt

        instants = self._instants(hop)
        frames = np.full((len(instants), self.position.shape[1]), np.nan, np.float32)
        known = known_rows(self.position)
        time, position = self.time[known], self.position[known]
        if len(time) < 2:
            return frames
        step = float(np.median(np.diff(self.time)))
        after = np.searchsorted(time, instants).clip(1, len(time) - 1)
        usable = (instants >= time[0] - step / 2) & (instants <= time[-1] + step / 2)
        usable &= time[after] - time[after - 1] <= LONGEST_BRIDGE + step
        for intervals in (self.said,) if self.speech is None else (self.said, self.speech):
            inside = np.zeros(len(instants), bool)
            for start, end, _ in intervals:
                inside[slice(*np.searchsorted(instants, [start, end]))] = True
            usable &= inside
        if step < 0.98 * hop / RATE and usable.any():
            grid = np.arange(max(time[0], -1), min(time[-1], instants[-1] + 1) + step / 2, step)
            even, time = interpolate(grid, time, position), grid
            low_pass = _low_pass(round(0.8 * step * RATE / hop, 4))
            position = sosfiltfilt(low_pass, even, axis=0, padlen=min(len(even) - 1, 50))
        frames[usable] = interpolate(instants[usable], time, position)
        return frames


def in_16_bits(samples: Array) -> tuple[Array, float]:
    """Integers and their step: a power of two, so that audio of 16 bits loses nothing."""
    step = 2.0 ** np.ceil(np.log2(max(samples.max() / 32_767, samples.min() / -32_768, 2.0**-100)))
    return np.rint(samples / step).astype(np.int16), float(step)


def interpolate(instants: Array, time: Array, values: Array) -> Array:
    return np.column_stack([np.interp(instants, time, column) for column in values.T])


@lru_cache
def _low_pass(cutoff: float) -> Array:
    from scipy.signal import butter

    return butter(6, cutoff, output="sos")


@dataclass(frozen=True, repr=False)
class Corpus:
    channels: tuple[str, ...]
    utterances: list[Utterance]  # in the order of their names, taken as the order of recording
    layout: Layout = field(default_factory=Layout)  # how the files were read
    stuck: dict[str, list[str]] = field(default_factory=dict)  # where channels never moved

    def __repr__(self) -> str:
        minutes = sum(each.seconds for each in self.utterances) / 60
        return (
            f"<{len(self.channels)} channels, from {len(self.utterances)} recordings "
            f"({minutes:.1f} min)>"
        )

    def subset(self, indices: Iterable[int]) -> Corpus:
        return replace(self, utterances=[self.utterances[index] for index in indices])

    def speakers(self) -> dict[str, Corpus]:
        members: dict[str, list[int]] = {}
        for index, utterance in enumerate(self.utterances):
            members.setdefault(utterance.speaker, []).append(index)
        return {name: self.subset(own) for name, own in members.items()}

    def sentences(self) -> Counter[str]:
        """How often each is said, in the order of their first times."""
        return Counter(label for each in self.utterances for _, _, label in each.said)

    def mean(self) -> Array:
        """(channels,) over the frames that count."""
        frames = np.concatenate([each.frames(RATE // 100) for each in self.utterances])
        return np.nanmean(frames, 0, float)

    def middle(self) -> dict[str, float]:
        """Where each channel usually is, whatever strays."""
        middles = [np.nanmedian(each.position, axis=0) for each in self.utterances]
        return dict(zip(self.channels, np.median(middles, axis=0).tolist(), strict=True))

    def moved(self, shifts: Iterable[Array]) -> Corpus:
        """With a (channels,) shift added to each recording."""
        pairs = zip(self.utterances, shifts, strict=True)
        return replace(self, utterances=[replace(u, position=u.position + s) for u, s in pairs])
