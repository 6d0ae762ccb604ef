"""Where a WAV's samples begin and end. FFmpeg would stop at the first of several joined WAVs,
believe a wrong length, and hold a pipe's samples back until it had a packet's worth."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from stream_inv.audio.reader import Mark, Reader
from stream_inv.errors import InputError

# FFmpeg's name: the WAV format tag, and the bytes in a sample.
ENCODINGS = {
    "u8": (1, 1),
    "s16le": (1, 2),
    "s24le": (1, 3),
    "s32le": (1, 4),
    "f32le": (3, 4),
    "f64le": (3, 8),
    "alaw": (6, 1),
    "mulaw": (7, 1),
}
WAV = Mark(rb"RIF[FX]....WAVE", b"RIFF", b"RIFX")  # the second is big-endian
CUT_SHORT = "the audio is cut short"
_NAMES = {layout: name for name, layout in ENCODINGS.items()}
_EXTENSIBLE = 0xFFFE
_METADATA = re.compile(
    rb"[A-Za-z_][\w ]{3}...[\0-\x03]|LIST|ID3[\x02-\x04]|TAG|APETAGEX", re.DOTALL
)


@dataclass(frozen=True)
class PcmFormat:
    rate: int
    channels: int
    encoding: str
    big_endian: bool = False


def is_unknown_length(size: float) -> bool:
    """Writers that cannot seek leave zero, or about the largest number of bytes that fits."""
    return size == 0 or 0xFF00_0000 <= size < 2**32 or 0x7E00_0000 <= size <= 0x8000_0000


def check_length(seconds: float, promised: float) -> None:
    """A header may be slightly wrong: some count themselves, or a codec's padding."""
    if seconds < promised - min(0.2, max(0.07, promised / 10)):
        raise InputError(f"{CUT_SHORT}: it lasts {seconds:.2f} s of the {promised:.2f} s it states")


class Wav:
    """One WAV, read as far as its first sample. `pcm` is None if it is compressed."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._described = reader, b""
        order = ">" if reader.take(12).startswith(b"RIFX") else "<"
        while len(head := reader.take(8)) == 8 and not head.startswith(b"data"):
            name, size = struct.unpack(f"{order}4sI", head)
            if name == b"fmt " and size < 1 << 16:
                self._described = reader.take(size)
            else:
                reader.skip(None, size)
            if size % 2 and not reader.peek(1).isalpha():  # not every writer pads
                reader.take(1)
        if len(head) < 8 or len(self._described) < 16:
            raise InputError("the WAV header is damaged or cut short")
        fields = struct.unpack_from(f"{order}HHIIHH", self._described)
        tag, channels, rate, speed, self._frame_size, bits = fields
        if tag == _EXTENSIBLE and len(self._described) >= 26:
            (tag,) = struct.unpack_from(f"{order}H", self._described, 24)
        width = -(-bits // 8)
        encoding = _NAMES.get((tag, width))
        self.pcm = PcmFormat(rate, channels, encoding, order == ">") if encoding else None
        self._bytes_a_second = max(1, rate * channels * width if self.pcm else speed)
        (self._size,) = struct.unpack(f"{order}I", head[4:])
        self.seconds = None if is_unknown_length(self._size) else self._size / self._bytes_a_second

    def header(self) -> bytes:
        """For FFmpeg: the same format, with no length."""
        size, unknown = len(self._described), b"\xff" * 4
        described = struct.pack("<I", size) + self._described + bytes(size % 2)
        return b"RIFF%bWAVEfmt %bdata%b" % (unknown, described, unknown)

    def data(self) -> Iterator[bytes]:
        """Up to the next WAV. Whatever follows the stated length is audio too, unless it is a
        chunk: a recorder that crashed leaves a length that is out of date."""
        count = 0
        for piece in self._reader.until(WAV, self._size):
            count += len(piece)
            yield piece
        check_length(count / self._bytes_a_second, self.seconds or 0)
        if count * self._frame_size % 2 and self._reader.peek(1) == b"\0":
            self._reader.take(1)  # padding
        if _METADATA.match(self._reader.peek(8)):
            self._reader.skip(WAV)
        yield from self._reader.until(WAV)
