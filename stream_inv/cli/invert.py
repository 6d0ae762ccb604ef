"""`invert`."""

import os
from argparse import Namespace

from stream_inv.cli.console import fail
from stream_inv.cli.shared import blendshapes, inverter_maker
from stream_inv.drivers.batch import Worker, plan, run_jobs


def invert(options: Namespace) -> int:
    make_inverter = inverter_maker(options, default_lag="full")
    shapes = blendshapes(options, make_inverter()) if options.shapes else None
    jobs = plan(
        options.audio, options.output, options.format, [options.model] if options.model else []
    )
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    worker = Worker(make_inverter, shapes, options.channel)
    failures = sum(map(fail, run_jobs(worker, jobs, options.jobs or cores or 1)))
    if failures and len(jobs) > 1:
        fail(f"{failures} of {len(jobs)} files failed")
    return min(failures, 1)
