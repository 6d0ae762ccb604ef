"""From a recording's trajectory and labels to its tokens' rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from stream_inv.arrays import Array
from stream_inv.corpus.formats.table import Intervals
from stream_inv.corpus.labels import choose_tier, is_silence, labelled, read_tiers
from stream_inv.corpus.utterance import LONGEST_BRIDGE
from stream_inv.errors import InputError
from stream_inv.phonetics.landmarks import GESTURES, REACH_S, Landmarks, find_gesture, gesture_of
from stream_inv.phonetics.recordings import Recording
from stream_inv.phonetics.variables import Tract

Row = list[str | float]
MOST_POINTS = 101
_WORDS = {"start": 0, "onset": 0, "mid": 0.5, "middle": 0.5, "midpoint": 0.5, "end": 1, "offset": 1}
_OVERHANG_S = 1  # labels that begin later than this after a recording's end are another's


class Trajectory(NamedTuple):
    time: Array  # (n,) seconds, rising
    position: Array  # (n, channels) mm, NaN in dropouts
    std: Array | None
    tract: Tract


class Source(Protocol):
    """Estimates or sensors."""

    estimated: bool
    tract: Tract

    def identity(self, recording: Recording) -> object: ...

    def __call__(self, recording: Recording) -> Trajectory: ...


@dataclass(frozen=True)
class Design:
    """What to take from each token."""

    tier: str | None
    points: tuple[float, ...]  # shares of its length
    long: bool  # a row for each point
    landmarks: bool
    gesture: str | None  # by default, each label's own

    @staticmethod
    def parse(
        tier: str | None,
        at: Iterable[str | float] | None,
        trajectory: int | None,
        landmarks: bool,
        gesture: str | None,
    ) -> Design:
        if at is not None and trajectory is not None:
            raise InputError("give --at or --trajectory, not both")
        if trajectory is not None and not 2 <= trajectory <= MOST_POINTS:
            raise InputError(f"a trajectory has 2 to {MOST_POINTS} points, not {trajectory}")
        if gesture not in (None, *GESTURES):
            raise InputError(f"the gestures are {', '.join(GESTURES)}, not {gesture!r}")
        points = tuple(np.linspace(0, 1, trajectory).tolist()) if trajectory else _points(at)
        return Design(tier, points, bool(trajectory), landmarks or bool(gesture), gesture)

    def header(self, source: Source) -> list[str]:
        names = [*source.tract.channels, *source.tract.names]
        names += [f"{name}_std" for name in names if source.estimated]
        if self.long:
            names = ["token", "point", "time", *names]
        elif len(self.points) > 1:
            names = [f"{name}_{100 * point:g}" for point in self.points for name in names]
        marks = ["gesture", *Landmarks._fields] if self.landmarks else []
        return ["file", "label", "start", "end", *names, *marks]

    def rows(self, recording: Recording, source: Source) -> Iterator[Row]:
        if not (tokens := self._tokens(recording)):
            return
        path = source(recording) if source.estimated else _bridged(source(recording))
        spoken = max((start for start, _, label in tokens if not is_silence(label)), default=0)
        if spoken > path.time[-1] + _OVERHANG_S:
            reason = f"a label starts at {spoken:g} s, but it ends at {path.time[-1]:.2f} s"
            raise InputError(f"{recording.source}: {reason}")
        starts, ends = np.transpose([token[:2] for token in tokens])
        instants = starts[:, None] + (ends - starts)[:, None] * self.points
        values = _sampled(path, instants.ravel()).reshape(*instants.shape, -1)
        for index, (start, end, label) in enumerate(tokens):
            head: Row = [recording.name, label, start, end]
            marks = self._landmarks(path, start, end, label) if self.landmarks else []
            if not self.long:
                yield [*head, *values[index].ravel().tolist(), *marks]
                continue
            for point, instant, own in zip(
                self.points, instants[index], values[index], strict=True
            ):
                yield [*head, index + 1, point, instant, *own.tolist(), *marks]

    def _tokens(self, recording: Recording) -> Intervals:
        tiers = read_tiers(recording.labels)
        try:
            tokens = labelled(choose_tier(tiers, self.tier))
            if any("\N{REPLACEMENT CHARACTER}" in label for _, _, label in tokens):
                raise InputError("its labels are neither UTF-8 nor UTF-16; save it as one of those")
        except InputError as error:
            raise InputError(f"{recording.labels}: {error}") from None
        return tokens

    def _landmarks(self, path: Trajectory, start: float, end: float, label: str) -> Row:
        first, last = np.searchsorted(path.time, [start - REACH_S, end + REACH_S])
        near = slice(max(0, first - 1), last + 1)
        if is_silence(label) or start < path.time[0] - REACH_S or end > path.time[-1] + REACH_S:
            return ["", *Landmarks()]
        position, tract = path.position[near], path.tract
        columns = np.hstack([position, tract(position)]).T
        signals = dict(zip([*tract.channels, *tract.names], columns, strict=True))
        gesture = self.gesture or gesture_of(label)
        gesture, marks = find_gesture(path.time[near], signals, start, end, gesture)
        return [gesture, *marks]


def _points(at: Iterable[str | float] | None) -> tuple[float, ...]:
    """Shares or percentages: bare numbers are the latter if any is over 1."""
    given = [0.5] if at is None else [at] if isinstance(at, str | float | int) else at
    words = [word for each in given for word in str(each).lower().replace(",", " ").split()]
    try:
        bare = {word: float(word) for word in words if word not in _WORDS and word[-1] != "%"}
        scale = 100 if max(bare.values(), default=0) > 1 else 1
        named = _WORDS | {word: value / scale for word, value in bare.items()}
        points = [named[word] if word in named else float(word[:-1]) / 100 for word in words]
    except ValueError:
        points = []
    if not 0 < len(points) <= MOST_POINTS or not all(0 <= point <= 1 for point in points):
        raise InputError(f"--at takes 1 to {MOST_POINTS} points such as 0.25, 25%, start or end")
    return tuple({f"{100 * point:g}": point for point in points}.values())


def _bridged(path: Trajectory) -> Trajectory:
    """Short dropouts are interpolated. Longer ones are NaN, even where their rows were missing."""
    time, position = path.time, path.position
    longest = LONGEST_BRIDGE + np.median(np.diff(time))
    holes = np.flatnonzero(np.diff(time) > longest) + 1
    time = np.insert(time, holes, (time[holes - 1] + time[holes]) / 2)
    position = np.insert(position, holes, np.nan, axis=0)
    for column in position.T:
        known, lost = time[np.isfinite(column)], np.flatnonzero(np.isnan(column))
        bounds, after = np.r_[-np.inf, known, np.inf], np.searchsorted(known, time[lost])
        if len(short := lost[bounds[after + 1] - bounds[after] <= longest]):
            column[short] = np.interp(time[short], known, column[np.isfinite(column)])
    return path._replace(time=time, position=position)


def _sampled(path: Trajectory, instants: Array) -> Array:
    """Channels, variables and any stds. The track's ends hold for one of its own steps."""
    time, tract = path.time, path.tract
    step = np.median(np.diff(time)) if len(time) > 1 else 0
    outside = (instants < time[0] - step) | (instants > time[-1] + step)

    def at(columns: Array) -> Array:
        values = np.column_stack([np.interp(instants, time, column) for column in columns.T])
        values[outside] = np.nan
        return values

    position = at(path.position)
    if path.std is None:
        return np.hstack([position, tract(position)])
    std = at(path.std)
    return np.hstack([position, tract(position), std, tract.std(position, std)])
