"""A microphone that outlives its device: it reports the loss, and resumes when it can."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from stream_inv.arrays import Array
from stream_inv.audio import capture
from stream_inv.audio.device_clock import DeviceClock
from stream_inv.audio.pcm import Intake
from stream_inv.audio.sound_process import SoundProcess
from stream_inv.audio.sources import Block, Lost

_STALE_S = 0.15  # older audio is dropped, so that a stall leaves no lag behind
_TICKS_TO_RETRY = 10
_FLOAT32 = np.dtype(np.float32)


def list_microphones() -> list[dict[str, Any]]:
    process = SoundProcess(capture, "list")
    (devices,) = process.answer()
    process.kill()
    return devices


class Microphone:
    """`channel` counts from 1; by default the first two are mixed.

    Its process starts while the caller does other things. It records once `wait` is called.
    """

    live = True

    def __init__(self, name: str | None = None, channel: int | None = None) -> None:
        self._arguments, self._channel = ("record", name or "", str(channel or 0)), channel
        self._capture = SoundProcess(capture, *self._arguments)

    def wait(self) -> Microphone:
        self._capture.input.close()  # only now does it record
        self.name, self.rate, self._channels, self.stated_latency = self._capture.answer()
        return self

    def events(self, first_block: int) -> Iterator[Block | Lost | None]:
        size, clock, reported = self.rate // capture.BLOCKS_A_SECOND, None, False
        unused = -first_block % size  # the stream starts this far into the device's first block
        origin, intake = None, Intake(self.rate)
        while True:
            for kind, *content in self._capture.messages():
                if kind == "audio":
                    number, arrived, overflow, data = content
                    if origin is None and time.perf_counter() - arrived > _STALE_S / 10:
                        continue  # recorded while the engine was starting
                    size, reported = self.rate // capture.BLOCKS_A_SECOND, False
                    clock = clock or DeviceClock(size / self.rate, origin)
                    place, due = clock.place(number, arrived, overflow)
                    origin, position = clock.origin, place * size - unused
                    if time.perf_counter() - due > _STALE_S:
                        yield None
                        continue
                    samples = intake.push(self._chosen(data))
                    if position < 0:
                        samples, position = samples[-position:], 0
                    yield Block(samples, self.rate, position, due, overflow)
                elif kind == "error" and not reported:
                    reported = True
                    yield Lost(content[0])
                else:
                    if kind == "open":
                        self.name, self.rate, self._channels, self.stated_latency = content
                    yield None
            self._capture.kill()
            for _ in range(_TICKS_TO_RETRY):
                time.sleep(0.05)
                yield None
            self._capture, clock = SoundProcess(capture, *self._arguments), None
            self._capture.input.close()

    def _chosen(self, data: bytes) -> Array:
        block = np.ndarray((len(data) // (4 * self._channels), self._channels), _FLOAT32, data)
        if self._channel or self._channels == 1:
            return block[:, (self._channel or 1) - 1]
        return block if self._channels == 2 else block[:, :2]

    def close(self) -> None:
        self._capture.kill()
