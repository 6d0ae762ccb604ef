"""Publishes any number of streams on one socket, and never waits for a subscriber."""

import math
import time

import msgpack
import zmq

from stream_inv.animation.shapes import Blendshapes
from stream_inv.engine.frames import Frames
from stream_inv.engine.inverter import Inverter
from stream_inv.serving import wire
from stream_inv.serving.sockets import Access, Connection

_QUEUE = 50_000  # messages kept for a subscriber that has stalled; it misses any more
_MOST_SUBSCRIPTIONS = 64  # handled in one call, so that a flood of them cannot hold up the audio
_EVENTS, _READABLE = int(zmq.EVENTS), int(zmq.POLLIN)


class Publisher:
    def __init__(self, endpoint: str, access: Access, *, batched: bool = False) -> None:
        self._connection = Connection(
            zmq.XPUB, batched=batched, sndhwm=_QUEUE, xpub_verbose=1, maxmsgsize=1024
        )
        self.endpoint = self._connection.bind(endpoint, access)
        self.socket = self._connection.socket
        self.outlets: dict[str, Outlet] = {}
        self._prefixes: set[bytes] = set()
        self._next_meta = 0.0

    def __enter__(self) -> "Publisher":
        return self

    def __exit__(self, *_: object) -> None:
        for outlet in list(self.outlets.values()):
            outlet.end()
        self._connection.close()

    def open(self, stream: str, inverter: Inverter, shapes: Blendshapes) -> "Outlet":
        outlet = self.outlets[stream] = Outlet(self, stream, inverter, shapes)
        outlet.refresh()
        self.socket.send(outlet.meta)
        return outlet

    def wanted(self, topic: bytes) -> bool:
        return any(topic[:length] in self._prefixes for length in range(len(topic) + 1))

    def attend(self) -> None:
        """Greet new subscribers with the metadata, and repeat it once a second. Call it often."""
        changes: list[bytes] = []
        while len(changes) < _MOST_SUBSCRIPTIONS and self.socket.get(_EVENTS) & _READABLE:  # type: ignore[operator]
            changes.append(self.socket.recv())
        now = time.monotonic()
        if not changes and now < self._next_meta:
            return
        for change in changes:
            (self._prefixes.add if change[:1] == b"\1" else self._prefixes.discard)(change[1:])
        added = tuple(change[1:] for change in changes if change[:1] == b"\1")
        touched = tuple(change[1:] for change in changes)
        for outlet in self.outlets.values():
            if any(topic.startswith(touched) for topic in outlet.topics):
                outlet.refresh()
            if now >= self._next_meta or any(topic.startswith(added) for topic in outlet.topics):
                self.socket.send(outlet.meta)
        if now >= self._next_meta:
            self._next_meta = now + 1


class Outlet:
    """One stream's messages."""

    def __init__(self, publisher: Publisher, stream: str, inverter: Inverter, shapes: Blendshapes):
        self._publisher, self._stream, self._shapes = publisher, stream, shapes
        self._send, self._pack = publisher.socket.send, msgpack.Packer(use_single_float=True).pack
        self.topics = [wire.topic(kind, stream) for kind in ("frame", "shapes", "meta")]
        self._hop_us, model = round(1e6 / inverter.frame_rate), inverter.model
        self.sent = self._expected = 0
        self.followed = self._shapes_wanted = False
        meta = {
            "version": wire.VERSION,
            "channels": inverter.channels,
            "frame_rate": inverter.frame_rate,
            "delay_ms": inverter.delay_ms if math.isfinite(inverter.delay_ms) else None,
            "sample_rate": inverter.sample_rate,
            "nominal": model.nominal,
            "rest": model.rest.tolist(),
            "deviation": model.deviation.tolist(),
        }
        self.meta = wire.pack("meta", stream, meta)

    def refresh(self) -> None:
        self.followed, self._shapes_wanted = map(self._publisher.wanted, self.topics[:2])

    def publish(self, frames: Frames, gap: bool = False, stamps: list[int] | None = None) -> None:
        """`gap` marks the first frame as following lost audio, as a jump in time does by itself."""
        positions = frames.position.tolist()
        if not positions:
            return
        gap = gap or frames.first != self._expected
        self._expected = frames.first + len(positions)
        weights = self._shapes(frames).tolist() if self._shapes_wanted else None
        stds, speech = frames.std.tolist(), frames.speech.tolist()
        for index, position in enumerate(positions):
            body: wire.Body = {"seq": self.sent, "time_us": (frames.first + index) * self._hop_us}
            if weights:
                named = dict(zip(self._shapes.names, weights[index], strict=True))
                self._send(self.topics[1] + self._pack(body | {"weights": named}))
            body["position"], body["std"], body["speech"] = position, stds[index], speech[index]
            if gap and not index:
                body["gap"] = True
            if stamps:
                body["stamps_us"] = [*stamps, time.perf_counter_ns() // 1000]
            self._send(self.topics[0] + self._pack(body))
            self.sent += 1

    def status(self, body: wire.Body) -> None:
        self._send(wire.pack("status", self._stream, body))

    def end(self) -> None:
        self._send(wire.pack("end", self._stream, {"frames": self.sent}))
        del self._publisher.outlets[self._stream]
