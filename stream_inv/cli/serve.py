"""`stream-inv serve`."""

import gc
from argparse import ArgumentParser, Namespace
from contextlib import closing

from stream_inv.cli.console import Console
from stream_inv.cli.options.avatars import add_avatars, open_cast
from stream_inv.cli.options.model import add_model, inverter_maker
from stream_inv.cli.options.network import add_publishing
from stream_inv.cli.options.shapes import add_shapes, blendshapes
from stream_inv.cli.options.values import number
from stream_inv.cli.options.variables import add_palate, tract_from
from stream_inv.cli.options.web import add_web, open_web
from stream_inv.drivers.server import Limits, Opening, Server
from stream_inv.engine.inverter import Inverter
from stream_inv.serving import wire
from stream_inv.serving.door import ZeromqDoor, is_private
from stream_inv.serving.ingest import Ingest
from stream_inv.serving.publisher import Publisher
from stream_inv.serving.sockets import Access
from stream_inv.sinks.fanout import Fanout
from stream_inv.sinks.zeromq import PublishedStream


def add_arguments(parser: ArgumentParser) -> None:
    for add_group in (add_model, add_publishing, add_shapes, add_palate, add_web):
        add_group(parser)
    add_avatars(parser, many_streams=True)
    add, (streams, idle_s) = parser.add_argument, Limits()
    add(
        "--ingest",
        default=wire.INGEST_ENDPOINT,
        metavar="ENDPOINT",
        help="where clients send audio",
    )
    add("--max-streams", type=number(int, 1), default=streams, metavar="N", help="default: 512")
    ending = "end a silent stream after"
    add("--idle", type=number(float, 0.1), default=idle_s, metavar="S", help=ending)


def run(options: Namespace) -> None:
    make_inverter, access = inverter_maker(options), Access(options.key, options.insecure)
    shapes = blendshapes(options, make_inverter())
    tract = tract_from(options, make_inverter().model)
    limits = Limits(options.max_streams, options.idle)

    def open_sinks(name: str, inverter: Inverter, opening: Opening) -> Fanout:
        sinks = web.sinks(name, inverter, opening) if web else []
        if not is_private(name):
            sinks += [PublishedStream(publisher, name, inverter, tract), *cast.sinks(name)]
        return Fanout(sinks, inverter.frame_rate, shapes)

    def on_reset(name: str) -> None:
        if not is_private(name):
            cast.interrupt(name)
            publisher.send(wire.pack("reset", name, {}))
        if web:
            web.interrupt(name)

    with (
        open_cast(options, make_inverter, shapes) as cast,
        Console() as console,
        Publisher(options.bind, access, console.stop, batched=True) as publisher,
        closing(Ingest(options.ingest, access)) as ingest,
        open_web(options, limits) as web,
    ):
        door = ZeromqDoor(ingest, publisher)
        server = Server(
            web.join(door) if web else door, make_inverter, open_sinks, limits, on_reset
        )
        said = f"taking audio on {ingest.endpoint} and publishing on {publisher.endpoint}"
        console.say(f"{said}; the web is at {web.url}" if web else said)
        gc.freeze()  # so that no collection stops every stream to walk the imported modules
        server.run(console.stop)
