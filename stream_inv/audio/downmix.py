"""Several channels as one: their mean, or the loudest alone for as long as they cancel."""

import numpy as np

from stream_inv.arrays import Array

_CELLS_A_SECOND = 100
_DECAY = 0.98  # for each cell: half a second's memory
# The power of the channels' sum over the sum of their powers is 1 if they are unrelated, and 0 if
# they cancel. The gap between these two keeps the choice from flickering.
_CANCELLING, _RECOVERED = 0.4, 0.8
_ROUNDING = 1e-9


class Downmix:
    """It chooses at the end of each 10 ms cell, so it adds no delay and chunks do not matter."""

    _held: Array  # the cell so far
    _alone: int | None

    def __init__(self, rate: int) -> None:
        self._cell = rate // _CELLS_A_SECOND
        self._average = np.full(self._cell, 1 / self._cell)
        self.channels = 0

    def push(self, block: Array) -> Array:
        """(samples, channels) to (samples,)."""
        if block.shape[1] != self.channels:
            self._begin(block.shape[1])
        held = len(self._held)
        heard = np.concatenate((self._held, block)) if held else block
        whole = len(heard) - len(heard) % self._cell
        self._held = heard[whole:].copy()
        mixed, start, alone = heard.dot(self._mean), held, self._alone
        for end, following in [*self._changes(heard[:whole], mixed[:whole]), (len(heard), None)]:
            if alone is not None:
                mixed[start:end] = heard[start:end, alone]
            start, alone = end, following
        return mixed[held:]

    def _begin(self, channels: int) -> None:
        self.channels, self._mean = channels, np.full(channels, 1 / channels)
        self._held = np.empty((0, channels))
        self._alone = None
        self._together = self._apart = 0.0

    def _changes(self, heard: Array, mean: Array) -> list[tuple[int, int | None]]:
        """The sample at which each new choice begins, and its channel: None for the mean."""
        size, channels = self._cell, self.channels
        cells, means = heard.reshape(-1, size, channels), mean.reshape(-1, size)
        flat, offsets = heard.reshape(-1, size * channels), self._average @ cells
        # Powers about each cell's own average, since a DC offset would hide the cancelling.
        of_sum = channels**2 * np.vecdot(means, means) - size * offsets.sum(axis=1) ** 2
        summed = np.vecdot(flat, flat) - size * np.vecdot(offsets, offsets)
        changes: list[tuple[int, int | None]] = []
        for index, powers in enumerate(zip(of_sum.tolist(), summed.tolist(), strict=True)):
            self._together = together = _DECAY * self._together + powers[0]
            self._apart = apart = _DECAY * self._apart + powers[1]
            if self._alone is None and together < _CANCELLING * apart - _ROUNDING:
                self._alone = _loudest(cells[index])
            elif self._alone is not None and together > _RECOVERED * apart + _ROUNDING:
                self._alone = None
            else:
                continue
            changes.append(((index + 1) * size, self._alone))
        return changes


def _loudest(cell: Array) -> int:
    """Of channels that are about equally loud, the first."""
    powers = cell.var(axis=0)
    return int((powers >= 0.9 * powers.max()).argmax())
