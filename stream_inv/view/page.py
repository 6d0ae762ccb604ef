"""The page's files, and the server and the browser that show them."""

import json
import os
import sys
import threading
import webbrowser
from pathlib import Path

import numpy as np

from stream_inv.anatomy import CHANNELS, PALATE_X, PALATE_Y, REST, to_nominal
from stream_inv.errors import InputError
from stream_inv.serving.wire import MAIN_STREAM
from stream_inv.web.access import WebAccess
from stream_inv.web.server import WebServer

USUAL_PORT = 5557
_STATIC = Path(__file__).with_name("static")
# OBS adds its custom CSS as an inline style. Pictures are saved through data:, and sound is a blob.
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; media-src blob:; "
    "frame-ancestors 'none'"
)


def open_server(port: int | None) -> WebServer:
    """With no `port` it takes the usual one, which an overlay's address relies on, if it can."""
    try:
        return WebServer(WebAccess(port=USUAL_PORT if port is None else port))
    except InputError:
        if port is not None:
            raise
    return WebServer(WebAccess(port=0))


def address(web: WebServer, port: int | None, secret: str = "") -> str:
    """For the user, who may have expected the usual port."""
    moved = port is None and not web.url.endswith(f":{USUAL_PORT}/")
    url = f"{web.url}#{secret}" if secret else web.url
    return f"{url} (port {USUAL_PORT} is taken)" if moved else url


def add_page(web: WebServer, stream: str = MAIN_STREAM, sample: Path | None = None) -> None:
    """The page begins on `stream`, or by playing `sample`."""
    web.headers["Content-Security-Policy"] = _POLICY
    web.files |= {f"/{path.name}": path for path in _STATIC.iterdir()}
    web.files |= {
        "/": _STATIC / "index.html",
        "/overlay": _STATIC / "overlay.html",
        "/anatomy.json": json.dumps(_anatomy()).encode(),
        "/setup.json": json.dumps({"stream": stream, "demo": bool(sample)}).encode(),
    }
    if sample:
        web.files["/sample.flac"] = sample


def open_browser(url: str) -> bool:
    """Whether there is a display to open one on."""
    desktop = sys.platform in ("darwin", "win32") and "SSH_CONNECTION" not in os.environ
    if not (desktop or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))):
        return False
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    return True


def _anatomy() -> dict[str, object]:
    alone = (to_nominal([name], np.zeros(1), np.ones(1)) for name in CHANNELS)
    return {
        "channels": CHANNELS,
        "rest": REST.tolist(),
        "palate": np.column_stack([PALATE_X, PALATE_Y]).tolist(),
        "gains": [placement.weights[0].tolist() for placement in alone],
    }
