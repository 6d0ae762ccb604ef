"""Carries one run of a published stream from a subscriber to sinks."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from threading import Event

import numpy as np

from stream_inv.animation.vocabulary import NAMES
from stream_inv.serving.subscriber import Frame, Subscriber
from stream_inv.sinks.protocol import Movement, Sink, backlog, interrupt

OpenSinks = Callable[[Sequence[str], Sequence[str]], Sequence[Sink]]  # for channels and variables
_BATCH = 256  # frames that have waited are written together
_RECONNECT_S = 2  # for a broken connection to come back to the same run
_DRAIN_S = 5  # after a stop, for the frames that have already arrived
_POLL_S = 0.02  # a reset is noticed this soon


class Relay:
    def __init__(
        self,
        subscriber: Subscriber,
        stop: Event,
        *,
        shapes: bool,
        latest: bool,
        variables: bool = False,
    ) -> None:
        self._subscriber, self._stop, self._shapes, self._latest = subscriber, stop, shapes, latest
        self._needs_variables, self._variables = variables, list[str]()
        self._first: Frame | None = None
        self._faults: list[str] = []
        self._sinks: Sequence[Sink] = ()
        self._resets = 0
        self.frames = 0  # passed on so far

    @property
    def waiting(self) -> bool:
        """Whether the first frame may still come."""
        return not (self._first or self._stop.is_set() or self._subscriber.ended)

    def wait(self, seconds: float = math.inf) -> None:
        deadline = time.perf_counter() + seconds
        while self.waiting and time.perf_counter() < deadline:
            self._first = self._receive(0.1)

    def run(self, open_sinks: OpenSinks, most: int | None = None) -> list[str]:
        """Until the run ends or `most` frames have passed. Returns why it is not whole."""
        self.wait()
        if not self._first:
            return ["the publisher has gone"] * self._subscriber.cut_off
        self._variables, self._resets = list(self._first.variables or ()), self._subscriber.resets
        self._sinks = open_sinks(self._subscriber.channels, self._variables)
        try:
            self._pass_on(self._first, most or math.inf)
            if missed := self._subscriber.missed:
                self._faults.insert(0, f"{missed} frames were lost on the way")
            while backlog(self._sinks) and not (self._stop.is_set() or self._was_reset()):
                self._subscriber.receive(_POLL_S)
        finally:
            interrupt(self._sinks)
        return self._faults

    def _pass_on(self, first: Frame, most: float) -> None:
        with ExitStack() as stack:
            sinks = [stack.enter_context(closing(sink)) for sink in self._sinks]
            for batch in self._batches(first, most):
                movement = self._movement(batch)
                for sink in sinks:
                    sink.write(movement)
                self.frames += len(batch)

    def _was_reset(self) -> bool:
        before, self._resets = self._resets, self._subscriber.resets
        return before != self._resets

    def _batches(self, first: Frame, most: float) -> Iterator[list[Frame]]:
        batch: list[Frame] = []
        for frame in self._frames(first):
            batch += [frame] if frame else []
            last = self.frames + len(batch) >= most
            if batch and (last or not frame or self._latest or len(batch) == _BATCH):
                yield batch
                batch = []
            if last:
                return
        if batch:
            yield batch

    def _frames(self, first: Frame) -> Iterator[Frame | None]:
        """Those of the first one's run, and None before each wait."""
        subscriber, channels = self._subscriber, self._subscriber.channels
        frame: Frame | None = first
        heard, stopped = time.perf_counter(), math.inf
        while True:
            yield frame
            now = time.perf_counter()
            heard = now if frame else heard
            if subscriber.ended and not subscriber.cut_off:
                return
            if subscriber.cut_off and now > heard + _RECONNECT_S:
                self._faults.append("the publisher has gone without ending its stream")
                return
            if self._stop.is_set():
                stopped = min(stopped, now)
                if not frame or now > stopped + _DRAIN_S:
                    return
            frame = self._receive(0 if frame else _POLL_S)
            if self._was_reset():
                yield None
                interrupt(self._sinks)
            if subscriber.run != first.run or subscriber.channels != channels:
                self._faults.append("the publisher has restarted without ending its stream")
                return

    def _receive(self, timeout: float) -> Frame | None:
        frame = (self._subscriber.latest if self._latest else self._subscriber.receive)(timeout)
        if frame and not self._is_whole(frame):
            self._subscriber.missed += self._first is not None
            return None
        return frame

    def _is_whole(self, frame: Frame) -> bool:
        lacks_variables = self._needs_variables and frame.variables is None
        return not (lacks_variables or self._shapes and frame.shapes is None)

    def _movement(self, frames: list[Frame]) -> Movement:
        weights = None
        if self._shapes:
            weights = np.array([[(f.shapes or {}).get(name, 0) for name in NAMES] for f in frames])
        return Movement(
            [round(1e6 * frame.time) for frame in frames],
            np.array([frame.position for frame in frames]),
            np.array([frame.std for frame in frames]),
            np.array([frame.speech for frame in frames]),
            weights,
            any(frame.gap for frame in frames),
            variables=np.array(
                [
                    [(f.variables or {}).get(name, np.nan) for name in self._variables]
                    for f in frames
                ]
            ),
        )
