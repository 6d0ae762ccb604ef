"""`stream-inv listen`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import IO, cast

from stream_inv.cli.console import Console
from stream_inv.cli.options.avatars import add_avatars, open_avatar, open_receivers
from stream_inv.cli.options.network import add_subscribing
from stream_inv.cli.options.values import add_force, number
from stream_inv.drivers.relay import Relay
from stream_inv.files import Target, check_outputs, check_writable, is_pipe
from stream_inv.serving.subscriber import QUEUE, Subscriber
from stream_inv.sinks.columns import Columns
from stream_inv.sinks.formats import FORMATS, format_of
from stream_inv.sinks.pipe import PipeWriter, unbuffered
from stream_inv.sinks.protocol import Sink
from stream_inv.sinks.take import Take

_TAKE_QUEUE = 1_000_000  # messages: a pipe into `live` can outrun the writing of a take


def add_arguments(parser: ArgumentParser) -> None:
    for add_group in (add_subscribing, add_force, add_avatars):
        add_group(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="FILE", help=f"record to .{', .'.join(FORMATS)}")
    add("--shapes", action="store_true", help="add a column for each blendshape")
    add("--variables", action="store_true", help="add a column for each tract variable")
    add("--latest", action="store_true", help="skip frames rather than fall behind")
    add("--frames", type=number(int, 1), metavar="N", help="stop after this many")


def run(options: Namespace) -> int:
    path, kind, target = options.output, "csv", None
    if path:
        kind = format_of(path)
        check_outputs([path], [options.key], "listen", lambda _: False, options.force)
        check_writable(path)
        target = None if is_pipe(path) else Target(path)
    sinks = open_avatar(options, open_receivers(options))

    def open_table(channels: Sequence[str], variables: Sequence[str]) -> list[Sink]:
        columns = Columns(channels, options.shapes, variables=variables)
        if target:
            return [Take(target, kind, columns, console.say)]
        if sinks and not path:
            return []
        pipe = PipeWriter(
            lambda: path.open("wb", 0) if path else unbuffered(sys.stdout), console.stop
        )
        return [FORMATS[kind].open(cast(IO[bytes], pipe), columns, False)]

    shapes = options.shapes or any(sink.needs_shapes for sink in sinks)
    extras = {"shapes": shapes, "variables": options.variables}
    queue = _TAKE_QUEUE if target else QUEUE
    with (
        Console() as console,
        Subscriber(
            options.endpoint, options.stream, key=options.key, queue=queue, **extras
        ) as subscriber,
    ):
        relay = Relay(subscriber, console.stop, latest=options.latest, **extras)
        relay.wait(2)
        if relay.waiting:
            console.say(f"waiting for frames on {options.endpoint}")
        faults = relay.run(lambda *names: [*open_table(*names), *sinks], options.frames)
        if faults:
            kept = [f"the {relay.frames} frames received are in {path}"] if target else []
            console.say(f"stream-inv: {'; '.join(faults + kept if relay.frames else faults)}")
        elif not relay.frames:
            console.say("no frame arrived")
    return 1 if faults else 0
