"""`stream-inv serve`."""

import gc
from argparse import ArgumentParser, Namespace
from contextlib import closing

from stream_inv.cli.console import Console
from stream_inv.cli.options.model import add_model, inverter_maker
from stream_inv.cli.options.network import add_publishing
from stream_inv.cli.options.shapes import add_shapes, blendshapes
from stream_inv.cli.options.values import number
from stream_inv.drivers.server import Server
from stream_inv.engine.inverter import Inverter
from stream_inv.serving.ingest import Ingest
from stream_inv.serving.publisher import Publisher
from stream_inv.serving.sockets import Access
from stream_inv.serving.wire import INGEST_ENDPOINT
from stream_inv.sinks.fanout import Fanout
from stream_inv.sinks.zeromq import PublishedStream


def add_arguments(parser: ArgumentParser) -> None:
    for add_group in (add_model, add_publishing, add_shapes):
        add_group(parser)
    add = parser.add_argument
    add("--ingest", default=INGEST_ENDPOINT, metavar="ENDPOINT", help="where clients send audio")
    add("--max-streams", type=number(int, 1), default=512, metavar="N", help="default: 512")
    add(
        "--idle", type=number(float, 0.1), default=30, metavar="S", help="end a silent stream after"
    )


def run(options: Namespace) -> None:
    make_inverter, access = inverter_maker(options), Access(options.key, options.insecure)
    shapes = blendshapes(options, make_inverter())

    def open_sinks(name: str, inverter: Inverter) -> Fanout:
        return Fanout([PublishedStream(publisher, name, inverter)], inverter.frame_rate, shapes)

    with (
        Console() as console,
        Publisher(options.bind, access, console.stop, batched=True) as publisher,
        closing(Ingest(options.ingest, access)) as ingest,
    ):
        limits = {"most_streams": options.max_streams, "idle_s": options.idle}
        server = Server(ingest, publisher, make_inverter, open_sinks, **limits)
        console.say(f"taking audio on {ingest.endpoint} and publishing on {publisher.endpoint}")
        gc.freeze()  # so that no collection stops every stream to walk the imported modules
        server.run(console.stop)
