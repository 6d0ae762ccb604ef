"""Talking to the person at the terminal."""

import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event
from typing import Any

from stream_inv.sinks.pipe import PipeWriter, unbuffered

# Ctrl-C, a request to end, a terminal that closes, and on Windows Ctrl-Break or a closed console.
_SIGNALS = [
    getattr(signal, f"SIG{n}") for n in "INT TERM HUP BREAK".split() if hasattr(signal, f"SIG{n}")
]


def fail(message: str) -> int:
    say(f"stream-inv: {message}")
    return 1


def say(text: str) -> None:
    """One line on standard error, if that is still there."""
    with suppress(OSError):
        unbuffered(sys.stderr).write(_encode(f"{printable(text)}\n"))


def handle_signals(handler: Callable[[int, Any], None]) -> dict[int, Any]:
    """Returns the earlier handlers. Under nohup, a closed terminal is still ignored."""
    nohup = [n for n in _SIGNALS if n.name == "SIGHUP" and signal.getsignal(n) == signal.SIG_IGN]
    return {number: signal.signal(number, handler) for number in _SIGNALS if number not in nohup}


class Console:
    """For a command that runs until it is stopped. A signal sets `stop`, and no line ever waits."""

    def __init__(self) -> None:
        self.stop = Event()
        self._writer = PipeWriter(lambda: unbuffered(sys.stderr), self.stop)
        self._terminal, self._status, self._shown = sys.stderr.isatty(), "", 0

    def __enter__(self) -> Console:
        self._handlers = handle_signals(lambda *_: self.stop.set())
        return self

    def __exit__(self, *_: object) -> None:
        if self._status:
            self.say(self._status)
        self._writer.drain(patient=False)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def say(self, text: str) -> None:
        self._draw("")
        self._writer.send(_encode(f"{printable(text)}\n"))

    def status(self, text: str) -> None:
        """Redrawn in place on a terminal. Elsewhere only its last state is written."""
        self._status = text
        if self._terminal and not self._writer.busy:
            self._draw(text)

    def pause(self, seconds: float) -> bool:
        """Whether it was stopped. In `stop.wait`, the signal's handler could deadlock."""
        deadline = time.perf_counter() + seconds
        while not self.stop.is_set() and (left := deadline - time.perf_counter()) > 0:
            time.sleep(min(left, 0.05))
        return self.stop.is_set()

    def _draw(self, text: str) -> None:
        if text or self._shown:
            self._writer.send(_encode(f"\r{text.ljust(self._shown)}\r"))
            self._shown = len(text)


def printable(text: str) -> str:
    """Control characters in file names are shown, not obeyed."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _encode(text: str) -> bytes:
    return text.encode(sys.stderr.encoding, "backslashreplace")
