"""Carries a publisher's streams to the web server: their names, and the watched ones' frames."""

import time
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import zmq

from stream_inv.anatomy import PHONES
from stream_inv.animation.vocabulary import NAMES
from stream_inv.serving import wire
from stream_inv.serving.keys import KeyFile
from stream_inv.serving.sockets import Connection
from stream_inv.serving.subscriber import QUEUE, SILENCE_S
from stream_inv.sinks.protocol import Movement
from stream_inv.web.feed import ThreadFeed
from stream_inv.web.server import WebServer

_OF_ALL = (b"meta.", b"end.", b"reset.")
_OF_WATCHED = ("status", "shapes", "frame")  # a publisher that waits for a subscriber sees the last
_BATCH = 512  # messages
_PHONE_INDEX = {name: index for index, name in enumerate(PHONES)}


@dataclass
class _Run:
    meta: wire.Body
    feed: ThreadFeed
    heard: float = 0.0
    shapes: wire.Body = field(default_factory=dict)  # the newest, which come before their frame
    waiting: list[tuple[wire.Body, wire.Body]] = field(default_factory=list)

    def add(self, frame: wire.Body) -> None:
        if len(frame["position"]) == len(frame["std"]) == len(self.meta["channels"]):
            self.waiting.append(
                (frame, self.shapes if self.shapes.get("seq") == frame["seq"] else {})
            )

    def flush(self) -> None:
        if not self.waiting:
            return
        (frames, shapes), self.waiting = zip(*self.waiting, strict=True), []
        position, std, speech = (
            np.array([frame[key] for frame in frames]) for key in ("position", "std", "speech")
        )
        weights = np.array([[s.get("weights", {}).get(name, 0) for name in NAMES] for s in shapes])
        phones = np.array([_PHONE_INDEX.get(each.get("phone"), -1) for each in shapes])
        times = [frame["time_us"] for frame in frames]
        self.feed.write(Movement(times, position, std, speech, weights, phones=phones))


class Bridge:
    def __init__(self, endpoint: str, key: KeyFile = None) -> None:
        self._connection = Connection(zmq.SUB, maxmsgsize=65_536, rcvhwm=QUEUE, linger=0)
        self._connection.watch()
        self._connection.connect(endpoint.replace("://0.0.0.0:", "://127.0.0.1:"), key)
        self._socket = self._connection.socket
        for prefix in _OF_ALL:
            self._socket.subscribe(prefix)
        self._runs: dict[str, _Run] = {}
        self._ended: dict[str, _Run] = {}  # of watched names: a page may still be showing them
        self._watched: set[str] = set()

    def carry(self, web: WebServer, patience: float = 0.05) -> None:
        """One round: call it again and again. It waits `patience` seconds for a message."""
        self._subscribe(web.watched)
        if not self._socket.poll(round(1000 * patience)) and self._connection.dropped():
            for name in list(self._runs):
                self._end(name, "failed")
        for _ in range(_BATCH):
            if not self._connection.readable():
                break
            with suppress(ValueError):
                kind, name, body = wire.unpack(self._socket.recv())
                wire.check(kind, body)
                self._take(web, kind, name, body)
        since = time.perf_counter() - SILENCE_S
        for name, run in list(self._runs.items()):
            run.flush()
            if run.heard < since:
                self._end(name, "failed")

    def close(self) -> None:
        self._connection.close()

    def _subscribe(self, names: set[str]) -> None:
        for name in names ^ self._watched:
            change = self._socket.subscribe if name in names else self._socket.unsubscribe
            for kind in _OF_WATCHED:
                change(wire.topic(kind, name))
            self._ended.pop(name, None)
        self._watched = names

    def _take(self, web: WebServer, kind: str, name: str, body: wire.Body) -> None:
        run = self._runs.get(name)
        if kind == "meta":
            meta = wire.known_fields("meta", body)
            if run and run.meta != meta:
                self._end(name, "failed")
            if name not in self._runs:
                self._runs[name] = _Run(meta, web.feed(name, meta))
            self._runs[name].heard = time.perf_counter()
        elif kind == "reset" and (run := run or self._ended.get(name)):
            run.flush()
            run.feed.interrupt()
        elif run and kind == "status":
            run.feed.status(wire.known_fields("status", body))
        elif run and body.get("run") == run.meta.get("run"):
            if kind == "shapes":
                run.shapes = body
            elif kind == "frame":
                run.add(body)
            elif kind == "end":
                self._end(name, "ended")

    def _end(self, name: str, reason: str) -> None:
        run = self._runs.pop(name)
        run.flush()
        run.feed.close(reason)
        if name in self._watched:
            self._ended[name] = run
