"""The messages that go to a socket: JSON as text, and rows of numbers as bytes."""

import json
import struct
from collections.abc import Callable, Iterator

import numpy as np

from stream_inv.animation.vocabulary import NAMES
from stream_inv.arrays import Array
from stream_inv.serving.wire import Body
from stream_inv.sinks.protocol import Movement

Fields = tuple[str, ...]  # the parts of each row, in order
SOUND = "sound"  # asked for like a field, but sent in messages of its own
_HEADER = struct.Struct("<dI").pack  # the first row's time; and 0, or the rate of sound


def _shapes(movement: Movement) -> Array:
    assert movement.weights is not None
    return movement.weights


def _phone(movement: Movement) -> Array:
    return np.full(len(movement.speech), -1) if movement.phones is None else movement.phones


FIELDS: dict[str, Callable[[Movement], Array]] = {
    "shapes": _shapes,
    "position": lambda movement: movement.position,
    "std": lambda movement: movement.std,
    "speech": lambda movement: movement.speech,
    "phone": _phone,
}


def text(kind: str, **body: object) -> str:
    return json.dumps({"type": kind, **body})


def start(meta: Body, fields: Fields, **more: object) -> str:
    widths = {"shapes": len(NAMES)} | dict.fromkeys(["position", "std"], len(meta["channels"]))
    return text("start", meta=meta, fields={name: widths.get(name, 1) for name in fields}, **more)


def frames(movement: Movement, fields: Fields, hop_us: int) -> Iterator[bytes]:
    """A message for each unbroken stretch."""
    if not fields:
        return
    columns, times = [FIELDS[name](movement) for name in fields], movement.time_us
    rows = (np.column_stack(columns) if len(columns) > 1 else columns[0]).astype("<f4")
    first = 0
    if times[-1] - times[0] != hop_us * (len(times) - 1):
        for stop in np.flatnonzero(np.diff(times) != hop_us) + 1:
            yield _HEADER(times[first] / 1e6, 0) + rows[first:stop].tobytes()
            first = stop
    yield _HEADER(times[first] / 1e6, 0) + rows[first:].tobytes()


def sound(samples: Array, rate: int, position: int) -> bytes:
    return _HEADER(position / rate, rate) + samples.astype("<f4").tobytes()
