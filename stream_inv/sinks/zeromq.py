"""One run of a stream, as messages on a publisher's socket."""

import math
import secrets
import time

import msgpack

from stream_inv.animation.vocabulary import NAMES
from stream_inv.engine.inverter import Inverter
from stream_inv.serving import wire
from stream_inv.serving.publisher import Publisher
from stream_inv.sinks.protocol import Movement

_pack = msgpack.Packer(use_single_float=True).pack


class PublishedStream:
    def __init__(self, publisher: Publisher, name: str, inverter: Inverter) -> None:
        self._publisher, self._name, self._send = publisher, name, publisher.socket.send
        self.topics = [wire.topic(kind, name) for kind in ("frame", "shapes", "meta")]
        self._run, self._sent, model = secrets.token_hex(6), 0, inverter.model
        self.followed = self.needs_shapes = False
        meta = {
            "version": wire.VERSION,
            "run": self._run,
            "channels": inverter.channels,
            "frame_rate": inverter.frame_rate,
            "delay_ms": inverter.delay_ms if math.isfinite(inverter.delay_ms) else None,
            "sample_rate": inverter.sample_rate,
            "nominal": model.nominal,
            "rest": model.rest.tolist(),
            "deviation": model.deviation.tolist(),
        }
        self.meta = wire.pack("meta", name, meta)
        publisher.add(self)

    def subscriptions_changed(self) -> None:
        self.followed, self.needs_shapes = map(self._publisher.wanted, self.topics[:2])

    def write(self, movement: Movement) -> None:
        send, (frame_topic, shapes_topic, _), gap = self._send, self.topics, movement.gap
        shapes = movement.weights if self.needs_shapes else None
        weights = None if shapes is None else iter(shapes.tolist())
        rows = movement.position.tolist(), movement.std.tolist(), movement.speech.tolist()
        for instant, position, std, speech in zip(movement.time_us, *rows, strict=True):
            body: wire.Body = {"run": self._run, "seq": self._sent, "time_us": instant}
            if weights:
                named = dict(zip(NAMES, next(weights), strict=True))
                send(shapes_topic + _pack(body | {"weights": named}))
            body["position"], body["std"], body["speech"] = position, std, speech
            if gap:
                body["gap"], gap = True, False
            if movement.stamps_us:
                body["stamps_us"] = [*movement.stamps_us, time.perf_counter_ns() // 1000]
            send(frame_topic + _pack(body))
            self._sent += 1

    def status(self, body: wire.Body) -> None:
        self._send(wire.pack("status", self._name, body))

    def close(self) -> None:
        self._send(wire.pack("end", self._name, {"run": self._run, "frames": self._sent}))
        self._publisher.remove(self)
