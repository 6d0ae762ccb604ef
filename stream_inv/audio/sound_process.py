"""A child process that owns PortAudio, so that it can be killed when that hangs."""

import os
import select
import subprocess
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import IO, Any, cast

import msgpack

from stream_inv.audio.background import Background
from stream_inv.errors import InputError

# A tick is 50 ms in which the process says nothing, be it idle, hung or stopped.
_TICKS_TO_OPEN, _TICKS_TO_STALL = 200, 10
_READ = 1 << 16


class SoundProcess:
    """Runs a module's file, which writes msgpack lists."""

    def __init__(self, script: ModuleType, *arguments: str) -> None:
        command = [sys.executable, "-P", str(script.__file__), *arguments]
        self._process = subprocess.Popen(
            command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self.input, output = cast(IO[bytes], self._process.stdin), self._process.stdout
        self._unpacker = msgpack.Unpacker()
        self._pieces = _arrivals(cast(IO[bytes], output))

    def messages(self) -> Iterator[list[Any]]:
        """Ends with an error, at the latest after so many ticks in a row."""
        ticks, patience, pieces = 0, _TICKS_TO_OPEN, iter(self._pieces)
        while ticks <= patience:
            for message in filter(None, self._unpacker):
                yield message
                if message[0] == "error":
                    return
                ticks, patience = 0, _TICKS_TO_STALL if message[0] == "audio" else patience
            if piece := next(pieces, b""):
                self._unpacker.feed(piece)
            elif piece is None:
                ticks += 1
                yield ["tick"]
            else:
                break
        yield ["error", "the sound system does not answer"]

    def answer(self) -> list[Any]:
        try:
            kind, *content = next(message for message in self.messages() if message[0] != "tick")
            if kind == "error":
                raise InputError(content[0])
        except BaseException:
            self.kill()
            raise
        return content

    def kill(self) -> None:
        with self._process:
            self._process.kill()
            self._pieces.close()


def _arrivals(pipe: IO[bytes]) -> Any:
    """Its bytes as they come, and None for each tick. A thread would double the wake-ups."""
    if os.name == "nt":  # which cannot poll a pipe
        return Background(piece for piece in iter(lambda: pipe.read(_READ), b""))
    return _polled(pipe.fileno())


def _polled(descriptor: int) -> Iterator[bytes | None]:
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    while True:
        yield os.read(descriptor, _READ) if poller.poll(50) else None
