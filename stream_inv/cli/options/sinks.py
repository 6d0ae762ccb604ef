"""The sinks that an option turns on, for `live` and `listen` alike."""

from argparse import ArgumentParser, Namespace

from stream_inv.cli.options.avatars import add_avatars
from stream_inv.sinks.protocol import Sink


def add_sinks(parser: ArgumentParser) -> None:
    add_avatars(parser)


def open_sinks(options: Namespace) -> list[Sink]:
    """Each is imported only if it is wanted: `listen` must start before the frames do."""
    sinks: list[Sink] = []
    return sinks
