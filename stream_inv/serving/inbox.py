"""The audio that one client's stream has sent and the server has not inverted yet."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from stream_inv.arrays import Array
from stream_inv.frontend.resampler import check_rate
from stream_inv.serving import wire

_ENCODINGS: dict[str, np.dtype] = {"s16le": np.dtype("<i2"), "f32le": np.dtype("<f4")}
_MOST_RUNS = 64


@dataclass(slots=True)
class Run:
    """Unbroken audio in one format, and what comes after it."""

    rate: int
    dtype: np.dtype
    data: bytearray = field(default_factory=bytearray)
    lost: int = 0  # samples refused after this audio
    ends: bool = False

    @property
    def seconds(self) -> float:
        return len(self.data) / self.dtype.itemsize / self.rate

    def take(self, seconds: float) -> Array:
        size = min(len(self.data), int(seconds * self.rate) * self.dtype.itemsize)
        samples = np.frombuffer(self.data[:size], self.dtype)
        del self.data[:size]
        return samples


class Inbox:
    """`add` raises ValueError, with the reason for the client, for whatever it refuses."""

    def __init__(self) -> None:
        self.runs: deque[Run] = deque()
        self._rate: int | None = None  # of the stream under way

    @property
    def seconds(self) -> float:
        return sum(run.seconds for run in self.runs)

    def add(self, body: wire.Body) -> None:
        pcm, dtype = body.get("pcm"), _ENCODINGS.get(str(body.get("encoding", "s16le")))
        if dtype is None or not isinstance(pcm, bytes) or len(pcm) % dtype.itemsize:
            raise ValueError("audio needs pcm, as bytes of whole s16le or f32le samples")
        rate = body.get("rate", 0)
        if self._rate is None:
            self._rate = check_rate(rate)
        elif rate != self._rate:
            raise ValueError("a stream cannot change its rate: end it first")
        count, last = len(pcm) // dtype.itemsize, self.runs[-1] if self.runs else None
        reason = None
        if len(pcm) > wire.MOST_AUDIO_BYTES:
            reason = f"a message may hold {wire.MOST_AUDIO_BYTES} bytes of audio"
        elif last and self.seconds + count / rate > wire.MOST_BACKLOG_SECONDS:
            reason = f"more than {wire.MOST_BACKLOG_SECONDS} s of audio is waiting"
        if not last or last.ends or not reason and (last.lost or last.dtype != dtype):
            if len(self.runs) >= _MOST_RUNS:
                raise ValueError("too many ended streams are waiting under this name")
            self.runs.append(last := Run(self._rate, dtype))
        if reason:
            last.lost += count
            raise ValueError(reason)
        last.data += pcm

    def end(self) -> None:
        if self._rate is not None:
            if not self.runs:
                self.runs.append(Run(self._rate, _ENCODINGS["s16le"]))
            self.runs[-1].ends, self._rate = True, None

    def discard(self) -> None:
        """Drop the waiting audio of the stream under way."""
        for run in reversed(self.runs):
            if run.ends:
                break
            run.data.clear()
            run.lost = 0
