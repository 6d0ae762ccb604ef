"""The web server: a few files, and the WebSocket at /socket."""

import hmac
import logging
import secrets
import socket
import threading
import time
from collections.abc import Callable, Mapping
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from urllib.parse import parse_qsl

import picows
from picows import WSCloseCode, WSUpgradeRequest, WSUpgradeResponse, WSUpgradeResponseWithListener

from stream_inv.animation.shapes import Blendshapes
from stream_inv.drivers.server import Limits, Opening, Server
from stream_inv.engine.inverter import Inverter
from stream_inv.errors import InputError
from stream_inv.serving import wire
from stream_inv.serving.door import ZeromqDoor, is_private
from stream_inv.serving.ingest import LARGEST_MESSAGE
from stream_inv.sinks.fanout import Fanout
from stream_inv.sinks.protocol import Sink
from stream_inv.sinks.zeromq import describe
from stream_inv.web import encoding
from stream_inv.web.access import WebAccess, bracketed
from stream_inv.web.door import WebDoor
from stream_inv.web.feed import Feed, Hub, Mute, ThreadFeed, Watcher
from stream_inv.web.peer import Peer, Unwelcome
from stream_inv.web.sender import Reply, Sender

MODULE = Path(__file__).with_name("module")
_SPARE_SOCKETS = 256  # beyond one for each stream
_RECEIVE_BYTES = 128 * 1024  # bounds what one turn of the loop can read from a socket
_PARTING_S = 1  # for the sockets to take their last messages
_TYPES = {  # not the system's table, which on Windows may call a script plain text
    ".html": "text/html; charset=utf-8",
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
    ".flac": "audio/flac",
}


class WebServer:
    """It serves once it has been given to `start`, for a thread of its own, or to `join`."""

    def __init__(
        self,
        access: WebAccess,
        files: Mapping[str, Path | bytes] | None = None,
        headers: Mapping[str, str] | None = None,
        limits: Limits | None = None,
    ) -> None:
        self._access, self._limits, self._socket = access, limits or Limits(), _listen(access)
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(access.host, access.host)
        self.url = f"http://{bracketed(host)}:{self._socket.getsockname()[1]}/"
        self.files: dict[str, Path | bytes] = {
            **{f"/stream-inv/{path.name}": path for path in MODULE.glob("*.js")},
            **(files or {}),
        }
        self.headers = {
            "Cache-Control": "no-store",
            "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            **(headers or {}),
        }
        self._door, self._stop = WebDoor(), threading.Event()
        self._hub, self._takes_names = Hub(self._door.loop), False
        self._thread: threading.Thread | None = None
        self._sound_secret = ""
        self._close_listener = self._socket.close

    def __enter__(self) -> WebServer:
        return self

    def __exit__(self, *_: object) -> None:
        if self._thread:
            self._stop.set()
            self._thread.join()
        else:
            self._close()

    @property
    def watchers(self) -> int:
        return sum(map(len, list(self._hub.watchers.values())))

    @property
    def watched(self) -> set[str]:
        """The names that sockets are watching, whether or not there are such streams."""
        return set(list(self._hub.watchers))

    def guard_sound(self) -> str:
        """The secret that a watcher must now give to hear: every local user can reach loopback."""
        self._sound_secret = self._access.secret or secrets.token_urlsafe(16)
        return self._sound_secret

    def feed(self, name: str, meta: wire.Body, mute: Mute | None = None) -> ThreadFeed:
        """The sink for one run of a stream that comes from elsewhere in this process."""
        return ThreadFeed(self._hub, name, meta, mute)

    def start(self, make_inverter: Callable[..., Inverter], shapes: Blendshapes) -> None:
        def open_sinks(name: str, inverter: Inverter, opening: Opening) -> Fanout:
            return Fanout(self.sinks(name, inverter, opening), inverter.frame_rate, shapes)

        def serve() -> None:
            try:
                self._begin()
                server.run(self._stop)
            finally:
                self._close()

        server = Server(self._door, make_inverter, open_sinks, self._limits)
        self._thread = threading.Thread(target=serve, daemon=True)
        self._thread.start()

    def join(self, other: ZeromqDoor) -> WebDoor:
        """One door for the clients of both. Its server must use `sinks` and `interrupt`."""
        self._takes_names = True
        self._begin()
        self._door.add(other)
        return self._door

    def sinks(self, name: str, inverter: Inverter, opening: Opening) -> list[Sink]:
        """Those that take a run to its sender, if that is a socket, and to its watchers."""
        meta, sinks = describe(inverter), list[Sink]()
        if sender := self._door.senders.get(opening.client):
            sinks.append(Reply(sender, opening.body, meta))
        if not is_private(name):
            sinks.append(Feed(self._hub, name, meta).open())
        return sinks

    def interrupt(self, name: str) -> None:
        self._hub.interrupt(name)

    def _begin(self) -> None:
        quiet = logging.Logger("web", logging.CRITICAL)  # a client's faults are told to the client
        listener = picows.ws_create_server(
            self._answer,
            sock=self._socket,
            backlog=_SPARE_SOCKETS,
            logger_name=quiet,
            max_frame_size=LARGEST_MESSAGE,
            enable_auto_ping=True,
            enable_auto_pong=False,
        )
        loop = self._door.loop
        task = loop.create_task(listener)
        while not task.done():  # a client that is already waiting may stop the loop
            self._door.poll()
        self._close_listener = task.result().close

    def _close(self) -> None:
        self._door.poll()  # what other threads have fed
        self._close_listener()
        for peer in self._door.peers:
            peer.close(WSCloseCode.GOING_AWAY)
        deadline = time.perf_counter() + _PARTING_S
        while not all(peer.closed for peer in self._door.peers) and time.perf_counter() < deadline:
            time.sleep(0.002)
            self._door.poll()
        self._door.loop.set_exception_handler(lambda *_: None)  # of those that are cut off
        self._door.poll()
        self._door.loop.close()

    def _answer(self, request: WSUpgradeRequest) -> Peer | WSUpgradeResponseWithListener:
        path, _, query = request.path.decode("latin-1").partition("?")
        origin = request.headers.get("Origin")
        if refusal := self._access.refusal(request.headers.get("Host", ""), origin):
            return _error(HTTPStatus.FORBIDDEN, refusal)
        if path == "/socket":
            return self._peer(dict(parse_qsl(query, keep_blank_values=True)))
        if (file := self.files.get(path)) is None:
            return _error(HTTPStatus.NOT_FOUND, "there is no such file")
        suffix = (file if isinstance(file, Path) else PurePosixPath(path)).suffix or ".html"
        headers = self.headers | {"Content-Type": _TYPES.get(suffix, "application/octet-stream")}
        if origin:
            headers["Access-Control-Allow-Origin"] = origin
        body = file.read_bytes() if isinstance(file, Path) else file
        response = WSUpgradeResponse.create_ok_response(body, headers)
        return WSUpgradeResponseWithListener(response, None)

    def _peer(self, query: dict[str, str]) -> Peer | WSUpgradeResponseWithListener:
        if not self._access.accepts(query.get("secret", "")):
            return _error(HTTPStatus.FORBIDDEN, "the secret is missing or wrong")
        if len(self._door.peers) >= self._limits.streams + _SPARE_SOCKETS:
            return _error(HTTPStatus.SERVICE_UNAVAILABLE, "the server has too many connections")
        watched, name = query.get("watch"), query.get("stream")
        fields = tuple(dict.fromkeys(filter(None, query.get("fields", "shapes").split(","))))
        try:
            known = [*encoding.FIELDS, *[encoding.SOUND] * (watched is not None)]
            if not set(fields) <= set(known):
                raise ValueError(f"the fields are {', '.join(known)}")
            if name is not None and (watched is not None or not self._takes_names):
                raise ValueError("only a socket that sends to stream-inv serve can name its stream")
            for each in {watched, name} - {None}:
                wire.topic("frame", each or "")
        except ValueError as refusal:
            return Unwelcome(self._door.notice, str(refusal))
        given, needed = query.get("secret", "").encode(), self._sound_secret.encode()
        if needed and not hmac.compare_digest(given, needed):
            fields = tuple(field for field in fields if field != encoding.SOUND)
        if watched:
            return Watcher(self._door.notice, self._hub, watched, fields)
        return Sender(self._door.notice, self._door.accept, name, fields)


def _listen(access: WebAccess) -> socket.socket:
    family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
    try:
        listener = socket.create_server((access.host, access.port), family=family)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        where = f"{bracketed(access.host)}:{access.port}"
        raise InputError(f"cannot serve the web on {where}: {reason}") from None
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BYTES)
    return listener


def _error(status: HTTPStatus, reason: str) -> WSUpgradeResponseWithListener:
    response = WSUpgradeResponse.create_error_response(status, f"{reason}\n".encode())
    return WSUpgradeResponseWithListener(response, None)
