"""How a server's clients reach it."""

from typing import Protocol

import zmq

from stream_inv.serving import wire
from stream_inv.serving.ingest import Accept, Ingest
from stream_inv.serving.publisher import Publisher

WAITING_S = 0.1  # the longest that `wait` takes
PRIVATE = "~"  # begins the name of a stream that is published nowhere; none on the wire can


def is_private(name: str) -> bool:
    return name.startswith(PRIVATE)


class Door(Protocol):
    def wait(self) -> None:
        """Until there may be something to read."""

    def read(self, accept: Accept, seconds: float) -> None:
        """Pass on what has come, for about this long at most."""

    def tell(self, client: bytes, kind: str, name: str, body: wire.Body) -> bool:
        """Whether the client is still there."""


class ZeromqDoor:
    def __init__(self, ingest: Ingest, publisher: Publisher) -> None:
        self._ingest, self._publisher, self._poller = ingest, publisher, zmq.Poller()
        self.sockets, self.tell = (ingest.socket, publisher.socket), ingest.tell
        for socket in self.sockets:
            self._poller.register(socket, zmq.POLLIN)

    def readable(self) -> bool:
        return bool(self._poller.poll(0))

    def wait(self) -> None:
        self._poller.poll(round(1000 * WAITING_S))

    def read(self, accept: Accept, seconds: float) -> None:
        self._publisher.greet_subscribers()
        self._ingest.read(accept, seconds)
