"""Frame messages, byte for byte as msgpack packs them, with no Python object for each number."""

from collections.abc import Iterator
from functools import cache
from threading import get_ident

import msgpack
import numpy as np

from stream_inv.arrays import Array
from stream_inv.arrays.big_endian import store_floats
from stream_inv.serving import wire

Values = Iterator[tuple[memoryview, bool]]  # each frame's packed position and std, and its speech

_pack = msgpack.Packer(use_single_float=True).pack
_FIELDS = 6  # run, seq, time_us, position, std and speech
_NUMBER = 5  # bytes: a tag, and four more
_TIME, _FLAGS = _pack("time_us"), (_pack(False), _pack(True))


def pack_values(position: Array, std: Array, speech: Array) -> Values:
    """Of any streams' frames. They lie in this thread's buffer: use them before its next call."""
    frames, channels = position.shape
    rows, table, positions, stds = _template(1 << (frames - 1).bit_length(), channels, get_ident())
    store = store_floats.bare
    if store(position, table, positions, _NUMBER) or store(std, table, stds, _NUMBER):
        raise TypeError("frames must be contiguous float64")
    return zip(rows, speech.tolist(), strict=False)


class FramePacker:
    """Numbers and packs the frames of one run."""

    def __init__(self, stream: str, run: str) -> None:
        self._topic = wire.topic("frame", stream)
        self._start = _pack("run") + _pack(run) + _pack("seq")
        self._head, self.count = self._head_with(0), 0

    def pack(self, time_us: int, values: memoryview, speech: bool) -> bytes:
        seq, self.count = self.count, self.count + 1
        return b"".join((self._head, _pack(seq), _TIME, _pack(time_us), values, _FLAGS[speech]))

    def extend(self, message: bytes, more: wire.Body) -> bytes:
        """One of our messages, with a few more fields."""
        return self._head_with(len(more)) + message[len(self._head) :] + _pack(more)[1:]

    def _head_with(self, more: int) -> bytes:
        return self._topic + bytes([0x80 + _FIELDS + more]) + self._start


@cache
def _template(frames: int, channels: int, thread: int) -> tuple[list[memoryview], Array, int, int]:
    """Each frame's bytes from `position` to the key `speech`, those as a table, and where in a row
    the first position and the first std begin.
    """
    first, second = (_pack(key) + _pack([0.0] * channels) for key in ("position", "std"))
    table = np.tile(np.frombuffer(first + second + _pack("speech"), np.uint8), (frames, 1))
    position, std = (end - _NUMBER * channels + 1 for end in (len(first), len(first + second)))
    return [row.data for row in table], table, position, std
