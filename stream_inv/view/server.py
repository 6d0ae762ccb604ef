"""Serves the page, and feeds it by server-sent events. Each page is one ordinary subscriber."""

import json
import os
import socketserver
import sys
import threading
import webbrowser
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from stream_inv.errors import InputError
from stream_inv.serving.keys import KeyFile
from stream_inv.serving.subscriber import Subscriber
from stream_inv.serving.wire import MAIN_STREAM
from stream_inv.view.feed import updates

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".flac": "audio/flac"}
_MOST_VIEWERS = 16


class ViewServer(socketserver.ThreadingTCPServer):
    daemon_threads, block_on_close = True, False
    allow_reuse_address = os.name != "nt"  # on Windows it would share a port that is in use

    def __init__(
        self,
        endpoint: str,
        port: int = 0,
        stream: str = MAIN_STREAM,
        *,
        key: KeyFile = None,
        clip: Path | None = None,
    ) -> None:
        endpoint = endpoint.replace("://0.0.0.0:", "://127.0.0.1:")
        self.subscribe = lambda: Subscriber(endpoint, stream, shapes=True, key=key)
        self.subscribe().close()  # a bad endpoint or key is refused now
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise InputError(f"cannot serve the view on port {port}: {error.strerror}") from None
        self.hosts = [f"{name}:{self.server_address[1]}" for name in ("127.0.0.1", "localhost")]
        self.url = f"http://{self.hosts[0]}/"
        self.files = {f"/{path.name}": path for path in _STATIC.iterdir()}
        self.files["/"] = _STATIC / "index.html"
        if clip:
            self.files["/clip"] = clip
        self.viewers: set[object] = set()
        threading.Thread(target=self.serve_forever, args=(0.2,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def open_browser(self) -> bool:
        """Whether there is a display to open one on."""
        desktop = sys.platform in ("darwin", "win32") and "SSH_CONNECTION" not in os.environ
        if not (desktop or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))):
            return False
        threading.Thread(target=webbrowser.open, args=(self.url,), daemon=True).start()
        return True


class _Handler(BaseHTTPRequestHandler):
    server: ViewServer
    timeout, disable_nagle_algorithm = 10, True

    def handle(self) -> None:
        with suppress(OSError):  # the page was closed
            super().handle()

    def do_GET(self) -> None:
        path, hosts = self.path.partition("?")[0], self.server.hosts
        # Any site could otherwise read what the user says: by its own script, or by DNS rebinding.
        own_origin = self.headers["Origin"] in (None, *(f"http://{host}" for host in hosts))
        if self.headers["Host"] not in hosts or not own_origin:
            self.send_error(HTTPStatus.FORBIDDEN)
        elif path == "/events":
            self._send_events()
        elif file := self.server.files.get(path):
            self._begin(_TYPES[file.suffix], {"Content-Length": str(file.stat().st_size)})
            self.wfile.write(file.read_bytes())
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, *_: object, **__: object) -> None:
        pass

    def _begin(self, kind: str, headers: dict[str, str]) -> None:
        self.send_response(HTTPStatus.OK)
        policy = "default-src 'self'; img-src data:; media-src blob:; frame-ancestors 'none'"
        headers |= {
            "Content-Type": kind,
            "Cache-Control": "no-store",
            "Content-Security-Policy": policy,
        }
        for name, value in (headers | {"Cross-Origin-Resource-Policy": "same-origin"}).items():
            self.send_header(name, value)
        self.end_headers()

    def _send_events(self) -> None:
        if len(self.server.viewers) >= _MOST_VIEWERS:
            return self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
        self._begin("text/event-stream", {})
        self.wfile.write(b'retry: 500\ndata: {"clip": %d}\n\n' % ("/clip" in self.server.files))
        with self.server.subscribe() as subscriber:
            self.server.viewers.add(self)
            try:
                for update in updates(subscriber):
                    self.wfile.write(f"data: {json.dumps(update, allow_nan=False)}\n\n".encode())
            finally:
                self.server.viewers.discard(self)
