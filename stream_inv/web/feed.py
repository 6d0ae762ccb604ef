"""The streams that can be watched, and the sockets that watch them."""

import time
from asyncio import AbstractEventLoop
from collections.abc import Callable
from contextlib import suppress

from picows import WSTransport

from stream_inv.arrays import Array
from stream_inv.serving.wire import Body
from stream_inv.sinks.protocol import Movement
from stream_inv.sinks.zeromq import describe as describe
from stream_inv.web import encoding
from stream_inv.web.peer import Peer

Mute = Callable[[bool], None]
_PAGE_LEAD_S = 0.05  # a page begins to show frames within this time of their being sent
_MOST_BEHIND, _BURST_BYTES = 4, 96 << 20  # so many watchers may have so much of a burst unread
_LISTING_S = 0.05  # changes to the list of streams are gathered for this long


class Watcher(Peer):
    def __init__(
        self, ready: Callable[[Peer], None], hub: Hub, name: str, asked: encoding.Fields
    ) -> None:
        super().__init__(ready)
        self._hub, self.name = hub, name
        self.fields = tuple(field for field in asked if field != encoding.SOUND)
        self.listens = encoding.SOUND in asked

    def on_ws_connected(self, transport: WSTransport) -> None:
        super().on_ws_connected(transport)
        self._hub.add(self)

    def send(self, message: str | bytes) -> None:
        super().send(message)
        if self in self._hub.behind and self.connected:
            if self._transport.underlying_transport.get_write_buffer_size() > _BURST_BYTES:
                self.drop()

    def pause_writing(self) -> None:
        """A burst is inverted far faster than a page can read it."""
        self._hub.behind.add(self)
        if len(self._hub.behind) > _MOST_BEHIND:
            self.drop()

    def resume_writing(self) -> None:
        self._hub.behind.discard(self)

    def obey(self, kind: object, body: Body) -> None:
        feed, muted = self._hub.feeds.get(self.name), body.get("muted")
        if kind != "mute" or not isinstance(muted, bool):
            raise ValueError("a socket that watches can only send mute, with muted true or false")
        if not (feed and feed.mute):
            raise ValueError("this stream cannot be muted from here")
        self._hub.loop.call_soon(feed.mute, muted)

    def take_audio(self, pcm: bytes) -> None:
        raise ValueError("a socket that watches cannot send audio")

    def leave(self) -> None:
        self._hub.remove(self)


class Hub:
    """Joins each name's newest run to its watchers. It belongs to the loop's thread."""

    def __init__(self, loop: AbstractEventLoop) -> None:
        self.loop, self._listing_due = loop, False
        self.feeds: dict[str, Feed] = {}
        self.watchers: dict[str, list[Watcher]] = {}  # only of names that have some
        self.behind: set[Watcher] = set()

    def add(self, watcher: Watcher) -> None:
        self.watchers.setdefault(watcher.name, []).append(watcher)
        watcher.send(self._listing())
        if feed := self.feeds.get(watcher.name):
            feed.greet(watcher)

    def remove(self, watcher: Watcher) -> None:
        self.behind.discard(watcher)
        self.watchers[watcher.name].remove(watcher)
        if not self.watchers[watcher.name]:
            del self.watchers[watcher.name]

    def interrupt(self, name: str) -> None:
        for watcher in self.watchers.get(name, ()):
            watcher.send(encoding.text("reset"))

    def list_soon(self) -> None:
        if self.watchers and not self._listing_due:
            self._listing_due = True
            self.loop.call_later(_LISTING_S, self._send_listing)

    def _send_listing(self) -> None:
        self._listing_due, listing = False, self._listing()
        for watchers in self.watchers.values():
            for watcher in watchers:
                watcher.send(listing)

    def _listing(self) -> str:
        return encoding.text("streams", names=sorted(self.feeds))


class Feed:
    """The sink of one run, which takes its frames to whoever watches its name."""

    def __init__(self, hub: Hub, name: str, meta: Body, mute: Mute | None = None) -> None:
        self._hub, self._name, self.mute = hub, name, mute
        self._meta = meta | {"can_mute": bool(mute), "frame_rate": meta.get("frame_rate") or 100}
        self.hop_us = round(1e6 / self._meta["frame_rate"])

    @property
    def needs_shapes(self) -> bool:
        return self._name in self._hub.watchers

    def open(self) -> Feed:
        if earlier := self._hub.feeds.get(self._name):
            earlier.close("failed")
        self._hub.feeds[self._name] = self
        self._hub.list_soon()
        for watcher in self.watchers():
            self.greet(watcher)
        return self

    def greet(self, watcher: Watcher) -> None:
        watcher.send(encoding.start(self._meta, watcher.fields))

    def watchers(self) -> list[Watcher]:
        current = self._hub.feeds.get(self._name) is self
        return self._hub.watchers.get(self._name, []) if current else []

    def write(self, movement: Movement) -> None:
        if movement.weights is None:  # nobody was watching when it was made
            return
        encoded: dict[encoding.Fields, list[bytes]] = {}
        for watcher in self.watchers():
            if (fields := watcher.fields) not in encoded:
                encoded[fields] = list(encoding.frames(movement, fields, self.hop_us))
            for message in encoded[fields]:
                watcher.send(message)

    def tell(self, message: str | bytes) -> None:
        """Bytes are sound, which goes only to those who asked for it."""
        for watcher in self.watchers():
            if watcher.listens or isinstance(message, str):
                watcher.send(message)

    def close(self, reason: str = "ended") -> None:
        self.tell(encoding.text("end", reason=reason))
        if self._hub.feeds.get(self._name) is self:
            del self._hub.feeds[self._name]
            self._hub.list_soon()


class ThreadFeed:
    """A `Feed` for any other thread. While nobody watches, it does not wake the loop."""

    def __init__(self, hub: Hub, name: str, meta: Body, mute: Mute | None) -> None:
        self._hub, self._name, self._feed = hub, name, Feed(hub, name, meta, mute)
        self._shown_by = 0.0  # when a page will have shown all that it has been sent
        self._post(self._feed.open)

    @property
    def backlog(self) -> float:
        return max(self._shown_by - time.perf_counter(), 0) if self.needs_shapes else 0

    @property
    def needs_shapes(self) -> bool:
        return self._feed.needs_shapes

    followed = needs_shapes

    def write(self, movement: Movement) -> None:
        if self.needs_shapes:
            seconds = len(movement.time_us) * self._feed.hop_us / 1e6
            self._shown_by = max(self._shown_by, time.perf_counter() + _PAGE_LEAD_S) + seconds
            self._post(self._feed.write, movement)

    def hear(self, samples: Array, rate: int, position: int) -> None:
        if any(watcher.listens for watcher in self._hub.watchers.get(self._name, ())):
            self._post(self._feed.tell, encoding.sound(samples, rate, position))

    def status(self, body: Body) -> None:
        if self.needs_shapes:
            self._post(self._feed.tell, encoding.text("status", **body))

    def interrupt(self) -> None:
        self._shown_by = 0
        self._post(self._hub.interrupt, self._name)

    def close(self, reason: str = "ended") -> None:
        """`reason` is "failed" if whatever was behind the run has vanished."""
        self._post(self._feed.close, reason)

    def _post(self, call: Callable[..., object], *arguments: object) -> None:
        with suppress(RuntimeError):  # the server has closed
            self._hub.loop.call_soon_threadsafe(call, *arguments)
