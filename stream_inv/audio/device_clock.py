"""Keeps a device's blocks on the true timeline, although it never says how much it lost."""

import math

_WATCH_S = 0.25  # a backlog arrives at once, so lateness that lasts this long is lost audio
_UNFLAGGED_LOSS_S = 0.05  # without an overflow flag, less than this is taken for jitter
_DRIFT = 5e-4  # how much slower than the system's clock a device's may run


class DeviceClock:
    """Counts in blocks of `duration` seconds. Block 0 began at `origin`."""

    def __init__(self, duration: float, origin: float | None = None) -> None:
        self._duration, self.origin = duration, origin
        self._lost: int | None = None
        self._watch_start, self._least_late, self._overflowed = math.inf, math.inf, False

    def place(self, number: int, arrived: float, overflow: bool) -> tuple[int, float]:
        """The place on the timeline of the device's block `number`, and when it was complete."""
        if self.origin is None:
            self.origin = arrived - self._duration
        if self._lost is None:  # the first block seen may have any number
            self._lost = round((arrived - self.origin) / self._duration) - 1 - number
        late = arrived - self.origin - (number + self._lost + 1) * self._duration
        self.origin += min(late, _DRIFT * self._duration)

        self._watch_start = min(self._watch_start, arrived)
        self._least_late = min(self._least_late, late)
        if arrived - self._watch_start >= _WATCH_S:
            if self._overflowed or self._least_late > _UNFLAGGED_LOSS_S:
                self._lost += max(0, round(self._least_late / self._duration))
            self._overflowed &= self._least_late < self._duration / 2 < late
            self._watch_start = self._least_late = math.inf
        self._overflowed |= overflow
        place = number + self._lost
        return place, self.origin + (place + 1) * self._duration
