"""`stream-inv invert`."""

from argparse import ArgumentParser, Namespace

from stream_inv.cli.options.audio import add_channel
from stream_inv.cli.options.batch import add_audio_files, add_batch, expand, run_batch
from stream_inv.cli.options.model import add_model, inverter_maker
from stream_inv.cli.options.shapes import add_shapes, blendshapes
from stream_inv.cli.options.variables import add_variables, variable_columns
from stream_inv.drivers.batch import plan
from stream_inv.drivers.inverting import TableWriter
from stream_inv.sinks.columns import Columns
from stream_inv.sinks.formats import FORMATS, format_of, is_result


def add_arguments(parser: ArgumentParser) -> None:
    for add_group in (
        add_audio_files,
        add_model,
        add_channel,
        add_shapes,
        add_variables,
        add_batch,
    ):
        add_group(parser)
    add = parser.add_argument
    add("--format", choices=FORMATS, help="default: OUT's ending, or csv")
    add("--shapes", action="store_true", help="add a column for each blendshape")


def run(options: Namespace) -> int:
    jobs = plan(expand(options.audio), options.output, options.format or "csv", FORMATS)
    kind = format_of(jobs[0].output, options.format)
    make_inverter = inverter_maker(options, default_lag="full")
    inverter = make_inverter()
    columns = Columns(inverter.channels, options.shapes, variable_columns(options, inverter.model))
    shapes = blendshapes(options, inverter)
    write = TableWriter(make_inverter, options.channel, kind, columns, shapes)
    return run_batch(options, jobs, write, is_result)
