"""Many files at once: the same options and messages for every command that takes them."""

import glob
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Mapping, Sequence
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


def inputs_of(options: Namespace, jobs: Iterable[Job]) -> list[Path]:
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
    ledger = Ledger(settings_of(options))
    done = finish(options, {job: ledger.work(job.inputs) for job in jobs}, worker, ledger)
    return summarise(len(jobs), len(done))


def finish(
    options: Namespace,
    work: Mapping[Job, bytes],
    worker: Worker,
    ledger: Ledger,
    kept: Iterable[Job] = (),
) -> set[Job]:
    """The jobs that are then up to date, `kept` among them. The others have had a line."""
    done = set(kept)
    if options.resume:
        done |= {job for job in work if not job.piped and ledger.has(work[job], job.output)}
    due = [job for job in work if job not in done]
    outputs = [job.output for job in due]
    check_outputs(outputs, inputs_of(options, work), worker.command, worker.is_result, worker.force)
    if options.resume:
        remove_partial_files(outputs)  # of a run that was killed
    for job, reason in run_jobs(worker, due, options.jobs, options.scheduler, say):
        if reason:
            fail(reason)
        else:
            done.add(job)
            ledger.add(work[job], job.output)
    if skipped := len(work) - len(due):
        say(f"skipped {skipped} of {len(work)} files, which were finished")
    return done


def summarise(jobs: int, done: int) -> int:
    if done < jobs > 1:
        fail(f"{jobs - done} of {jobs} files failed")
    return int(done < jobs)
