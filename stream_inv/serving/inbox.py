"""The audio that has been sent under one name, and that the server has not inverted yet."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from stream_inv.arrays import Array
from stream_inv.audio.pcm import to_mono
from stream_inv.frontend.resampler import check_rate
from stream_inv.serving import wire

_INT16, _FLOAT32 = np.dtype("<i2"), np.dtype("<f4")
_MOST_SEGMENTS = 64
_LOUDEST = 8  # within this, the engine refuses no float audio, however messages are joined


@dataclass(slots=True)
class Segment:
    """One client's unbroken audio in one format, and what comes after it."""

    client: bytes
    rate: int
    dtype: np.dtype
    byte_rate: int
    data: bytearray = field(default_factory=bytearray)
    lost: int = 0  # samples refused after this audio
    ends: bool = False

    def take(self, seconds: float | None = None) -> Array:
        """By default all of it."""
        if seconds is None:
            taken, self.data = self.data, bytearray()
        else:
            taken = self.data[: int(seconds * self.rate) * self.dtype.itemsize]
            del self.data[: len(taken)]
        return np.frombuffer(taken, self.dtype)


class Inbox:
    """`add` raises ValueError, with the reason for the client, for whatever it refuses."""

    __slots__ = ("_rate", "client", "segments")

    def __init__(self) -> None:
        self.segments: deque[Segment] = deque()
        self.client: bytes | None = None  # whose stream is under way
        self._rate = 0

    def add(self, body: wire.Body, client: bytes = b"") -> None:
        pcm, encoding, rate = body.get("pcm"), body.get("encoding", "s16le"), body.get("rate")
        dtype = _INT16 if encoding == "s16le" else _FLOAT32 if encoding == "f32le" else None
        if dtype is None or type(pcm) is not bytes or len(pcm) % dtype.itemsize:
            raise ValueError("audio needs pcm, as bytes of whole s16le or f32le samples")
        if not isinstance(rate, (int, float)):
            raise ValueError("audio needs its sample rate, as a number")
        if self.client is None:
            self._rate = check_rate(rate)
        elif rate != self._rate:
            raise ValueError("a stream cannot change its rate: end it first")
        try:
            pcm = self._admit(pcm, dtype)
        except ValueError:
            self._segment(client, None).lost += len(pcm) // dtype.itemsize
            raise
        self._segment(client, dtype).data += pcm

    def end(self) -> None:
        if self.client is not None:
            self._segment(self.client, None).ends = True
            self.client = None

    def discard(self) -> None:
        """Drop the waiting audio of the stream under way."""
        for segment in reversed(self.segments):
            if segment.ends:
                break
            segment.data.clear()
            segment.lost = 0

    def _admit(self, pcm: bytes, dtype: np.dtype) -> bytes:
        if len(pcm) > wire.MOST_AUDIO_BYTES:
            raise ValueError(f"a message may hold {wire.MOST_AUDIO_BYTES} bytes of audio")
        if self.segments:
            waiting = sum(len(segment.data) / segment.byte_rate for segment in self.segments)
            if waiting + len(pcm) / dtype.itemsize / self._rate > wire.MOST_BACKLOG_SECONDS:
                raise ValueError(f"more than {wire.MOST_BACKLOG_SECONDS} s of audio is waiting")
        if dtype is _FLOAT32:
            samples = np.frombuffer(pcm, dtype)
            if pcm and not np.abs(samples).max() <= _LOUDEST:
                with np.errstate(invalid="ignore"):  # signalling NaNs
                    return to_mono(samples).clip(-_LOUDEST, _LOUDEST).astype(dtype).tobytes()
        return pcm

    def _segment(self, client: bytes, dtype: np.dtype | None) -> Segment:
        """The one that audio of this type goes on; for None, the stream's last."""
        last = self.segments[-1] if self.segments else None
        if not last or last.ends or dtype is not None and (last.lost or last.dtype is not dtype):
            if len(self.segments) >= _MOST_SEGMENTS:
                raise ValueError("too many ended streams or gaps are waiting under this name")
            dtype = _INT16 if dtype is None else dtype
            last = Segment(client, self._rate, dtype, self._rate * dtype.itemsize)
            self.segments.append(last)
        self.client = client
        return last
