"""What an experiment takes from `live`: a recording, and Lab Streaming Layer."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from platform import node

from stream_inv.cli.options.variables import add_variables
from stream_inv.engine.inverter import Inverter
from stream_inv.phonetics.variables import Tract
from stream_inv.sinks.columns import Columns
from stream_inv.sinks.protocol import Sink


def add_experiments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("experiments").add_argument
    add("--record", type=Path, metavar="FOLDER", help="keep the audio and the frames there")
    network = "publish on Lab Streaming Layer, to the local network (default name: stream-inv)"
    add("--lsl", nargs="?", const="stream-inv", metavar="NAME", help=network)
    add_variables(parser)


def open_experiments(
    options: Namespace, inverter: Inverter, tract: Tract, notice: Callable[[str], None]
) -> list[Sink]:
    columns = Columns(inverter.channels, tract=tract if options.variables else None)
    sinks: list[Sink] = []
    if options.record:
        from stream_inv.sinks.recorder import Recorder

        sinks.append(Recorder(options.record, columns, notice))
    if options.lsl:
        from stream_inv.sinks.lsl import LslOutlet

        sinks.append(
            LslOutlet(options.lsl, f"{options.lsl}@{node()}", columns, inverter.frame_rate)
        )
    return sinks
