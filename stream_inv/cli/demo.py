"""`demo`: the whole pipeline on the bundled clip."""

from argparse import Namespace
from contextlib import closing

from stream_inv.animation.senders import Senders
from stream_inv.animation.shapes import Blendshapes
from stream_inv.audio.sources import DEMO_CLIP, PacedFile
from stream_inv.cli.console import say, stop_on_signal
from stream_inv.cli.shared import inverter_maker
from stream_inv.drivers.live import Display, Session
from stream_inv.serving.publisher import Publisher
from stream_inv.serving.sockets import Access
from stream_inv.view.server import ViewServer
from stream_inv.view.terminal import TerminalMouth


def demo(options: Namespace) -> None:
    """Repeats while a browser shows it. With none, it plays once in the terminal."""
    make_inverter, stop = inverter_maker(options), stop_on_signal()
    model = make_inverter().model
    shapes = Blendshapes(model)
    with (
        Publisher(options.bind, Access()) as publisher,
        ViewServer(publisher.endpoint, options.port, clip=DEMO_CLIP) as view,
        Senders(shapes, [], 60) as nobody,
    ):
        say(f"the view is at {view.url} and the frames are on {publisher.endpoint}")
        if not options.no_browser and view.open_browser():
            say("close the page or press Ctrl-C to stop")
            for _ in range(200):
                if view.viewers or stop.wait(0.05):
                    break
        while not stop.is_set():
            display = Display() if view.viewers else TerminalMouth(model)
            with closing(PacedFile(DEMO_CLIP)) as clip:
                Session(clip, make_inverter, publisher, shapes, nobody, display).run(stop)
            if not view.viewers or stop.wait(0.7):
                break
    say("now try your own voice: stream-inv live --view")
