"""Live sources: a file at real-time pace, and standard input. See also `microphone`."""

import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from stream_inv.arrays import Array
from stream_inv.audio.files import STANDARD_INPUT, AudioFile, Reset
from stream_inv.audio.pcm_stream import PcmFormat

DEMO_CLIP = Path(__file__).with_name("demo.flac")


@dataclass(slots=True)
class Block:
    samples: Array  # mono
    rate: int
    position: int  # of the first sample in the stream; it jumps where audio was lost
    due: float  # when the last sample existed, on `time.perf_counter`
    broken: bool = False  # the device says that it lost audio just before


class Lost(NamedTuple):
    reason: str


class Source(Protocol):
    name: str
    rate: int
    live: bool  # it keeps real time itself

    def events(self, first_block: int) -> Iterator[Block | Lost | Reset | None]:
        """Audio as it comes, and None at least every 50 ms when nothing does.

        Where it can, a source ends its blocks a whole number of 10 ms after `first_block` samples,
        which is when a frame is complete. Then no frame waits for the rest of a block.
        """

    def close(self) -> None: ...


class PacedFile:
    """A file at real-time pace. A named pipe keeps its writer's pace."""

    def __init__(self, path: Path, channel: int | None = None) -> None:
        self._audio = AudioFile(path, channel, resettable=True)
        self.name, self.rate, self.live = path.name, self._audio.rate, self._audio.on_disk

    def events(self, first_block: int) -> Iterator[Block | Reset | None]:
        if not self.live:
            yield from _as_it_comes(self._audio)
            return
        blocks, position = iter(self._audio), 0
        held, start, origin = next(blocks), 0, time.perf_counter()  # `held` begins at `start`
        for hundredths in range(-(first_block * 100 // self.rate), sys.maxsize):
            end = first_block + -(-hundredths * self.rate // 100)
            while start + len(held) < end and (more := next(blocks, None)) is not None:
                held, start = np.concatenate((held[position - start :], more)), position
            if position == start + len(held):
                return
            samples = held[position - start : end - start]
            due = origin + (position + len(samples)) / self.rate
            if (early := due - time.perf_counter()) > 0:
                time.sleep(early)
            yield Block(samples, self.rate, position, due)
            position += len(samples)

    def close(self) -> None:
        self._audio.__exit__()


class Pipe:
    """Standard input, at whatever pace it is written. `raw` describes it if it has no header."""

    def __init__(self, raw: PcmFormat | None, channel: int | None = None) -> None:
        self._audio = AudioFile(STANDARD_INPUT, channel, raw, resettable=True)
        self.name, self.rate, self.live = self._audio.name, self._audio.rate, False

    def events(self, first_block: int) -> Iterator[Block | Reset | None]:
        return _as_it_comes(self._audio)

    def close(self) -> None:
        self._audio.__exit__()


def _as_it_comes(audio: AudioFile) -> Iterator[Block | Reset | None]:
    position = 0
    for samples in audio.arrivals():
        if isinstance(samples, np.ndarray):
            yield Block(samples, audio.rate, position, time.perf_counter())
            position += len(samples)
        else:
            position += audio.rate // 10 if samples else 0  # so the engine starts afresh
            yield samples
