"""The socket on which a server hears its clients, and answers them."""

import time
from collections.abc import Callable

import zmq

from stream_inv.serving import wire
from stream_inv.serving.sockets import Access, Connection

LARGEST_MESSAGE = 4 * wire.MOST_AUDIO_BYTES  # ZeroMQ drops the connection of one who sends more
MOST_IN_A_ROW = 32  # ZeroMQ takes from the clients in turn, so by then no other has any waiting
_NOWAIT, _MORE = int(zmq.NOBLOCK), int(zmq.SNDMORE)

Accept = Callable[[bytes, str, str, wire.Body], None]  # the client, and the kind, name and body


def weight_of(message: bytes) -> int:
    """How many it counts as, against `MOST_IN_A_ROW`."""
    return 1 + len(message) // 16_384


class Ingest:
    def __init__(self, endpoint: str, access: Access) -> None:
        self._connection = Connection(
            zmq.ROUTER, batched=True, maxmsgsize=LARGEST_MESSAGE, rcvhwm=64, router_mandatory=1
        )
        self.endpoint = self._connection.bind(endpoint, access)
        self.socket = self._connection.socket

    def read(self, accept: Accept, seconds: float) -> None:
        """Pass on what has come, for at most this long. A ValueError goes back as a refusal."""
        receive, deadline = self.socket.recv, time.perf_counter() + seconds
        previous, in_a_row = b"", 0
        while in_a_row < MOST_IN_A_ROW and time.perf_counter() < deadline:
            try:
                client = receive(_NOWAIT)
            except zmq.Again:
                return
            part, name = receive(0, False), "-"
            weight = weight_of(message := part.bytes)
            previous, in_a_row = client, weight + (in_a_row if client == previous else 0)
            try:
                if part.more:
                    while receive(0, False).more:
                        pass
                    raise ValueError("a message must have one part")
                kind, name, body = wire.unpack(message)
                accept(client, kind, name, body)
            except ValueError as refusal:
                self.tell(client, "refused", name, {"reason": str(refusal)[:200]})

    def tell(self, client: bytes, kind: str, name: str, body: wire.Body) -> bool:
        """Whether the client is still there. One that has stalled misses the message."""
        try:
            self.socket.send(client, _NOWAIT | _MORE)
            self.socket.send(wire.pack(kind, name, body), _NOWAIT)
        except zmq.ZMQError as error:
            return error.errno != zmq.EHOSTUNREACH
        return True

    def close(self) -> None:
        self._connection.close()
