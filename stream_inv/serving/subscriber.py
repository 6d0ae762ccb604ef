"""Receives one stream's frames: every one, or only the latest."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import zmq

from stream_inv.arrays import Array
from stream_inv.serving import wire
from stream_inv.serving.sockets import Connection, KeyFile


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


class Subscriber:
    """Iterating yields frames until the stream ends; with `latest`, it skips those that waited.

    `meta` and `status` hold the newest of those messages. `missed` counts frames lost on the way,
    and `malformed` the messages that were ignored.
    """

    def __init__(
        self,
        endpoint: str = wire.FRAMES_ENDPOINT,
        stream: str = wire.MAIN_STREAM,
        *,
        latest: bool = False,
        shapes: bool = False,
        key: KeyFile = None,
    ) -> None:
        kinds = ["meta", "end", "status", *["shapes"] * shapes, "frame"]
        topics = [wire.topic(kind, stream) for kind in kinds]
        self._connection = Connection(zmq.SUB, maxmsgsize=65_536, rcvhwm=50_000, linger=0)
        self._connection.connect(endpoint, key)
        for topic in topics:
            self._connection.socket.subscribe(topic)
        self._only_latest = latest
        self._shapes: wire.Body = {}
        self._next_seq: int | None = None
        self.meta: wire.Body | None = None
        self.status: wire.Body | None = None
        self.ended, self.missed, self.malformed = False, 0, 0

    def __enter__(self) -> "Subscriber":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Frame]:
        self.ended = False
        while not self.ended:
            if frame := (self.latest if self._only_latest else self.receive)(None):
                yield frame

    @property
    def channels(self) -> list[str]:
        return self.meta["channels"] if self.meta else []

    def receive(self, timeout: float | None = None) -> Frame | None:
        """The next frame. None if the stream ends, or if `timeout` seconds pass."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            left = None if deadline is None else max(0, round(1000 * (deadline - time.monotonic())))
            if not self._connection.socket.poll(left):
                return None
            try:
                kind, _, body = wire.unpack(self._connection.socket.recv())
                frame = self._take(kind, body)
            except (ValueError, KeyError, TypeError, OverflowError):
                self.malformed += 1
                continue
            if frame or kind == "end":
                return frame

    def latest(self, timeout: float | None = None) -> Frame | None:
        """The newest frame, dropping older ones. It waits like `receive` if there is none."""
        frame = self.receive(timeout)
        while frame and (newer := self.receive(0)):
            frame = newer
        return frame

    def close(self) -> None:
        self._connection.close()

    def _take(self, kind: str, body: wire.Body) -> Frame | None:
        if kind == "frame":
            return self._frame(body)
        if kind == "meta":
            if not all(isinstance(name, str) and name.isidentifier() for name in body["channels"]):
                raise ValueError("channel names")
            self.meta = body
        elif kind == "status":
            self.status = body
        elif kind == "shapes":
            self._shapes = body
        elif kind == "end":
            self.ended, self._next_seq = True, None
        return None

    def _frame(self, body: wire.Body) -> Frame | None:
        position, std = values = np.array([body["position"], body["std"]], float)
        seq = int(body["seq"])
        if not self.meta:  # it follows the subscription within a frame
            return None
        if position.shape != (len(self.channels),) or not np.isfinite(values).all():
            raise ValueError("frame values")
        if self._next_seq is not None:
            self.missed += max(0, seq - self._next_seq)
        self.ended, self._next_seq = False, seq + 1
        shapes = self._shapes.get("weights") if self._shapes.get("seq") == seq else None
        instant, speech, gap = (
            int(body["time_us"]) / 1e6,
            bool(body["speech"]),
            bool(body.get("gap")),
        )
        return Frame(seq, instant, position, std, speech, gap, shapes, body.get("stamps_us"))
