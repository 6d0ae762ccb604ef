"""The socket that any number of streams publish on. It never waits for a subscriber."""

import time
from collections.abc import Sequence
from functools import partial
from threading import Event
from typing import Protocol

import zmq

from stream_inv.serving.sockets import Access, Connection

_QUEUE = 50_000  # messages kept for a subscriber that has stalled; it misses any more
_LINGER_MS = 5_000  # the time that it has to take them at the end, unless the user is waiting
_MOST_SUBSCRIPTIONS = 64  # handled in one call, so that a flood of them cannot hold up the audio
_SUBSCRIBE, _UNSUBSCRIBE = b"\1", b"\0"


class Stream(Protocol):
    meta: bytes  # the whole message

    @property
    def topics(self) -> Sequence[bytes]: ...

    def subscriptions_changed(self) -> None: ...


class Publisher:
    def __init__(
        self, endpoint: str, access: Access, stop: Event | None = None, *, batched: bool = False
    ) -> None:
        self._connection = Connection(
            zmq.XPUB, batched=batched, sndhwm=_QUEUE, xpub_verbose=1, maxmsgsize=1024
        )
        self.endpoint = self._connection.bind(endpoint, access)
        self.socket, self._stop = self._connection.socket, stop
        self.send = partial(zmq.backend.Socket.send, self.socket)  # a third of the wrapper's time
        self._streams: set[Stream] = set()
        self._prefixes: set[bytes] = set()
        self._next_meta = 0.0

    def __enter__(self) -> Publisher:
        return self

    def __exit__(self, *_: object) -> None:
        if not (self._stop and self._stop.is_set()):
            self.socket.linger = _LINGER_MS
        self._connection.close()

    def add(self, stream: Stream) -> None:
        self._streams.add(stream)
        stream.subscriptions_changed()
        self.send(stream.meta)

    def remove(self, stream: Stream) -> None:
        self._streams.discard(stream)

    def wanted(self, topic: bytes) -> bool:
        return any(topic[:length] in self._prefixes for length in range(len(topic) + 1))

    def greet_subscribers(self) -> None:
        """Send the metadata to new ones, and to all once a second. Call it often."""
        changes: list[bytes] = []
        while len(changes) < _MOST_SUBSCRIPTIONS and self._connection.readable():
            changes.append(self.socket.recv())
        if changes:
            self._apply(changes)
        if (now := time.perf_counter()) >= self._next_meta:
            self._next_meta = now + 1
            for stream in self._streams:
                self.send(stream.meta)

    def _apply(self, changes: list[bytes]) -> None:
        for change in changes:
            if change[:1] == _SUBSCRIBE:
                self._prefixes.add(change[1:])
            elif change[:1] == _UNSUBSCRIBE:
                self._prefixes.discard(change[1:])
        added = tuple({change[1:] for change in changes if change[:1] == _SUBSCRIBE})
        touched = tuple({change[1:] for change in changes})
        for stream in self._streams:
            if any(topic.startswith(touched) for topic in stream.topics):
                stream.subscriptions_changed()
                if any(topic.startswith(added) for topic in stream.topics):
                    self.send(stream.meta)
