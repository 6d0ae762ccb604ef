"""The playout clock: each frame is shown at its own time, however the frames arrive."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

MOST_WAITING_S = 600  # frames that would wait for longer are dropped
STALL_S = 0.1  # with no frame for this long, the audio has stopped
_HELD_BACK_S = 0.035  # its last frames come only when it resumes or ends, too late to be shown
_JITTER_S = 0.015  # a frame that is only this early does not wait
# A source is live if, for two windows with no pause, it stays equally far ahead of the clock.
_WINDOW_S, _PAUSE_S, _STEADY_S = 1.0, 0.6, 0.025


@dataclass(slots=True)
class Waiting[Item]:
    due: float  # on the caller's clock
    time_us: int  # in its stream
    item: Item


class Playout[Item]:
    """Keeps one stream's time as a sound player would: it starts with the first audio, and when
    it runs out it waits for more. It reads no clock itself, and is for one thread at a time.

    offset: seconds by which frames follow their audio.
    live: the source keeps real time itself, so no frame waits except for `offset`.
    pinned: the audio is being played, so the clock never skips ahead. Otherwise a source that
        turns out to be live loses its backlog, which would stay as delay.
    """

    _origin: float  # when the stream's time 0 plays
    _end: float
    _last_run_ends: float
    _newest: float  # the last frame's time in its stream
    _stalls: float  # unless another frame comes by then

    def __init__(self, offset: float = 0.0, *, live: bool = False, pinned: bool = False) -> None:
        self._offset, self._pinned = offset, pinned
        self._tolerance = math.inf if live else 0 if pinned else _JITTER_S
        self._queue: deque[Waiting[Item]] = deque()
        self.clear()

    @property
    def next_due(self) -> float:
        return self._queue[0].due if self._queue else math.inf

    @property
    def end(self) -> float:
        """When all that has come so far will have been played and shown."""
        return self._end + max(self._offset, 0)

    def cue(self, start: float, stop: float, earliest: float, margin: float = 0.0) -> float:
        """Says that this stretch of the stream has come, and returns when it begins to play.

        If that would be before `earliest`, the clock resumes `margin` after that.
        """
        if self._origin + start < earliest:
            self._origin = max(earliest + margin, self._last_run_ends) - start
            self._resumed_at = start
        if self._tolerance < math.inf:
            self._end = max(self._end, min(self._origin + stop, earliest + MOST_WAITING_S))
        return self._origin + start

    def add(self, time_us: Sequence[int], items: Iterable[Item], now: float) -> None:
        """One or more frames, in order."""
        first, last = time_us[0] / 1e6, time_us[-1] / 1e6
        if first < self._newest:
            self.end_run()
        if now > self._stalls:
            self._stale_before = max(self._resumed_at, self._newest + _HELD_BACK_S)
            self._resumed_at = self._stale_before
        if last >= self._resumed_at:  # earlier frames are past already
            self.cue(max(first, self._resumed_at), last, now)
        self._newest = last
        if not self._pinned:
            self._catch_up(self._origin + first - now, now)
        origin = now - last if self._origin + last - now < self._tolerance else self._origin
        self._stalls = origin + last + STALL_S
        for instant, item in zip(time_us, items, strict=True):
            if instant / 1e6 < self._stale_before:
                continue
            if (due := origin + instant / 1e6) > now + MOST_WAITING_S:
                break
            self._run[instant] = waiting = Waiting(due + self._offset, instant, item)
            self._queue.append(waiting)
            self._end = max(self._end, due)

    def revise(self, time_us: Iterable[int], items: Iterable[Item]) -> None:
        """Better versions of this run's frames. Those already shown are passed over."""
        for instant, item in zip(time_us, items, strict=True):
            if waiting := self._run.get(instant):
                waiting.item = item

    def take(self, now: float) -> Waiting[Item] | None:
        """The newest frame that has fallen due since the last call."""
        newest = None
        while self.next_due <= now + 1e-6:
            newest = self._queue.popleft()
            if self._run.get(newest.time_us) is newest:
                del self._run[newest.time_us]
        return newest

    def end_run(self) -> None:
        """Time begins again. The next run follows whatever is still waiting."""
        self._origin = self._resumed_at = self._newest = self._arrived = -math.inf
        self._last_run_ends, self._stalls, self._stale_before = self._end, math.inf, -math.inf
        self._run: dict[int, Waiting[Item]] = {}

    def clear(self) -> None:
        """Drops whatever is waiting, so that the next audio starts at once."""
        self._queue.clear()
        self._end = -math.inf
        self.end_run()

    def _catch_up(self, ahead: float, now: float) -> None:
        if now > self._arrived + _PAUSE_S:
            self._window_ends, self._least_before, self._least = now + _WINDOW_S, math.inf, ahead
        self._arrived, self._least = now, min(self._least, ahead)
        if now < self._window_ends:
            return
        backlog, steady = min(self._least, self._least_before), self._least_before - self._least
        self._window_ends, self._least_before, self._least = now + _WINDOW_S, self._least, math.inf
        if abs(steady) < _STEADY_S and backlog > 0:
            self._origin, self._end = self._origin - backlog, self._end - backlog
            self._least_before -= backlog
            for waiting in self._queue:
                waiting.due -= backlog
