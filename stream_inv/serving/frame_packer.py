"""Frame messages, packed without a Python object for each number."""

from collections.abc import Sequence
from functools import lru_cache

import msgpack
import numpy as np

from stream_inv.arrays import Array
from stream_inv.serving import wire

_pack = msgpack.Packer(use_single_float=True).pack
_FIELDS = 6  # run, seq, time_us, position, std and speech
_TIME, _FLAGS = _pack("time_us"), (_pack(False), _pack(True))


class FramePacker:
    """Gives the very bytes that msgpack would. Use all packers from one thread."""

    def __init__(self, stream: str, run: str) -> None:
        self._topic = wire.topic("frame", stream)
        self._start = _pack("run") + _pack(run) + _pack("seq")
        self._head = self._head_with(0)

    def pack(
        self,
        seq: int,
        time_us: Sequence[int],
        position: Array,
        std: Array,
        speech: Array,
    ) -> list[bytes]:
        """A message for each frame, numbered from `seq`."""
        rows, positions, stds = _template(position.shape)
        positions[:], stds[:] = position, std
        messages = []
        for instant, row, flag in zip(time_us, rows, speech.tolist(), strict=True):
            messages.append(
                b"".join((self._head, _pack(seq), _TIME, _pack(instant), row, _FLAGS[flag]))
            )
            seq += 1
        return messages

    def extend(self, message: bytes, more: wire.Body) -> bytes:
        """One of our messages, with a few more fields."""
        return self._head_with(len(more)) + message[len(self._head) :] + _pack(more)[1:]

    def _head_with(self, more: int) -> bytes:
        return self._topic + bytes([0x80 + _FIELDS + more]) + self._start


@lru_cache(maxsize=32)
def _template(shape: tuple[int, int]) -> tuple[list[memoryview], Array, Array]:
    """Each frame's bytes from `position` to the key `speech`, and views of the numbers in them."""
    frames, channels = shape
    first, second = (_pack(key) + _pack([0.0] * channels) for key in ("position", "std"))
    row = first + second + _pack("speech")
    buffer = memoryview(bytearray(row * frames))
    position, std = (  # each number is a tag and four bytes
        np.ndarray(shape, ">f4", buffer, end - 5 * channels + 1, (len(row), 5))
        for end in (len(first), len(first + second))
    )
    return [buffer[at : at + len(row)] for at in range(0, len(buffer), len(row))], position, std
