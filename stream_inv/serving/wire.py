"""One single-part message each: `kind.stream`, a space, then a msgpack map."""

import math
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgpack

from stream_inv.errors import InputError

VERSION = 1
FRAMES_ENDPOINT = "tcp://127.0.0.1:5555"
INGEST_ENDPOINT = "tcp://127.0.0.1:5556"
MAIN_STREAM = "main"

# What a server takes from its clients.
MOST_AUDIO_BYTES = 256 * 1024  # in one message
MOST_BACKLOG_SECONDS = 30  # of one stream, waiting to be inverted

Body = dict[str, Any]
_NAME = r"[A-Za-z0-9_.:-]{1,64}"
_TOPIC = re.compile(rf"([a-z]{{1,16}})\.({_NAME})".encode())
_LONGEST_TOPIC = 100  # more than a valid one


def topic(kind: str, stream: str) -> bytes:
    """With its closing space, so that a subscription to `main` does not also bring `main2`."""
    if not re.fullmatch(_NAME, stream):
        raise InputError(f"a stream's name is 1 to 64 letters, digits or _.:-, not {stream[:80]!r}")
    return f"{kind}.{stream} ".encode()


def pack(kind: str, stream: str, body: Body) -> bytes:
    return topic(kind, stream) + msgpack.packb(body)


def unpack(message: bytes) -> tuple[str, str, Body]:
    """Kind, stream and body. Raises ValueError for anything else, whatever sizes it declares."""
    head, _, packed = message.partition(b" ")
    kind, stream = _split_topic(head[:_LONGEST_TOPIC])
    try:
        body = msgpack.unpackb(packed, max_array_len=256, max_map_len=256)
    except ValueError, TypeError, OverflowError:
        body = None
    if not isinstance(body, dict):
        raise ValueError("a message's body must be a msgpack map")
    return kind, stream, body


@lru_cache(maxsize=4096)
def _split_topic(head: bytes) -> tuple[str, str]:
    if not (found := _TOPIC.fullmatch(head)):
        raise ValueError("a message must begin with kind.stream and a space")
    return found[1].decode(), found[2].decode()


def check(kind: str, body: Body) -> None:
    """Raises ValueError unless each field that we know is as the wire format says."""
    required, optional = _FIELDS.get(kind, ({}, {}))
    for name, valid in required.items():
        if not valid(body.get(name)):
            raise ValueError(f"{kind} needs a valid {name}")
    for name, valid in optional.items():
        if (value := body.get(name)) is not None and not valid(value):
            raise ValueError(f"{kind} has an invalid {name}")


def known_fields(kind: str, body: Body) -> Body:
    required, optional = _FIELDS[kind]
    return {name: value for name, value in body.items() if name in required or name in optional}


def _count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**53


def _number(value: Any) -> bool:
    return type(value) in (int, float) and -1e9 < value < 1e9


def _numbers(value: Any) -> bool:
    try:
        return type(value) is list and math.hypot(*value) < 1e9
    except TypeError:
        return False


def _positive(value: Any) -> bool:
    return _number(value) and value > 1e-9


def _flag(value: Any) -> bool:
    return type(value) is bool


def _text(value: Any) -> bool:
    return type(value) is str and len(value) <= 256


def _name(value: Any) -> bool:
    return _text(value) and value.isidentifier()


def _list_of(valid: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: type(value) is list and bool(value) and all(map(valid, value))


def _weights(value: Any) -> bool:
    return type(value) is dict and all(map(_name, value)) and _numbers([0, *value.values()])


def _stamps(value: Any) -> bool:
    return _list_of(lambda stamp: type(stamp) is int)(value) and len(value) == 3


# The required and the optional fields of what a subscriber or a client receives.
_Fields = dict[str, Callable[[Any], bool]]
_FIELDS: dict[str, tuple[_Fields, _Fields]] = {
    "frame": (
        {
            "seq": _count,
            "time_us": _count,
            "position": _numbers,
            "std": _numbers,
            "speech": _flag,
        },
        {"run": _text, "gap": _flag, "stamps_us": _stamps},
    ),
    "shapes": ({"seq": _count, "weights": _weights}, {"run": _text, "phone": _text}),
    "variables": ({"seq": _count, "values": _weights}, {"run": _text}),
    "meta": (
        {"channels": _list_of(_name)},
        {
            "run": _text,
            "version": _number,
            "frame_rate": _positive,
            "sample_rate": _positive,
            "delay_ms": _number,
            "nominal": _flag,
            "rest": _numbers,
            "deviation": _list_of(_positive),
        },
    ),
    "status": ({}, {"state": _text, "level_db": _number, "delay_ms": _number, "drops": _count}),
    "end": ({}, {"run": _text, "frames": _count}),
    "taken": ({"seconds": _number}, {}),
    "refused": ({"reason": _text}, {}),
}
