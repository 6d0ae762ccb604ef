"""`serve` and `keygen`."""

import gc
from argparse import Namespace

from stream_inv.cli.console import say, stop_on_signal
from stream_inv.cli.shared import blendshapes, inverter_maker
from stream_inv.serving.publisher import Publisher
from stream_inv.serving.server import Server
from stream_inv.serving.sockets import Access, write_key


def serve(options: Namespace) -> None:
    make_inverter, access = inverter_maker(options), Access(options.key, options.insecure)
    shapes, stop = blendshapes(options, make_inverter()), stop_on_signal()
    with Publisher(options.bind, access, batched=True) as publisher:
        limits = {"most_streams": options.max_streams, "idle_s": options.idle}
        server = Server(publisher, options.ingest, access, make_inverter, shapes, **limits)
        say(f"taking audio on {server.endpoint} and publishing on {publisher.endpoint}")
        gc.freeze()  # so that no collection stops every stream to walk the imported modules
        server.run(stop)


def keygen(options: Namespace) -> None:
    write_key(options.file)
    say(f"wrote {options.file}: keep it secret, and give it to both ends with --key")
