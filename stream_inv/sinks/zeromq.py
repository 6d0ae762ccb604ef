"""One run of a stream, as messages on a publisher's socket."""

import math
import secrets
import time

import msgpack

from stream_inv.animation.vocabulary import NAMES
from stream_inv.engine.inverter import Inverter
from stream_inv.serving import wire
from stream_inv.serving.frame_packer import FramePacker
from stream_inv.serving.publisher import Publisher
from stream_inv.sinks.protocol import Movement

_pack = msgpack.Packer(use_single_float=True).pack


class PublishedStream:
    def __init__(self, publisher: Publisher, name: str, inverter: Inverter) -> None:
        self._publisher, self._name, self._send = publisher, name, publisher.send
        self.topics = [wire.topic(kind, name) for kind in ("frame", "shapes", "meta")]
        self._run, self._sent, model = secrets.token_hex(6), 0, inverter.model
        self._packer = FramePacker(name, self._run)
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
        frames = self._packer.pack(
            self._sent, movement.time_us, movement.position, movement.std, movement.speech
        )
        if self.needs_shapes or movement.gap or movement.stamps_us:
            self._send_with_extras(frames, movement)
        else:
            for frame in frames:
                self._send(frame)
        self._sent += len(frames)

    def status(self, body: wire.Body) -> None:
        self._send(wire.pack("status", self._name, body))

    def close(self) -> None:
        self._publisher.greet_subscribers()  # any who are new need the meta first
        self._send(wire.pack("end", self._name, {"run": self._run, "frames": self._sent}))
        self._publisher.remove(self)

    def _send_with_extras(self, frames: list[bytes], movement: Movement) -> None:
        for index, frame in enumerate(frames):
            if self.needs_shapes and movement.weights is not None:
                weights = dict(zip(NAMES, movement.weights[index].tolist(), strict=True))
                seq, instant = self._sent + index, movement.time_us[index]
                body = {"run": self._run, "seq": seq, "time_us": instant, "weights": weights}
                self._send(self.topics[1] + _pack(body))
            more: wire.Body = {"gap": True} if movement.gap and not index else {}
            if movement.stamps_us:
                more["stamps_us"] = [*movement.stamps_us, time.perf_counter_ns() // 1000]
            self._send(self._packer.extend(frame, more) if more else frame)
