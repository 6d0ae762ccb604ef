"""The table of commands. Each is a module with `add_arguments` and `run`."""

import argparse
from collections.abc import Collection
from importlib import import_module
from typing import NoReturn

from stream_inv import __version__

COMMANDS = {
    "demo": "see it move: no microphone, files or options",
    "live": "follow a microphone, a file or a pipe",
    "devices": "list the microphones",
    "listen": "print or record what is published",
    "view": "watch a stream in the browser",
    "invert": "invert audio files",
    "bake": "make animation files from audio files",
    "calibrate": "suit the vowels' shapes to a voice",
    "check": "look for wrong axes, offsets, rates and dead sensors in a corpus",
    "measure": "a table of tokens, from audio and TextGrids",
    "train": "train a model on your own recordings",
    "evaluate": "score a model, or cross-validate a recipe",
    "download": "fetch a public corpus",
    "serve": "invert many clients' streams",
    "keygen": "make a key for streams that leave this machine",
    "latency": "measure the delay to a subscriber",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def build_parser(only: Collection[str] = COMMANDS) -> Parser:
    """Just the commands in `only` are imported, so that each starts quickly."""
    parser = Parser(prog="stream-inv", description="Lips, jaw, tongue and velum from speech, live.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        child = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in only:
            module = import_module(f"stream_inv.cli.{name}")
            module.add_arguments(child)
            child.set_defaults(run=module.run)
    return parser
