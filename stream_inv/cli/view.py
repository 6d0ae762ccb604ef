"""`stream-inv view`."""

import math
from argparse import ArgumentParser, Namespace

from stream_inv.cli.console import Console
from stream_inv.cli.options.network import add_page, add_subscribing
from stream_inv.view.server import ViewServer


def add_arguments(parser: ArgumentParser) -> None:
    add_subscribing(parser)
    add_page(parser)


def run(options: Namespace) -> None:
    with (
        Console() as console,
        ViewServer(options.endpoint, options.port, options.stream, key=options.key) as server,
    ):
        console.say(f"the view is at {server.url}; press Ctrl-C to stop")
        if not options.no_browser:
            server.open_browser()
        console.pause(math.inf)
