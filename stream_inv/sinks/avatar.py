"""A face that shows one stream on the playout clock, and rests when the frames stop."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from stream_inv.animation.playout import STALL_S, Playout
from stream_inv.animation.vocabulary import REST
from stream_inv.arrays import Array
from stream_inv.sinks.protocol import Movement

if TYPE_CHECKING:  # `listen` starts without the engine
    from stream_inv.audio.speaker import Speaker
    from stream_inv.sinks.look_ahead import LookAhead

Encode = Callable[[Array, float], bytes]  # weights and seconds to one datagram
Receiver = tuple[Encode, Callable[[bytes], None]]

_FADE, _FADE_STEP_S = (0.5, 0, 0, 0), 0.015  # rest decides how the face is left; UDP can lose it
_SOUND_MARGIN_S = 0.04  # so that a little jitter leaves no gap in the sound


class Avatar:
    """A sink that sends `rate` updates a second. After `close` it plays on, and takes another run.

    A frame that is due goes out within `write`. A thread sends the others, and ends at rest.
    """

    needs_shapes = True

    def __init__(
        self,
        receivers: Sequence[Receiver],
        rate: int,
        playout: Playout[Array],
        look_ahead: LookAhead | None = None,
        speaker: Speaker | None = None,
    ) -> None:
        self._receivers, self._rate, self._playout = receivers, rate, playout
        self._look_ahead, self._speaker = look_ahead, speaker
        self._changed, self._moving = threading.Condition(), False
        self._shown, self._fade, self._fade_due = REST, iter(_FADE), math.inf
        self._tick: int | None = None  # of the frame sent last
        self._timecode, self._shift = -1, 0  # it always rises, although a stream's time does not

    @property
    def backlog(self) -> float:
        return max(self._playout.end - time.perf_counter(), _FADE_STEP_S * self._moving)

    def hear(self, samples: Array, rate: int, position: int) -> None:
        start, stop, now = position / rate, (position + len(samples)) / rate, time.perf_counter()
        with self._changed:
            if speaker := self._speaker:
                when = self._playout.cue(start, stop, now + speaker.latency, _SOUND_MARGIN_S)
                speaker.play(samples, when)
            else:
                self._playout.cue(start, stop, now)
        if self._look_ahead:
            self._look_ahead.hear(samples, rate, position)

    def write(self, movement: Movement) -> None:
        if movement.weights is None:
            return
        with self._changed:
            self._playout.add(movement.time_us, movement.weights, now := time.perf_counter())
            self._update(now)
            if not self._moving:
                self._moving = True
                threading.Thread(target=self._run, name="playout").start()
            elif self._playout.next_due < math.inf:
                self._changed.notify()
        self._revise(ending=False)

    def interrupt(self) -> None:
        with self._changed:
            self._playout.clear()
            if self._fade_due < math.inf:
                self._fade_due = -math.inf
            self._changed.notify()
        if self._speaker:
            self._speaker.stop()

    def close(self) -> None:
        self._revise(ending=True)
        with self._changed:
            self._playout.end_run()

    def _revise(self, ending: bool) -> None:
        for time_us, weights in self._look_ahead.shapes(ending) if self._look_ahead else ():
            with self._changed:
                self._playout.revise(time_us, weights)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._update(now := time.perf_counter())
                wait = min(self._playout.next_due, self._fade_due) - now
                if wait == math.inf:
                    self._moving = False
                    return
                if wait > 2 * _FADE_STEP_S:
                    self._changed.wait(wait - _FADE_STEP_S)
                    continue
            time.sleep(max(wait, 0))  # on Windows, `wait` can be 15 ms late

    def _update(self, now: float) -> None:
        if frame := self._playout.take(now):
            self._shown, self._fade, self._fade_due = frame.item, iter(_FADE), now + STALL_S
            if (tick := frame.time_us * self._rate // 1_000_000) != self._tick:
                self._send(frame.item, tick)
        elif now >= self._fade_due:
            share = next(self._fade, None)
            self._fade_due = math.inf if share is None else now + _FADE_STEP_S
            if share is not None:
                self._send(REST + share * (self._shown - REST), None)

    def _send(self, weights: Array, tick: int | None) -> None:
        self._tick, self._timecode = tick, self._timecode + 1
        if tick is not None:
            self._shift = max(self._shift, self._timecode - tick)
            self._timecode = tick + self._shift
        for encode, send in self._receivers:
            send(encode(weights, self._timecode / self._rate))
