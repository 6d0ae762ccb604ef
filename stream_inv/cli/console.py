"""Talking to the person at the terminal."""

import signal
import sys
from threading import Event


def fail(message: str) -> int:
    say(f"stream-inv: {message}")
    return 1


def say(text: str) -> None:
    """One line on standard error. Control characters in file names are shown, not obeyed."""
    print(
        "".join(c if c.isprintable() else repr(c)[1:-1] for c in text), file=sys.stderr, flush=True
    )


def stop_on_signal() -> Event:
    """Set by Ctrl-C or SIGTERM, for commands that finish cleanly when told to stop."""
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop
