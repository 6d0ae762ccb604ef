"""Which way up, at what rate and from when the tracks agree best with the sound."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from stream_inv.anatomy import CHANNELS
from stream_inv.arrays import Array, known_rows
from stream_inv.corpus.hearing import FRAME_RATE, Heard
from stream_inv.corpus.track import rate_of
from stream_inv.corpus.utterance import Utterance, interpolate

Pair = tuple[Utterance, Heard]
Turn = tuple[tuple[str, int], tuple[str, int]]  # the axis and sign that x and y really are

AS_READ: Turn = (("x", 1), ("y", 1))
_TURNS: list[Turn] = [
    ((first, a), (second, b)) for first, second in ("xy", "yx") for a in (1, -1) for b in (1, -1)
]
_REACH = 2 * FRAME_RATE  # the greatest offset that is looked for
OFFSETS = np.arange(-_REACH, _REACH + 1) / FRAME_RATE
_USUAL_RATES = (50, 100, 125, 145.65, 160, 200, 250, 400, 500, 1000, 1250)
_SAMPLE, _FIRST_SPAN, _LAST_SPAN = 60, 20, 1300  # seconds: in all, and of any one recording
_BLUR = 0.03  # seconds: a smaller error in time hardly lowers the correlation


@dataclass(frozen=True)
class Reading:
    """A way to take the tracks: a sample at time t belongs at `stretch * t + offset`."""

    turn: Turn = AS_READ
    stretch: float = 1.0
    offset: float = 0.0

    def apply(self, utterance: Utterance, channels: Sequence[str]) -> Utterance:
        if self == Reading():
            return utterance
        position = utterance.position.copy()
        for index, channel in enumerate(channels):
            if (name := self.renamed(channel))[0] in channels:
                position[:, channels.index(name[0])] = name[1] * utterance.position[:, index]
        time = self.stretch * utterance.time + self.offset
        return replace(utterance, time=time, position=position)

    def renamed(self, channel: str) -> tuple[str, int]:
        """The channel that this one really is, and its sign."""
        axis, sign = dict(zip("xy", self.turn, strict=True)).get(channel[-1], ("z", 1))
        return channel[:-1] + axis, sign


class Agreement(NamedTuple):
    reading: Reading
    correlation: float  # under that reading: the mean over the usual channels
    unturned: Array  # like `curve`, with the axes as they were read
    curve: Array  # the correlation at each of OFFSETS


def movement(track: Array) -> Array:
    """Without posture, which the sound tells little about. Unknown frames are 0."""
    from scipy.ndimage import uniform_filter1d

    known = known_rows(track)[:, None]
    track = np.where(known, track, 0).astype(np.float32)
    share = uniform_filter1d(known.astype(np.float32), 71, axis=0, mode="constant")
    return known * (track - uniform_filter1d(track, 71, axis=0, mode="constant") / share.clip(1e-3))


def best_reading(pairs: Sequence[Pair], channels: Sequence[str]) -> tuple[Agreement, Agreement]:
    """The best at the stated rate, and the best at any."""
    longest = min(max(utterance.seconds for utterance, _ in pairs), _LAST_SPAN)
    span = min(longest, _FIRST_SPAN)
    judge = Judge(pairs, channels, span)
    rate = rate_of(pairs[0][0].time)
    usual = [rate / each for each in _USUAL_RATES if 0.1 < rate / each < 10]
    lengths = np.median([each.seconds / np.ptp(each.time) for each, _ in pairs])
    best = judge.best([1, float(np.clip(lengths, 0.1, 10)), *usual])
    while True:  # a longer span shows a smaller error
        steps = np.arange(-6, 7) * _BLUR / span
        best = judge.best(best.reading.stretch * np.exp(steps))
        if span == longest:
            break
        judge = Judge(pairs, channels, span := min(4 * span, longest))
    nearest = judge.best([min([1, *usual], key=lambda each: abs(each - best.reading.stretch))])
    return judge.best([1]), nearest if nearest.correlation > best.correlation - 0.01 else best


class Judge:
    """Correlates the first `span` seconds of a sample of the recordings, at every offset."""

    def __init__(self, pairs: Sequence[Pair], channels: Sequence[str], span: float) -> None:
        from scipy.fft import next_fast_len, rfft

        seconds = sum(min(utterance.seconds, span) for utterance, _ in pairs)
        pairs = pairs[:: max(1, round(seconds / _SAMPLE))]
        columns = [index for index, name in enumerate(channels) if name in CHANNELS]
        self._names = [channels[index] for index in columns]
        self._tracks = []
        for utterance, _ in pairs:
            known = known_rows(utterance.position)
            self._tracks.append((utterance.time[known], utterance.position[known][:, columns]))
        heard = [movement(each.position[: round(span * FRAME_RATE)]) for _, each in pairs]
        self._lengths = [len(each) for each in heard]
        self._size = next_fast_len(sum(self._lengths) + _REACH * len(heard), real=True)
        self._heard = rfft(_joined(heard), self._size, axis=0)

    def best(self, stretches: Iterable[float]) -> Agreement:
        return max(map(self._agreement, stretches), key=lambda each: each.correlation)

    def _agreement(self, stretch: float) -> Agreement:
        from scipy.fft import irfft, rfft

        tracks = []
        for (time, position), length in zip(self._tracks, self._lengths, strict=True):
            instants = np.arange(length) / FRAME_RATE / stretch
            track = interpolate(instants, time, position)
            track[(instants < time[0]) | (instants > time[-1])] = np.nan
            tracks.append(movement(track))
        measured = rfft(_joined(tracks), self._size, axis=0).conj()
        # Each axis of the tracks against each axis of the same articulators as heard.
        spectra = {pair: np.zeros(len(measured), np.complex64) for pair in product("xy", "xy")}
        for (index, name), axis in product(enumerate(self._names), "xy"):
            heard = self._heard[:, CHANNELS.index(name[:-1] + axis)]
            spectra[name[-1], axis] += measured[:, index] * heard / len(self._names)
        lags = np.arange(-_REACH, _REACH + 1)
        parts = {pair: irfft(spectrum, self._size)[lags] for pair, spectrum in spectra.items()}
        curves = {
            turn: sum(sign * parts[own, axis] for own, (axis, sign) in zip("xy", turn, strict=True))
            for turn in _TURNS
        }
        turn = max(curves, key=lambda turn: np.max(curves[turn]))
        curve, unturned = np.asarray(curves[turn]), np.asarray(curves[AS_READ])
        reading = Reading(turn, float(stretch), _peak(curve))
        return Agreement(reading, float(curve.max()), unturned, curve)


def _joined(tracks: Sequence[Array]) -> Array:
    """End to end, too far apart for any offset to bridge, and each column of length 1."""
    whole = np.concatenate([np.pad(each, ((0, _REACH), (0, 0))) for each in tracks])
    return whole / (np.linalg.norm(whole, axis=0) + 1e-6)


def _peak(curve: Array) -> float:
    """The offset at the top of a parabola through the highest three points."""
    top = int(curve.argmax().clip(1, len(curve) - 2))
    before, at, after = curve[top - 1 : top + 2]
    shift = (after - before) / (2 * max(2 * at - before - after, 1e-9))
    return float(OFFSETS[top] + np.clip(shift, -1, 1) / FRAME_RATE)
