"""`stream-inv view`."""

from argparse import ArgumentParser, Namespace
from contextlib import closing

from stream_inv.animation.shapes import Blendshapes
from stream_inv.cli.console import Console
from stream_inv.cli.options.model import add_model, inverter_maker
from stream_inv.cli.options.network import add_page, add_subscribing
from stream_inv.serving import wire
from stream_inv.view import page
from stream_inv.view.bridge import Bridge


def add_arguments(parser: ArgumentParser) -> None:
    add_subscribing(parser)
    add_page(parser)
    add_model(parser)  # for the page's own microphone and files


def run(options: Namespace) -> None:
    wire.topic("frame", options.stream)  # a bad name is refused now
    with closing(Bridge(options.endpoint, options.key)) as bridge:
        make_inverter = inverter_maker(options)
        with Console() as console, page.open_server(options.port) as web:
            page.add_page(web, options.stream)
            web.start(make_inverter, Blendshapes(make_inverter().model))
            console.say(f"the view is at {page.address(web, options.port)}; press Ctrl-C to stop")
            if not options.no_browser:
                page.open_browser(web.url)
            while not console.stop.is_set():
                bridge.carry(web)
