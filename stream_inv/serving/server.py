"""Inverts many clients' streams together, and publishes each under its own name."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event

import zmq

from stream_inv.animation.shapes import Blendshapes
from stream_inv.engine.inverter import Inverter, push_together
from stream_inv.serving import wire
from stream_inv.serving.inbox import Inbox
from stream_inv.serving.publisher import Outlet, Publisher
from stream_inv.serving.sockets import Access, Connection

_LARGEST_MESSAGE = 4 * wire.MOST_AUDIO_BYTES  # ZeroMQ drops the connection of one who sends more
_READING_S = 0.002  # the longest that a round reads; ZeroMQ takes from the clients in turn
_GATHERING_S = 0.002  # with many streams, rounds are this far apart, so that batches are large
_PROMPT_S = 0.1  # a stream with no more than this waiting is served in every round
_BULK_STREAMS, _BULK_S = 3, 0.16  # the others take turns, so many a round with so much each
_NOWAIT = int(zmq.NOBLOCK)


@dataclass(slots=True)
class _Stream:
    name: str
    owner: bytes
    heard: float = 0.0
    inbox: Inbox = field(default_factory=Inbox)
    running: tuple[Inverter, Outlet] | None = None
    unreported: float = 0.0  # seconds inverted since the client last heard of its backlog


class Server:
    def __init__(
        self,
        publisher: Publisher,
        ingest: str,
        access: Access,
        make_inverter: Callable[[int], Inverter],
        shapes: Blendshapes,
        *,
        most_streams: int,
        idle_s: float,
    ) -> None:
        self._publisher, self._make_inverter, self._shapes = publisher, make_inverter, shapes
        self._most_streams, self._idle_s = most_streams, idle_s
        self._connection = Connection(
            zmq.ROUTER, batched=True, maxmsgsize=_LARGEST_MESSAGE, rcvhwm=256
        )
        self.endpoint = self._connection.bind(ingest, access)
        self._streams: dict[str, _Stream] = {}
        self._waiting: dict[str, _Stream] = {}  # those with work, the longest unserved first

    def run(self, stop: Event) -> None:
        poller, next_sweep = zmq.Poller(), 0.0
        for socket in (self._connection.socket, self._publisher.socket):
            poller.register(socket, zmq.POLLIN)
        try:
            while not stop.is_set():
                if not self._waiting:
                    poller.poll(100)
                started = time.monotonic()
                self._publisher.attend()
                self._read(started)
                self._advance()
                if started >= next_sweep:
                    self._expire(started)
                    next_sweep = started + 0.5
                if len(self._streams) > 16 and not self._waiting:
                    time.sleep(max(0, started + _GATHERING_S - time.monotonic()))
        finally:
            self._connection.close()

    def _read(self, now: float) -> None:
        socket = self._connection.socket
        while time.monotonic() < now + _READING_S:
            try:
                client = socket.recv(_NOWAIT)
            except zmq.Again:
                return
            part, name = socket.recv(copy=False), "-"
            try:
                if part.more:
                    while socket.recv(copy=False).more:
                        pass
                    raise ValueError("a message must have one part")
                kind, name, body = wire.unpack(part.bytes)
                self._accept(client, kind, name, body, now)
            except ValueError as refusal:
                self._tell(client, "refused", name, {"reason": str(refusal)[:200]})

    def _accept(self, client: bytes, kind: str, name: str, body: wire.Body, now: float) -> None:
        stream = self._streams.get(name)
        if kind not in ("audio", "end", "reset"):
            raise ValueError("a message must be audio, end or reset")
        if stream and stream.owner != client:
            raise ValueError("another client is using this name")
        if not stream:
            if kind != "audio":
                return self._tell(client, "ended", name, {})
            if len(self._streams) >= self._most_streams:
                raise ValueError(f"the server is full: it takes {self._most_streams} streams")
            stream = _Stream(name, client)
        stream.heard = now
        try:
            if kind == "audio":
                stream.inbox.add(body)
            else:
                if kind == "reset":
                    stream.inbox.discard()
                stream.inbox.end()
        finally:  # refused audio can leave a gap to be marked
            if stream.inbox.runs:
                self._streams[name] = self._waiting[name] = stream

    def _advance(self) -> None:
        chosen, chunks, bulk = [], [], _BULK_STREAMS
        for stream in list(self._waiting.values()):
            run = stream.inbox.runs[0]
            if run.seconds > _PROMPT_S:
                if not bulk:
                    continue
                bulk -= 1
            del self._waiting[stream.name]
            if not stream.running:
                inverter = self._make_inverter(run.rate)
                stream.running = inverter, self._publisher.open(stream.name, inverter, self._shapes)
            chosen.append((stream, *stream.running))
            chunks.append(run.take(_BULK_S))
            stream.unreported += len(chunks[-1]) / run.rate
        results = push_together([inverter for _, inverter, _ in chosen], chunks)
        for (stream, inverter, outlet), frames in zip(chosen, results, strict=True):
            outlet.publish(frames)
            self._after_audio(stream, inverter, outlet)

    def _after_audio(self, stream: _Stream, inverter: Inverter, outlet: Outlet) -> None:
        runs = stream.inbox.runs
        if stream.unreported >= 1:
            self._tell(stream.owner, "taken", stream.name, {"seconds": stream.unreported})
            stream.unreported = 0
        if not runs[0].data:
            run = runs.popleft()
            if run.lost:
                outlet.publish(inverter.skip(run.lost))
            if run.ends:
                outlet.publish(inverter.flush())
                outlet.end()
                stream.running, stream.unreported = None, 0
                self._tell(stream.owner, "ended", stream.name, {})
                if not runs:
                    del self._streams[stream.name]
        if runs:
            self._waiting[stream.name] = stream

    def _expire(self, now: float) -> None:
        for name, stream in self._streams.items():
            if now - stream.heard > self._idle_s and name not in self._waiting:
                stream.inbox.end()
                self._waiting[name] = stream

    def _tell(self, client: bytes, kind: str, name: str, body: wire.Body) -> None:
        """A ROUTER drops what a stalled client has no room for, so this never waits."""
        self._connection.socket.send_multipart([client, wire.pack(kind, name, body)])
