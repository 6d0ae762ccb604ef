"""`--web`, for `live` and `serve` alike. Nothing of the web server is imported without it."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from stream_inv.errors import InputError

if TYPE_CHECKING:
    from stream_inv.drivers.server import Limits
    from stream_inv.web.access import WebAccess
    from stream_inv.web.server import WebServer

_LONGEST_SECRET = 1024  # bytes


def add_web(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("WebSocket").add_argument
    add("--web", type=_address, metavar="[HOST:]PORT", help="serve web pages (host: 127.0.0.1)")
    allowed = "let in pages from there, as in http://localhost:5173"
    add("--allow-origin", action="append", default=[], metavar="ORIGIN", help=allowed)
    add("--secret", type=Path, metavar="FILE", help="let in only those who give this file's text")


def web_access(options: Namespace) -> WebAccess | None:
    if not options.web:
        if options.allow_origin or options.secret:
            raise InputError("--allow-origin and --secret go with --web")
        return None
    from stream_inv.web.access import WebAccess, parse_origin

    (host, port), origins = options.web, tuple(map(parse_origin, options.allow_origin))
    return WebAccess(host, port, origins, options.secret and _read_secret(options.secret))


def open_web(
    options: Namespace, limits: Limits | None = None
) -> AbstractContextManager[WebServer | None]:
    if not (access := web_access(options)):
        return nullcontext()
    from stream_inv.web.server import WebServer

    return WebServer(access, limits=limits)


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not (port.isdecimal() and int(port) < 65536) or "/" in host:
        raise ArgumentTypeError(f"must be PORT or HOST:PORT, as in 8765, not {text!r}")
    return host.strip("[]") or "127.0.0.1", int(port)


def _read_secret(path: Path) -> str:
    import webencodings

    with path.open("rb") as file:
        saved = file.read(_LONGEST_SECRET + 1)
    secret = str(webencodings.decode(saved, "utf-8")[0]).strip()
    if len(saved) > _LONGEST_SECRET or not (secret.isascii() and secret.isprintable()):
        raise InputError(f"{path} must hold one line of ASCII, up to {_LONGEST_SECRET} bytes")
    return secret
