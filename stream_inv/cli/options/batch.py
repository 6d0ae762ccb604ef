"""Many files at once: the same options and messages for every command that takes them."""

import glob
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

from stream_inv.cli.console import fail, say
from stream_inv.cli.options.values import add_force, number
from stream_inv.drivers.batch import Job, Worker, run_jobs
from stream_inv.drivers.ledger import Ledger
from stream_inv.files import check_outputs, remove_partial_files

_NOT_SETTINGS = {"audio", "folder", "output", "force", "jobs", "resume", "scheduler", "run"}


def add_audio_files(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("audio", nargs="+", metavar="AUDIO", help="files, or folders of them")
    add("-o", "--output", required=True, metavar="OUT", help="a file, or a folder for many")


def add_batch(parser: ArgumentParser) -> None:
    add_force(parser)
    group = parser.add_argument_group("many files")
    group.add_argument("--resume", action="store_true", help="skip what is finished and up to date")
    add = group.add_mutually_exclusive_group().add_argument
    add("--jobs", type=number(int, 1), metavar="N", help="processes (default: up to one a core)")
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster, as at tcp://head:8786")


def expand(names: Iterable[str]) -> list[Path]:
    """Windows' shells leave * and ? to the program. Brackets are only ever part of a name."""
    paths: list[Path] = []
    for name in names:
        found = [] if os.path.lexists(name) else sorted(glob.glob(name.replace("[", "[[]")))
        paths += map(Path, found or [name])
    return paths


def settings_of(options: Namespace) -> dict[str, object]:
    """Every option that may change a result."""
    return {name: value for name, value in vars(options).items() if name not in _NOT_SETTINGS}


def inputs_of(options: Namespace, jobs: Sequence[Job]) -> list[Path]:
    named = [value for value in settings_of(options).values() if isinstance(value, Path)]
    return [*named, *(path for job in jobs for path in job.inputs)]


def run_batch(
    options: Namespace,
    jobs: Sequence[Job],
    write: Callable[[Job, BinaryIO], None],
    is_result: Callable[[Path], bool],
) -> int:
    """The exit status. `write` makes one job's output, and `is_result` knows an earlier one."""
    worker = Worker(options.command, write, is_result, options.force)
    done = finish(options, jobs, worker, Ledger(settings_of(options)))
    return summarise(len(jobs), len(done))


def finish(options: Namespace, jobs: Sequence[Job], worker: Worker, ledger: Ledger) -> set[Job]:
    """The jobs whose outputs are then up to date. Each of the others has had its line."""
    work = {job: ledger.work(job.inputs) for job in jobs if not job.piped}
    done = {job for job in work if options.resume and ledger.has(work[job], job.output)}
    due = [job for job in jobs if job not in done]
    outputs = [job.output for job in due]
    check_outputs(outputs, inputs_of(options, jobs), worker.command, worker.is_result, worker.force)
    if options.resume:
        remove_partial_files(outputs)  # of a run that was killed
    for job, reason in run_jobs(worker, due, options.jobs, options.scheduler, say):
        if reason:
            fail(reason)
            continue
        done.add(job)
        if job in work:
            ledger.add(work[job], job.output)
    if skipped := len(jobs) - len(due):
        say(f"skipped {skipped} of {len(jobs)} files, which were finished")
    return done


def summarise(jobs: int, done: int) -> int:
    if done < jobs > 1:
        fail(f"{jobs - done} of {jobs} files failed")
    return int(done < jobs)
