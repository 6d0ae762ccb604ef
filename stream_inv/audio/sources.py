"""Live sources: a file at real-time pace, and standard input. See also `microphone`."""

import queue
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from stream_inv.arrays import Array
from stream_inv.audio.files import AudioFile
from stream_inv.audio.pcm import check_channel, choose_channel
from stream_inv.audio.pcm_stream import PcmFormat, is_wav, read_pcm, read_wav_header
from stream_inv.errors import InputError

DEMO_CLIP = Path(__file__).with_name("demo.flac")


class Block(NamedTuple):
    samples: Array
    rate: int
    position: int  # of the first sample in the stream; it jumps where audio was lost
    due: float  # when the last sample existed, on `time.perf_counter`
    broken: bool = False  # the device says that it lost audio just before


class Lost(NamedTuple):
    reason: str


class Source(Protocol):
    name: str
    rate: int

    def events(self, first_block: int) -> Iterator[Block | Lost | None]:
        """Audio as it comes, and None at least every 50 ms when nothing does.

        Where it can, a source ends its blocks a whole number of 10 ms after `first_block` samples,
        which is when a frame is complete. Then no frame waits for the rest of a block.
        """

    def close(self) -> None: ...


class PacedFile:
    def __init__(self, path: Path, channel: int | None = None) -> None:
        self._audio = AudioFile(path, channel)
        self.name, self.rate = path.name, self._audio.rate

    def events(self, first_block: int) -> Iterator[Block]:
        blocks, position = iter(self._audio), 0
        held, origin = next(blocks), time.perf_counter()
        for hundredths in range(-(first_block * 100 // self.rate), sys.maxsize):
            end = first_block + -(-hundredths * self.rate // 100)
            while len(held) < end - position and (more := next(blocks, None)) is not None:
                held = np.concatenate((held, more))
            if not len(held):
                return
            samples, held = held[: end - position], held[end - position :]
            due = origin + (position + len(samples)) / self.rate
            time.sleep(max(0, due - time.perf_counter()))
            yield Block(samples, self.rate, position, due)
            position += len(samples)

    def close(self) -> None:
        self._audio.__exit__()


class Pipe:
    """WAV, or raw PCM in a stated format, at whatever pace it is written."""

    name = "standard input"

    def __init__(self, raw: PcmFormat | None, channel: int | None = None) -> None:
        # Its own reader, since one blocked in `sys.stdin` would stop the interpreter from exiting.
        self._stream = open(sys.stdin.fileno(), "rb", closefd=False)
        self._start = self._stream.read(12)
        if is_wav(self._start):
            raw, self._start = read_wav_header(self._stream), b""
        elif not self._start:
            raise InputError("standard input is empty")
        elif self._start.startswith((b"fLaC", b"OggS", b"ID3", b"FORM", b"NIST")):
            raise InputError("standard input takes WAV or raw PCM; give other files by name")
        if raw is None:
            raise InputError("standard input is not a WAV; for raw PCM give its --rate")
        check_channel(channel, raw.channels, self.name)
        self._form, self._channel, self.rate = raw, channel, raw.rate

    def events(self, first_block: int) -> Iterator[Block | None]:
        arrivals: queue.Queue[Array | None] = queue.Queue(maxsize=8)

        def read() -> None:
            try:
                for block in read_pcm(self._stream, self._form, self._start):
                    arrivals.put(block)
            finally:
                arrivals.put(None)

        threading.Thread(target=read, daemon=True).start()
        position = 0
        while True:
            try:
                block = arrivals.get(timeout=0.05)
            except queue.Empty:
                yield None
                continue
            if block is None:
                break
            yield Block(
                choose_channel(block, self._channel), self.rate, position, time.perf_counter()
            )
            position += len(block)
        if not position:
            raise InputError("standard input holds no audio")

    def close(self) -> None:
        pass
