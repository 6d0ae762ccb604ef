"""The Kalman filter and its smoother at any lag, exact from the first frame."""

from functools import lru_cache

import numpy as np

from stream_inv.arrays import Array, project, stack_history
from stream_inv.estimators.gains import Gains


class Smoother:
    """Estimates the first `outputs` states of frame k from the observations up to k + lag.

    A lag of 0 is the causal filter. At the gains' horizon it is the whole-utterance smoother, in
    bounded memory. The smoother holds no stream's state: callers pass back the `memory` that it
    returned, and the number of frames `seen` before the block.
    """

    def __init__(self, gains: Gains, lag: int, outputs: int) -> None:
        self._gains, self._lag, self._outputs = gains, lag, outputs
        self._reach = min(lag, gains.horizon)
        self._taps = lru_cache(maxsize=1 + 4096 // (self._reach + 1))(self._find_taps)
        self._steady = gains[gains.settled]
        self._steady_taps = self._find_taps(gains.settled)
        self.settled = gains.settled + lag + 1  # streams at least this old can share a batch

    def advance(self, observed: Array, memory: Array | None, seen: int) -> tuple[Array, ...]:
        """The frames now ready: means (frames, streams, outputs), stds, and the new memory.

        The stds are (frames, 1, outputs), or one row that holds for all.
        """
        if memory is not None and seen >= self.settled and len(observed) == 1:  # the live case
            row = observed[0].dot(self._steady.gain)
            row += memory[-1].dot(self._steady.carry)
            taps, std = self._steady_taps
            if not self._lag:
                return row[None, :, : self._outputs].copy(), std, row[None]
            memory = np.concatenate((memory[1:], row[None]))
            window = memory[: self._reach + 1].swapaxes(0, 1).reshape(len(row), -1)
            return window.dot(taps)[None], std, memory
        if memory is None:
            memory = np.zeros((1, observed.shape[1], len(self._steady.carry)))
            memory[..., -1] = 1
        filtered = np.concatenate((memory, self._filter(observed, memory[-1], seen)))
        end = seen + len(observed)
        first, stop = max(seen - self._lag, 0), max(end - self._lag, 0)
        pending, memory = filtered[first - end :], filtered[-self._lag - 1 :]
        if seen >= self.settled and (len(observed) < 8 or self._reach < self._gains.horizon):
            taps, std = self._steady_taps
            window = stack_history(pending[: len(observed) + self._reach], self._reach + 1)
            return project(window, taps), std, memory
        if first == stop:
            return observed[:0, :, : self._outputs], self._steady_taps[1][:0], memory
        if self._reach == self._gains.horizon:
            means, stds = self._backward(pending, first)
            return means[: stop - first], stds[: stop - first], memory
        return *self._start_up(pending, first, stop), memory

    def finish(self, memory: Array, seen: int) -> tuple[Array, Array]:
        """The frames still owed when the stream ends."""
        owed = min(self._lag, seen)
        return self._backward(memory[len(memory) - owed :], seen - owed)

    def _filter(self, observed: Array, previous: Array, seen: int) -> Array:
        filtered = project(observed, self._steady.gain)
        for index in range(len(observed)):
            step, row = self._steady, filtered[index]
            if seen + index < self._gains.settled:
                step = self._gains[seen + index]
                row[:] = observed[index].dot(step.gain)
            row += previous.dot(step.carry)
            previous = row
        return filtered

    def _start_up(self, pending: Array, first: int, stop: int) -> tuple[Array, Array]:
        """Frames one by one while the gains still change, and the rest together."""
        windows = stack_history(pending, self._reach + 1)
        taps, std = self._steady_taps
        means, stds = project(windows, taps), std.repeat(stop - first, axis=0)
        for index in range(min(stop, self._gains.settled) - first):
            taps, stds[index] = self._taps(first + index)
            means[index] = windows[index].dot(taps)
        return means, stds

    def _find_taps(self, frame: int) -> tuple[Array, Array]:
        """The backward pass to `frame` unrolled into a filter over filtered means, and its std."""
        covariance = self._gains[frame].covariance
        weight, taps = np.eye(len(covariance))[:, : self._outputs], []
        variance = np.diag(covariance)[: self._outputs]
        for later in range(frame, frame + self._reach):
            taps.append(self._gains[later].keep @ weight)
            weight = self._gains[later].back @ weight
            variance = variance - np.sum(weight * (self._gains[later + 1].learned @ weight), axis=0)
        return np.vstack([*taps, weight]), np.sqrt(variance)[None, None]

    def _backward(self, filtered: Array, first: int) -> tuple[Array, Array]:
        """The Rauch-Tung-Striebel pass over consecutive frames that begin at `first`."""
        gains, last = self._gains, len(filtered) - 1
        means = project(filtered, self._steady.keep)
        means[last:] = filtered[last:]
        variances = np.empty((len(filtered), 1, self._outputs))
        gained, variance = np.zeros_like(self._steady.back), None
        for index in range(last, -1, -1):
            step, early = gains[first + index], first + index < gains.settled
            if index < last:
                if early:
                    means[index] = filtered[index].dot(step.keep)
                means[index] += means[index + 1].dot(step.back)
            if early or last - index <= gains.horizon:  # in between, the variance stands still
                if index < last:
                    gained = step.back.T @ (gained + gains[first + index + 1].learned) @ step.back
                variance = (step.covariance - gained).diagonal()[: self._outputs]
            variances[index] = variance
        return means[..., : self._outputs], np.sqrt(variances)
