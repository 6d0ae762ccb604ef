"""One run of a stream, as messages on a publisher's socket."""

import math
import secrets
import time
from collections.abc import Sequence

import msgpack

from stream_inv.anatomy import PHONES
from stream_inv.animation.vocabulary import NAMES
from stream_inv.engine.inverter import Inverter
from stream_inv.phonetics.variables import Tract
from stream_inv.serving import wire
from stream_inv.serving.frame_packer import FramePacker, Values, pack_values
from stream_inv.serving.publisher import Publisher
from stream_inv.sinks.protocol import Movement

_pack = msgpack.Packer(use_single_float=True).pack


def describe(inverter: Inverter) -> wire.Body:
    """What a stream's `meta` says of its frames."""
    model = inverter.model
    return {
        "channels": inverter.channels,
        "frame_rate": inverter.frame_rate,
        "delay_ms": inverter.delay_ms if math.isfinite(inverter.delay_ms) else None,
        "sample_rate": inverter.sample_rate,
        "nominal": model.nominal,
        "rest": model.rest.tolist(),
        "deviation": model.deviation.tolist(),
    }


class PublishedStream:
    def __init__(
        self, publisher: Publisher, name: str, inverter: Inverter, tract: Tract | None = None
    ) -> None:
        self._publisher, self._name, self._send = publisher, name, publisher.send
        self.topics = [wire.topic(kind, name) for kind in ("frame", "shapes", "variables", "meta")]
        self._run = secrets.token_hex(6)
        self._packer = FramePacker(name, self._run)
        self._tract = tract or Tract.of(inverter.model)
        self.followed = self.needs_shapes = self._needs_variables = self.has_extras = False
        meta = {"version": wire.VERSION, "run": self._run} | describe(inverter)
        self.meta = wire.pack("meta", name, meta | {"variables": self._tract.names})
        publisher.add(self)

    def subscriptions_changed(self) -> None:
        frames, shapes, variables = map(self._publisher.wanted, self.topics[:3])
        self.followed, self.has_extras = frames or variables, shapes or variables
        self.needs_shapes, self._needs_variables = shapes, variables

    def write(self, movement: Movement) -> None:
        values = pack_values(movement.position, movement.std, movement.speech)
        if self.has_extras or movement.gap or movement.stamps_us:
            self._send_with_extras(movement, values)
        else:
            self.send_frames(movement.time_us, values)

    def send_frames(self, time_us: Sequence[int], values: Values) -> None:
        """It takes just one of `values` for each instant."""
        for instant in time_us:
            row, speech = next(values)
            self._send(self._packer.pack(instant, row, speech))

    def status(self, body: wire.Body) -> None:
        self._send(wire.pack("status", self._name, body))

    def close(self) -> None:
        self._publisher.greet_subscribers()  # any who are new need the meta first
        self._send(wire.pack("end", self._name, {"run": self._run, "frames": self._packer.count}))
        self._publisher.remove(self)

    def _send_with_extras(self, movement: Movement, values: Values) -> None:
        variables = self._tract(movement.position).tolist() if self._needs_variables else None
        for index, instant in enumerate(movement.time_us):
            place: wire.Body = {"run": self._run, "seq": self._packer.count, "time_us": instant}
            if variables:
                named = dict(zip(self._tract.names, variables[index], strict=True))
                self._send(self.topics[2] + _pack(place | {"values": named}))
            if self.needs_shapes and movement.weights is not None:
                weights = dict(zip(NAMES, movement.weights[index].tolist(), strict=True))
                body = place | {"weights": weights}
                if movement.phones is not None:
                    body["phone"] = PHONES[movement.phones[index]]
                self._send(self.topics[1] + _pack(body))
            more: wire.Body = {"gap": True} if movement.gap and not index else {}
            if movement.stamps_us:
                more["stamps_us"] = [*movement.stamps_us, time.perf_counter_ns() // 1000]
            frame = self._packer.pack(instant, *next(values))
            self._send(self._packer.extend(frame, more) if more else frame)
