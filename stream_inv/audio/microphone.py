"""A microphone that outlives its device: it reports the loss, and resumes when it can."""

import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

import msgpack
import numpy as np

from stream_inv.audio import capture
from stream_inv.audio.background import Background
from stream_inv.audio.device_clock import DeviceClock
from stream_inv.audio.pcm import Intake, choose_channel
from stream_inv.audio.sources import Block, Lost
from stream_inv.errors import InputError

_STALE_S = 0.15  # older audio is dropped, so that a stall leaves no lag behind
# A tick is 50 ms in which the capture process says nothing, be it idle, hung or stopped.
_TICKS_TO_OPEN, _TICKS_TO_STALL, _TICKS_TO_RETRY = 200, 10, 10


class _Capture:
    """A running capture process."""

    def __init__(self, *arguments: str) -> None:
        command = [sys.executable, "-P", capture.__file__, *arguments]
        self._process = subprocess.Popen(
            command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        unpacker = msgpack.Unpacker(self._process.stdout)
        self._messages = Background(message for message in unpacker if message)

    def messages(self, patience: int) -> Iterator[list[Any]]:
        """Ends with an error, at the latest when `patience` ticks come in a row."""
        if self._process.stdin:
            self._process.stdin.close()  # only now does it record
        ticks = 0
        for message in self._messages:
            message, ticks = (message, 0) if message else (["tick"], ticks + 1)
            if ticks > patience:
                break
            yield message
            if message[0] == "error":
                return
            if message[0] == "audio":
                patience = _TICKS_TO_STALL
        yield ["error", "the sound system does not answer"]

    def answer(self) -> list[Any]:
        try:
            kind, *content = next(m for m in self.messages(_TICKS_TO_OPEN) if m[0] != "tick")
            if kind == "error":
                raise InputError(content[0])
        except BaseException:
            self.kill()
            raise
        return content

    def kill(self) -> None:
        with self._process:
            self._process.kill()
            self._messages.close()


def list_microphones() -> list[dict[str, Any]]:
    process = _Capture("list")
    (devices,) = process.answer()
    process.kill()
    return devices


class Microphone:
    """`channel` counts from 1; by default the first two are mixed.

    Its process starts while the caller does other things. It records once `wait` is called.
    """

    def __init__(self, name: str | None = None, channel: int | None = None) -> None:
        self._arguments, self._channel = ("record", name or "", str(channel or 0)), channel
        self._capture = _Capture(*self._arguments)

    def wait(self) -> "Microphone":
        self.name, self.rate, self._channels, self.stated_latency = self._capture.answer()
        return self

    def events(self, first_block: int) -> Iterator[Block | Lost | None]:
        size, clock, reported = self.rate // capture.BLOCKS_A_SECOND, None, False
        unused = -first_block % size  # the stream starts this far into the device's first block
        origin, intake = None, Intake(self.rate)
        while True:
            for kind, *content in self._capture.messages(_TICKS_TO_OPEN):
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
                    block = np.frombuffer(data, np.float32).reshape(-1, self._channels)
                    block = block[max(0, -position) :, : self._channel or 2]
                    samples = intake.push(choose_channel(block, self._channel))
                    yield Block(samples, self.rate, max(0, position), due, overflow)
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
            self._capture, clock = _Capture(*self._arguments), None

    def close(self) -> None:
        self._capture.kill()
