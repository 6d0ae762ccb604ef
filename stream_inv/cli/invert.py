"""`stream-inv invert`."""

import glob
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from stream_inv.cli.console import fail
from stream_inv.cli.options.audio import add_channel
from stream_inv.cli.options.model import add_model, add_shapes, blendshapes, inverter_maker
from stream_inv.cli.options.values import add_force, number
from stream_inv.drivers.batch import Worker, plan, run_jobs
from stream_inv.files import check_outputs
from stream_inv.sinks.formats import FORMATS, is_result


def add_arguments(parser: ArgumentParser) -> None:
    for add_group in (add_model, add_channel, add_shapes, add_force):
        add_group(parser)
    add = parser.add_argument
    add("audio", nargs="+", metavar="AUDIO", help="files, or folders of them")
    add("-o", "--output", required=True, metavar="OUT", help="a file, or a folder for many")
    add("--format", choices=FORMATS, help="default: OUT's ending, or csv")
    add("--shapes", action="store_true", help="add a column for each blendshape")
    add("--jobs", type=number(int, 1), metavar="N", help="processes (default: up to one a core)")


def run(options: Namespace) -> int:
    jobs = plan(
        [p for name in options.audio for p in _expand(name)], options.output, options.format
    )
    inputs = [*(job.audio for job in jobs), options.model]
    check_outputs([job.output for job in jobs], inputs, "invert", is_result, options.force)
    make_inverter = inverter_maker(options, default_lag="full")
    shapes = blendshapes(options, make_inverter())
    worker = Worker(make_inverter, shapes, options.shapes, options.channel, options.force)
    failures = sum(map(fail, run_jobs(worker, jobs, options.jobs)))
    if failures and len(jobs) > 1:
        fail(f"{failures} of {len(jobs)} files failed")
    return min(failures, 1)


def _expand(name: str) -> list[Path]:
    """Windows' shells leave * and ? to the program. Brackets are only ever part of a name."""
    found = [] if os.path.lexists(name) else sorted(glob.glob(name.replace("[", "[[]")))
    return [Path(each) for each in found or [name]]
