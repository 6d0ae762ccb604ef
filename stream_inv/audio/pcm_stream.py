"""Uncompressed audio of unknown length: raw PCM, or WAV as programs write it to a pipe."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass

import soundfile

from stream_inv.arrays import Array
from stream_inv.audio.pcm import MAX_CHANNELS
from stream_inv.errors import InputError

# Name: WAV format tag, bits, libsndfile's name.
ENCODINGS = {
    "u8": (1, 8, "PCM_U8"),
    "s16le": (1, 16, "PCM_16"),
    "s24le": (1, 24, "PCM_24"),
    "s32le": (1, 32, "PCM_32"),
    "f32le": (3, 32, "FLOAT"),
    "f64le": (3, 64, "DOUBLE"),
    "alaw": (6, 8, "ALAW"),
    "mulaw": (7, 8, "ULAW"),
}
_EXTENSIBLE = 0xFFFE
_LONGEST_HEADER = 1 << 20


@dataclass(frozen=True)
class PcmFormat:
    rate: int
    channels: int
    encoding: str
    length: int | None = None  # bytes, if known


def is_wav(start: bytes) -> bool:
    return start[:4] == b"RIFF" and start[8:12] == b"WAVE"


def is_unknown_length(size: int) -> bool:
    """Writers that cannot seek leave zero, or about the largest number that fits."""
    return size == 0 or size >= 0xFFFF_0000 or 0x7FFF_0000 <= size <= 0x8000_0000


def read_wav_header(stream: io.BufferedIOBase) -> PcmFormat:
    """Read from just after a WAV's first 12 bytes to its first sample."""
    described, consumed = b"", 0
    while len(head := stream.read(8)) == 8:
        name, size = struct.unpack("<4sI", head)
        consumed += 8 + size
        if name == b"data" and len(described) >= 16:
            tag, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", described)
            tag = int.from_bytes(described[24:26], "little") if tag == _EXTENSIBLE else tag
            for encoding, (known_tag, known_bits, _) in ENCODINGS.items():
                if (tag, bits) == (known_tag, known_bits) and 0 < channels <= MAX_CHANNELS:
                    length = None if is_unknown_length(size) else size
                    return PcmFormat(rate, channels, encoding, length)
            raise InputError("a streamed WAV must hold PCM, floats, A-law or µ-law")
        if consumed > _LONGEST_HEADER:
            break
        content = stream.read(size + size % 2)
        described = content if name == b"fmt " else described
    raise InputError("the WAV header is damaged or cut short")


def read_pcm(stream: io.BufferedIOBase, form: PcmFormat, held: bytes = b"") -> Iterator[Array]:
    """(samples, channels) blocks, each as soon as it arrives."""
    _, bits, subtype = ENCODINGS[form.encoding]
    size, left = form.channels * bits // 8, form.length or float("inf")
    while left > 0 and (data := stream.read1(int(min(left, 16_384)))):
        left, held = left - len(data), held + data
        whole = len(held) - len(held) % size
        if whole:
            layout = {"samplerate": form.rate, "channels": form.channels, "subtype": subtype}
            raw = io.BytesIO(held[:whole])
            yield soundfile.read(raw, format="RAW", endian="LITTLE", always_2d=True, **layout)[0]
            held = held[whole:]
