"""The ways in which a person or a program at this machine controls `live`."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress


def watch_mute_key(toggle: Callable[[], None]) -> None:
    """Enter in the terminal, or SIGUSR1, which a hotkey can send."""

    def read_keys() -> None:
        with suppress(OSError):
            while os.read(0, 1024):
                toggle()

    if sys.platform != "win32":
        signal.signal(signal.SIGUSR1, lambda *_: toggle())
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)  # or a background job that reads is stopped
    if os.isatty(0):
        threading.Thread(target=read_keys, daemon=True).start()


def watch_parent(stop: threading.Event) -> None:
    """It writes to our standard input when it has had enough, and closes that if it dies."""

    def await_end() -> None:
        os.read(0, 1)
        stop.set()

    threading.Thread(target=await_end, daemon=True).start()
