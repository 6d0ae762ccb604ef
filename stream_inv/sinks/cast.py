"""The avatars of a server's streams."""

import time
from collections.abc import Callable, Sequence
from weakref import WeakValueDictionary

from stream_inv.sinks.avatar import Avatar


class Cast:
    """Each outlives its stream's run, since it may still be speaking when the next one begins."""

    def __init__(self, make_avatars: Callable[[str], Sequence[Avatar]]) -> None:
        self._make_avatars = make_avatars
        self._speaking = WeakValueDictionary[str, Avatar]()  # held by a run, or by its own thread

    def __enter__(self) -> Cast:
        return self

    def __exit__(self, *_: object) -> None:
        for avatar in self._speaking.values():
            avatar.interrupt()

    def sinks(self, stream: str) -> Sequence[Avatar]:
        """None or one, for a new run."""
        if avatar := self._speaking.get(stream):
            return [avatar]
        avatars = self._make_avatars(stream)
        self._speaking.update((stream, avatar) for avatar in avatars)
        return avatars

    def interrupt(self, stream: str) -> None:
        if avatar := self._speaking.get(stream):
            avatar.interrupt()


class Turns:
    """One face for several streams: whichever moves it keeps it until its updates stop."""

    def __init__(self, send: Callable[[bytes], None], rate: int) -> None:
        self._send, self._holder, self._until = send, "", 0.0
        self._patience = 0.12 + 1 / rate  # longer than an avatar waits for a late frame

    def send(self, stream: str, datagram: bytes) -> None:
        if (now := time.perf_counter()) > self._until or stream == self._holder:
            self._holder, self._until = stream, now + self._patience
            self._send(datagram)
