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
from stream_inv.sinks.pipe import PipeWriter, unbuffered
from stream_inv.view.server import ViewServer
from stream_inv.view.terminal import TerminalMouth


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add_page(parser)
    parser.add_argument(
        "--bind", default="tcp://127.0.0.1:*", metavar="ENDPOINT", help="default: a free port"
    )


def run(options: Namespace) -> None:
    """Repeats while a browser shows it. With none, it plays once in the terminal."""
    make_inverter = inverter_maker(options)
    model = make_inverter().model
    with (
        Console() as console,
        Publisher(options.bind, Access(), console.stop) as publisher,
        ViewServer(publisher.endpoint, options.port, clip=DEMO_CLIP) as view,
    ):
        console.say(f"the view is at {view.url} and the frames are on {publisher.endpoint}")
        if not options.no_browser and view.open_browser():
            console.say("close the page or press Ctrl-C to stop")
            for _ in range(200):
                if view.viewers or console.pause(0.05):
                    break
        output = PipeWriter(lambda: unbuffered(sys.stdout), console.stop)
        while not console.stop.is_set():
            display = Display() if view.viewers else TerminalMouth(model, output.send)
            with closing(PacedFile(DEMO_CLIP)) as clip:
                session = Session(clip, make_inverter, publisher, Blendshapes(model), [], display)
                session.run(console.stop)
            if not view.viewers or console.pause(0.7):
                break
        output.drain()
        console.say("now try your own voice: stream-inv live --view")
