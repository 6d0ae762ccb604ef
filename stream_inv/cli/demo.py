"""`stream-inv demo`: the whole pipeline on the bundled clip."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing

from stream_inv.animation.shapes import Blendshapes
from stream_inv.audio.sources import DEMO_CLIP, PacedFile
from stream_inv.cli.console import Console
from stream_inv.cli.options.model import add_model, inverter_maker
from stream_inv.cli.options.network import add_page
from stream_inv.drivers.live import Display, Session
from stream_inv.serving.publisher import Publisher
from stream_inv.serving.sockets import Access
from stream_inv.serving.wire import MAIN_STREAM, topic
from stream_inv.sinks.pipe import PipeWriter, unbuffered
from stream_inv.sinks.zeromq import describe
from stream_inv.view import page
from stream_inv.view.terminal import TerminalMouth


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add_page(parser)
    add = parser.add_argument
    add("--once", action="store_true", help="play the clip in the terminal, and end")
    add("--bind", default="tcp://127.0.0.1:*", metavar="ENDPOINT", help="default: a free port")


def run(options: Namespace) -> None:
    """The page plays the clip by itself. This plays it for a terminal, overlay or subscriber."""
    make_inverter = inverter_maker(options)
    inverter = make_inverter()
    shapes = Blendshapes(inverter.model)
    with (
        Console() as console,
        Publisher(options.bind, Access(), console.stop) as publisher,
        page.open_server(options.port) as web,
    ):

        def play(display: Display) -> None:
            with closing(PacedFile(DEMO_CLIP)) as clip:
                feed = web.feed(MAIN_STREAM, describe(inverter) | {"live": True})
                Session(clip, make_inverter, publisher, shapes, [feed], display).run(console.stop)

        page.add_page(web, sample=DEMO_CLIP)
        web.start(make_inverter, shapes)
        address = page.address(web, options.port)
        console.say(f"the view is at {address} and the frames are on {publisher.endpoint}")
        if options.once or options.no_browser or not page.open_browser(web.url):
            output = PipeWriter(lambda: unbuffered(sys.stdout), console.stop)
            play(TerminalMouth(inverter.model, output.send))
            output.drain()
        if options.once:
            return console.say("now try your own voice: stream-inv live --view")
        console.say(f"try your own voice or a file at {web.url}; press Ctrl-C to stop")
        while not console.pause(0.3):
            publisher.greet_subscribers()
            if MAIN_STREAM in web.watched or publisher.wanted(topic("frame", MAIN_STREAM)):
                play(Display())
