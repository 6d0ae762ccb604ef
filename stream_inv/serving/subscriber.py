"""Receives one stream's frames: every one, or only the latest."""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import zmq

from stream_inv.arrays import Array
from stream_inv.serving import wire
from stream_inv.serving.keys import KeyFile
from stream_inv.serving.sockets import Connection, Socket

QUEUE = 50_000
SILENCE_S = 10  # a publisher speaks every second, so one that is silent for this long has gone
_POLL_S = 0.25  # on Windows, Ctrl-C is noticed only between two waits


@dataclass(frozen=True)
class Frame:
    seq: int
    time: float  # seconds
    position: Array  # (channels,) mm
    std: Array  # (channels,) mm
    speech: bool
    gap: bool  # audio was lost just before this frame
    shapes: dict[str, float] | None  # if the subscriber asked for them
    stamps_us: list[int] | None  # if the publisher adds them
    run: str | None  # differs whenever time begins again
    variables: dict[str, float] | None = None  # in mm, if the subscriber asked for them


class Subscriber:
    """Iterating yields the frames of one run; with `latest`, it skips those that waited.

    A run has `ended` when its publisher says so, goes away or restarts. `missed` counts the frames
    that were lost on the way. If `cut_off`, the publisher never said how many there were.
    `meta` and `status` hold the newest of those messages, and `malformed` counts the ones ignored.
    `resets` counts the times that the frames not yet shown were taken back.
    `queue` is how many messages may wait here for a slow reader.
    """

    def __init__(
        self,
        endpoint: str = wire.FRAMES_ENDPOINT,
        stream: str = wire.MAIN_STREAM,
        *,
        latest: bool = False,
        shapes: bool = False,
        variables: bool = False,
        key: KeyFile = None,
        queue: int = QUEUE,
    ) -> None:
        kinds = [
            "meta",
            "end",
            "status",
            "reset",
            *["shapes"] * shapes,
            *["variables"] * variables,
            "frame",
        ]
        topics = [wire.topic(kind, stream) for kind in kinds]
        self._connection = Connection(zmq.SUB, maxmsgsize=65_536, rcvhwm=queue, linger=0)
        self._socket = self._connection.socket
        # An `end` can be lost behind a backlog of frames. On a connection of its own, it cannot.
        self._ends = self._connection.another_socket()
        self._connection.watch()
        self._connection.connect(endpoint, key)
        self._ends.subscribe(wire.topic("end", stream))
        for topic in topics:
            self._socket.subscribe(topic)
        self._only_latest = latest
        self._recent_ends: deque[wire.Body] = deque(maxlen=1000)
        self._held: deque[tuple[str, wire.Body]] = deque()  # to be taken before the socket's
        # Frames that came before their meta. Extras are sent only from then on.
        self._early: deque[wire.Body] = deque(maxlen=0 if shapes or variables else queue)
        self._end_untold = False
        self._extras: dict[str, wire.Body] = {}  # the newest shapes and variables
        self._next_seq: int | None = None
        self._silence = 0.0  # seconds spent waiting since the last message
        self._in_run = False
        self.run: str | None = None
        self.meta: wire.Body | None = None
        self.status: wire.Body | None = None
        self.ended = self.cut_off = False
        self.missed = self.malformed = self.resets = 0

    def __enter__(self) -> Subscriber:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Frame]:
        self.ended = self._end_untold = False
        while not self.ended:
            if frame := (self.latest if self._only_latest else self.receive)(None):
                yield frame

    @property
    def channels(self) -> list[str]:
        return self.meta["channels"] if self.meta else []

    def receive(self, timeout: float | None = None) -> Frame | None:
        """The next frame. None if the run ends, or if `timeout` seconds pass."""
        deadline = math.inf if timeout is None else time.perf_counter() + timeout
        while True:
            if self._held or self._connection.readable():
                self._silence = 0
                try:
                    kind, body = self._held.popleft() if self._held else _read(self._socket)
                    if (
                        self._in_run
                        and kind not in ("status", "reset")
                        and body.get("run") != self.run
                    ):
                        self._held.appendleft((kind, body))
                        self._end_run()
                        return None
                    if kind == "end":
                        self._end_run(body)
                        return None
                    if frame := self._take(kind, body):
                        return frame
                except ValueError:
                    self.malformed += 1
                if time.perf_counter() > deadline + _POLL_S:  # however much else keeps coming
                    return None
            elif self._publisher_has_gone():
                self._end_run()
                return None
            elif (left := min(deadline - time.perf_counter(), _POLL_S)) <= 0:
                return None
            elif not self._socket.poll(math.ceil(1000 * left)):
                self._silence += left  # not the clock's time: we may have been suspended

    def latest(self, timeout: float | None = None) -> Frame | None:
        """The newest frame, dropping older ones. It waits like `receive` if there is none."""
        frame = None if self._end_untold and self.ended else self.receive(timeout)
        while frame and (newer := self.receive(0)):
            frame = newer
        self._end_untold = bool(frame) and self.ended
        return frame

    def close(self) -> None:
        self._connection.close()

    def _publisher_has_gone(self) -> bool:
        if self.meta and not self._in_run or self.cut_off:  # it is known already
            return False
        silent = self._in_run and self._silence >= SILENCE_S
        return (silent or self._connection.dropped()) and not self._connection.readable()

    def _collect_ends(self) -> None:
        while self._ends.poll(0):
            with suppress(ValueError):
                self._recent_ends.append(_read(self._ends)[1])

    def _end_run(self, end: wire.Body | None = None) -> None:
        self._collect_ends()
        if end is None and self.run:
            end = next((each for each in self._recent_ends if each.get("run") == self.run), None)
        if end and end.get("run") == self.run:
            self._count_up_to(end.get("frames") or 0)
        self.ended, self.cut_off, self._in_run = True, end is None, False

    def _take(self, kind: str, body: wire.Body) -> Frame | None:
        if kind == "frame":
            return self._frame(body)
        if kind == "meta":
            self._collect_ends()  # after a reconnection, a socket subscribes only when it is used
            if self.meta and body.get("run") != self.run:  # we were here before it began
                self._next_seq, self._extras = 0, {}
            self.meta, self.run = body, body.get("run")
            self._in_run, self.cut_off = True, False
            self._held.extend(
                ("frame", each) for each in self._early if each.get("run") == self.run
            )
            self._early.clear()
        elif kind == "status":
            self.status = body
        elif kind == "reset":
            self.resets += 1
        elif kind in ("shapes", "variables"):
            self._extras[kind] = body
        return None

    def _frame(self, body: wire.Body) -> Frame | None:
        if not self.meta or body.get("run") != self.run:
            self._early.append(body)
            return None
        if not len(body["position"]) == len(body["std"]) == len(self.channels):
            raise ValueError("a frame needs a value for each channel")
        seq, (position, std) = body["seq"], np.array([body["position"], body["std"]], float)
        self._count_up_to(seq)
        self._next_seq, self._in_run = seq + 1, True
        self.ended = self.cut_off = False
        shapes, variables = (
            self._extra("shapes", "weights", seq),
            self._extra("variables", "values", seq),
        )
        flags = body["speech"], bool(body.get("gap"))
        instant, stamps = body["time_us"] / 1e6, body.get("stamps_us")
        return Frame(seq, instant, position, std, *flags, shapes, stamps, self.run, variables)

    def _extra(self, kind: str, key: str, seq: int) -> dict[str, float] | None:
        body = self._extras.get(kind)
        return body[key] if body and body["seq"] == seq else None

    def _count_up_to(self, seq: int) -> None:
        if self._next_seq is not None and seq > self._next_seq:
            self.missed, self._next_seq = self.missed + seq - self._next_seq, seq


def _read(socket: Socket) -> tuple[str, wire.Body]:
    kind, _, body = wire.unpack(socket.recv())
    wire.check(kind, body)
    return kind, body
