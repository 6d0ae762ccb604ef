"""`stream-inv keygen`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from stream_inv.cli.console import say
from stream_inv.cli.options.values import add_force
from stream_inv.serving.keys import write_key


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    add_force(parser)


def run(options: Namespace) -> None:
    if options.force and options.file.is_file():
        options.file.unlink()  # not its permissions either: a key is private
    write_key(options.file)
    say(f"wrote {options.file}: keep it secret, and give it to both ends with --key")
