"""`listen` and `view`."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from itertools import chain, islice
from threading import Event

import numpy as np

from stream_inv.arrays import Array
from stream_inv.cli.console import say, stop_on_signal
from stream_inv.files import check_writable
from stream_inv.serving.subscriber import Subscriber
from stream_inv.sinks.tables import format_of, frame_columns, write_csv, write_table


def listen(options: Namespace) -> None:
    """Until the stream ends, or the user stops it."""
    kind, stop = options.output and format_of(options.output, None), stop_on_signal()
    if options.output and not options.output.exists():
        check_writable(options.output)
    with Subscriber(options.endpoint, options.stream, key=options.key) as subscriber:
        rows = islice(_rows(subscriber, options, stop), options.frames)
        if (first := next(rows, None)) is None:
            return say("no frame arrived")
        names, table = frame_columns(subscriber.channels), chain([first], rows)
        if options.output:
            write_table(options.output, kind, names, table)
        else:
            write_csv(sys.stdout.buffer, names, table)
        if subscriber.missed:
            say(f"{subscriber.missed} frames were lost on the way")


def view(options: Namespace) -> None:
    from stream_inv.view.server import ViewServer

    stop = stop_on_signal()
    with ViewServer(options.endpoint, options.port, options.stream, key=options.key) as server:
        say(f"the view is at {server.url}; press Ctrl-C to stop")
        if not options.no_browser:
            server.open_browser()
        while not stop.wait(0.2):
            pass


def _rows(subscriber: Subscriber, options: Namespace, stop: Event) -> Iterator[Array]:
    receive = subscriber.latest if options.latest else subscriber.receive
    channels, waits = None, 0
    while not (stop.is_set() or subscriber.ended):
        if frame := receive(0.1):
            if (channels := channels or subscriber.channels) != subscriber.channels:
                return say("the publisher restarted with other channels, so this recording ends")
            yield np.hstack([frame.time, frame.position, frame.std, frame.speech])[None]
        elif (waits := waits + 1) == 20 and not channels:
            say(f"waiting for frames on {options.endpoint}")
