"""One single-part message each: `kind.stream`, a space, then a msgpack map."""

import re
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
_TOPIC = re.compile(rf"([a-z]{{1,16}})\.({_NAME}) ".encode())


def topic(kind: str, stream: str) -> bytes:
    """With its closing space, so that a subscription to `main` does not also bring `main2`."""
    if not re.fullmatch(_NAME, stream):
        raise InputError(f"a stream's name is 1 to 64 letters, digits or _.:-, not {stream[:80]!r}")
    return f"{kind}.{stream} ".encode()


def pack(kind: str, stream: str, body: Body) -> bytes:
    return topic(kind, stream) + msgpack.packb(body)


def unpack(message: bytes) -> tuple[str, str, Body]:
    """Kind, stream and body. Raises ValueError for anything else, whatever sizes it declares."""
    found = _TOPIC.match(message)
    if not found:
        raise ValueError("a message must begin with kind.stream and a space")
    try:
        body = msgpack.unpackb(message[found.end() :], max_array_len=256, max_map_len=256)
    except (ValueError, TypeError):
        body = None
    if not isinstance(body, dict):
        raise ValueError("a message's body must be a msgpack map")
    return found[1].decode(), found[2].decode(), body
