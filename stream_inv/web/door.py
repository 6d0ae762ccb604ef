"""The WebSockets as a server's door. The event loop turns inside the server's own rounds.

One thread thus reads, inverts and replies, with no queue or lock between the three.
"""

import asyncio
import selectors
import time
from typing import Any

import zmq

from stream_inv.serving.door import WAITING_S, ZeromqDoor
from stream_inv.serving.ingest import Accept
from stream_inv.serving.wire import Body
from stream_inv.web import encoding
from stream_inv.web.peer import Peer
from stream_inv.web.sender import Sender


class _Selector(selectors.DefaultSelector):
    def register(self, *arguments: Any, **named: Any) -> selectors.SelectorKey:
        if isinstance(self, selectors.SelectSelector) and len(self.get_map()) >= 500:
            raise OSError("too many connections")  # on Windows, one past 512 would end the loop
        return super().register(*arguments, **named)


class WebDoor:
    def __init__(self) -> None:
        self.loop = asyncio.SelectorEventLoop(_Selector())
        self.peers: set[Peer] = set()
        self.senders: dict[bytes, Sender] = {}
        self._ready: dict[Peer, None] = {}  # those with messages, the longest unserved first
        self._beside: ZeromqDoor | None = None
        self._polled = False

    def add(self, other: ZeromqDoor) -> None:
        """Its clients then come through this door too."""
        self._beside = other
        for socket in other.sockets:
            self.loop.add_reader(socket.get(zmq.FD), self.loop.stop)  # type: ignore[arg-type]

    def notice(self, peer: Peer) -> None:
        self._ready[peer] = None
        if peer not in self.peers:
            self.peers.add(peer)
            if isinstance(peer, Sender):
                self.senders[peer.client] = peer
        self.loop.stop()

    def accept(self, client: bytes, kind: str, name: str, body: Body) -> None:
        self._accept(client, kind, name, body)

    def wait(self) -> None:
        # ZeroMQ's descriptors signal only a change, so what came earlier must be asked about.
        if not (self._ready or self._beside and self._beside.readable()):
            timer = self.loop.call_later(WAITING_S, self.loop.stop)
            self.loop.run_forever()
            timer.cancel()
            self._polled = True

    def read(self, accept: Accept, seconds: float) -> None:
        if self._beside:
            self._beside.read(accept, seconds)
        if not self._polled:
            self.poll()
        self._accept, self._polled, deadline = accept, False, time.perf_counter() + seconds
        for peer in list(self._ready):
            del self._ready[peer]
            if peer.take_turn():
                self._ready[peer] = None
            elif peer.gone:
                self.peers.discard(peer)
                if isinstance(peer, Sender):
                    del self.senders[peer.client]
            if time.perf_counter() > deadline:
                break

    def tell(self, client: bytes, kind: str, name: str, body: Body) -> bool:
        if not (sender := self.senders.get(client)):
            return bool(self._beside and self._beside.tell(client, kind, name, body))
        if kind == "taken" and body["seconds"]:  # a run's end is told by its sink
            sender.send(encoding.text(kind, **body))
        return sender.connected

    def poll(self) -> None:
        """One turn of the loop, with no waiting."""
        self.loop.stop()
        self.loop.run_forever()
