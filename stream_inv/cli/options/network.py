"""Endpoints, keys, and the page's port."""

from argparse import ArgumentParser
from pathlib import Path

from stream_inv.cli.options.values import number
from stream_inv.serving.wire import FRAMES_ENDPOINT, MAIN_STREAM


def add_publishing(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--bind", default=FRAMES_ENDPOINT, metavar="ENDPOINT", help=f"default: {FRAMES_ENDPOINT}")
    _add_key(parser)
    add("--insecure", action="store_true", help="allow other machines in without a key")


def add_subscribing(parser: ArgumentParser) -> None:
    parser.add_argument("endpoint", nargs="?", default=FRAMES_ENDPOINT, metavar="ENDPOINT")
    parser.add_argument("--stream", default=MAIN_STREAM, metavar="NAME")
    _add_key(parser)


def add_page(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("browser view").add_argument
    add("--port", type=number(int, 0, 65535), help="default: 5557, if it is free")
    add("--no-browser", action="store_true", help="only say where the page is")


def _add_key(parser: ArgumentParser) -> None:
    parser.add_argument("--key", type=Path, metavar="FILE", help="encrypt with a file from keygen")
