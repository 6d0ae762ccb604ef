"""Inverts many clients' streams together, each into sinks of its own."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event
from typing import NamedTuple

from stream_inv.arrays import Array
from stream_inv.audio.pcm import to_mono
from stream_inv.engine.inverter import Inverter, push_jointly
from stream_inv.serving import wire
from stream_inv.serving.door import Door
from stream_inv.serving.inbox import Inbox, Segment
from stream_inv.sinks.fanout import Fanout, write_together

# Each round bounds every kind of work, so that no client can make it long.
_READING_S = 0.002
_OPENING_S = 0.001  # for making new streams' inverters
_CLIENT_S = 0.3  # of one client's audio, however many streams it has
_CHUNK_COST_S = 0.01  # a chunk is as much work as this much more audio
_PROMPT_S = 0.1  # a stream with no more than this waiting is served in every round
_BULK_STREAMS, _BULK_S = 3, 0.16  # the others take turns, so many a round with so much each
_GATHERING_S = 0.002  # with many streams, rounds are this far apart, so that batches are large
_REPLIES = 2  # progress reports a round: streams that began together want theirs at once
_QUIET_S = 2  # a client that has sent nothing for this long may have gone
_SWEEP_S, _PROBES = 0.05, 16  # so often, so many of those are checked
_LOOKAHEADS_MS = range(0, 251, 50)  # few, since only streams with the same one share a batch


class Limits(NamedTuple):
    streams: int = 512
    idle_s: float = 30


class Opening(NamedTuple):
    """A run's first message."""

    client: bytes
    body: wire.Body


@dataclass(slots=True)
class _Stream:
    name: str
    heard: float = 0.0
    probed: float = 0.0
    inbox: Inbox = field(default_factory=Inbox)
    openings: deque[Opening] = field(default_factory=deque)  # of the runs that are still to begin
    run: tuple[Inverter, Fanout] | None = None
    reset_after: Segment | None = None
    unreported: float = 0.0  # seconds inverted since the client last heard of its backlog


class Server:
    """`on_reset` gets the name of each stream that is reset, once its last frame is written."""

    def __init__(
        self,
        door: Door,
        make_inverter: Callable[..., Inverter],
        open_sinks: Callable[[str, Inverter, Opening], Fanout],
        limits: Limits,
        on_reset: Callable[[str], None] = lambda name: None,
    ) -> None:
        self._door, self._make_inverter, self._open_sinks = door, make_inverter, open_sinks
        (self._most_streams, self._idle_s), self._on_reset = limits, on_reset
        self._own_lag_ms = make_inverter().lag_ms
        self._streams: dict[str, _Stream] = {}
        self._waiting: dict[str, _Stream] = {}  # those with work, the longest unserved first
        self._rests: dict[bytes, float] = {}  # when each client may next open a stream
        self._now = 0.0  # when this round began

    def run(self, stop: Event) -> None:
        next_sweep = 0.0
        try:
            while not stop.is_set():
                if not self._waiting:
                    self._door.wait()
                self._now = time.perf_counter()
                self._door.read(self._accept, _READING_S)
                self._advance()
                if self._now >= next_sweep:
                    self._end_abandoned_streams()
                    next_sweep = self._now + _SWEEP_S
                if len(self._streams) > 16 and not self._waiting:
                    time.sleep(max(0, self._now + _GATHERING_S - time.perf_counter()))
        finally:
            for stream in self._streams.values():
                self._finish(stream)

    def _accept(self, client: bytes, kind: str, name: str, body: wire.Body) -> None:
        if kind not in ("audio", "end", "reset"):
            raise ValueError("a message must be audio, end or reset")
        if not (stream := self._streams.get(name)):
            if kind == "reset":
                self._on_reset(name)
            if kind != "audio":
                self._door.tell(client, "ended", name, {})
                return
            if len(self._streams) >= self._most_streams:
                raise ValueError(f"the server is full: it takes {self._most_streams} streams")
            stream = _Stream(name)
        inbox = stream.inbox
        if inbox.client != client and inbox.client is not None:
            if self._owner_is_there(stream):
                raise ValueError("another client is using this name")
            inbox.discard()
            inbox.end()
        stream.heard, begins = self._now, inbox.client is None
        if kind == "reset":
            self._reset(stream, client, body)
        try:
            if kind == "audio":
                if begins:
                    _check_lookahead(body)
                inbox.add(body, client)
            elif not begins:
                inbox.end()
            elif inbox.segments[-1].client != client:  # else its `ended` is on the way
                self._door.tell(client, "ended", name, {})
        finally:  # refused audio can leave a gap to be marked
            if begins and inbox.client is not None:
                stream.openings.append(Opening(client, body))
            if inbox.segments:
                self._streams[name] = self._waiting[name] = stream
                if kind == "reset":
                    stream.reset_after = inbox.segments[-1]

    def _reset(self, stream: _Stream, client: bytes, body: wire.Body) -> None:
        stream.inbox.discard()
        if body.get("all"):  # of the runs that have ended, too
            for segment in stream.inbox.segments:
                if segment.client == client:
                    segment.data.clear()

    def _advance(self) -> None:
        if not (chosen := self._choose()):
            return
        _, _, inverters, fanouts, chunks = zip(*chosen, strict=True)
        for _, _, inverter, sinks, chunk in chosen:
            for hear in sinks.listeners:
                hear(to_mono(chunk), inverter.sample_rate, inverter.samples_taken)
        write_together(fanouts, push_jointly(inverters, chunks))
        reports = _REPLIES
        for stream, segment, inverter, sinks, _ in chosen:
            if stream.unreported >= (1 if reports > 0 else 2):
                reports -= 1
                self._report(stream, segment.client)
            if not segment.data:
                stream.inbox.segments.popleft()
                if segment.lost:
                    sinks.write(inverter.skip(segment.lost))
                if segment.ends:
                    self._end(stream, segment)
            if stream.inbox.segments:
                self._waiting[stream.name] = stream

    def _choose(self) -> list[tuple[_Stream, Segment, Inverter, Fanout, Array]]:
        """Takes this round's audio from the streams that are waiting."""
        chosen, waiting, self._waiting = [], self._waiting, {}
        bulk, opening, served = _BULK_STREAMS, _OPENING_S, dict[bytes, float]()
        for name, stream in waiting.items():
            segment, run = stream.inbox.segments[0], stream.run
            seconds, used = len(segment.data) / segment.byte_rate, served.get(segment.client, 0)
            closed = not run and (opening <= 0 or self._now < self._rests.get(segment.client, 0))
            if closed or used >= _CLIENT_S or seconds > _PROMPT_S and not bulk:
                self._waiting[name] = stream
                continue
            if not run or segment.ends or segment.lost:  # each starts the engine anew
                used = _CLIENT_S
            if not run:
                began = time.perf_counter()
                run = stream.run = self._open(stream, segment)
                opening -= time.perf_counter() - began
            if seconds > _PROMPT_S:
                bulk, chunk = bulk - 1, segment.take(_BULK_S)
                seconds = len(chunk) / segment.rate
            else:
                chunk = segment.take()
            served[segment.client] = used + seconds + _CHUNK_COST_S
            stream.unreported += seconds
            chosen.append((stream, segment, run[0], run[1], chunk))
        return chosen

    def _open(self, stream: _Stream, first: Segment) -> tuple[Inverter, Fanout]:
        """An unusual rate's filter takes some ms to make. Its client then waits to open another."""
        began, opening = time.perf_counter(), stream.openings.popleft()
        lag_ms = max(ms for ms in _LOOKAHEADS_MS if ms <= opening.body.get("lookahead_ms", 0))
        longer = {"lag_ms": lag_ms} if lag_ms > max(self._own_lag_ms, 0) else {}
        inverter = self._make_inverter(first.rate, **longer)
        if (spent := time.perf_counter() - began) > _OPENING_S:
            self._rests = {client: end for client, end in self._rests.items() if end > began}
            self._rests[first.client] = began + min(10 * spent, _PROMPT_S)
        return inverter, self._open_sinks(stream.name, inverter, opening)

    def _end(self, stream: _Stream, last: Segment) -> None:
        self._finish(stream)
        if last is stream.reset_after:
            self._on_reset(stream.name)
        self._door.tell(last.client, "ended", stream.name, {})
        if not stream.inbox.segments:
            del self._streams[stream.name]

    def _finish(self, stream: _Stream) -> None:
        if stream.run:
            (inverter, sinks), stream.run, stream.unreported = stream.run, None, 0
            sinks.write(inverter.flush())
            sinks.close()

    def _end_abandoned_streams(self) -> None:
        probes, since = _PROBES, self._now - min(_QUIET_S, self._idle_s)
        for stream in [each for each in self._streams.values() if each.heard < since]:
            if (name := stream.name) in self._waiting:
                continue
            abandoned = self._now - stream.heard > self._idle_s
            if not abandoned and probes and self._now - stream.probed > _QUIET_S:
                probes, stream.probed = probes - 1, self._now
                abandoned = not self._owner_is_there(stream)
            if abandoned:
                stream.inbox.end()
                self._waiting[name] = stream

    def _owner_is_there(self, stream: _Stream) -> bool:
        """ZeroMQ tells only when it is asked to deliver something."""
        return self._door.tell(stream.inbox.client or b"", "taken", stream.name, {"seconds": 0.0})

    def _report(self, stream: _Stream, client: bytes) -> None:
        self._door.tell(client, "taken", stream.name, {"seconds": stream.unreported})
        stream.unreported = 0


def _check_lookahead(body: wire.Body) -> None:
    asked = body.get("lookahead_ms", 0)
    if not (isinstance(asked, int | float) and 0 <= asked <= _LOOKAHEADS_MS[-1]):
        raise ValueError(f"lookahead_ms must be a number from 0 to {_LOOKAHEADS_MS[-1]}")
