"""Makes one output from each of many audio files: here, in several processes, or on a cluster."""

import os
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from stream_inv.audio.files import STANDARD_INPUT
from stream_inv.corpus.sound import recordings_in
from stream_inv.errors import InputError
from stream_inv.files import check_outputs, is_pipe, remove_partial_files, replacing
from stream_inv.progress import progress
from stream_inv.sinks.pipe import is_closed_pipe

_BYTES_FOR_A_WORKER = 4_000_000  # less audio than this is done before a process could start


class Job(NamedTuple):
    audio: Path
    output: Path
    beside: tuple[Path, ...] = ()  # whatever else it reads
    alone: bool = False  # it may show its own progress

    @property
    def inputs(self) -> tuple[Path, ...]:
        return self.audio, *self.beside

    @property
    def piped(self) -> bool:
        return self.audio == STANDARD_INPUT or is_pipe(self.audio) or is_pipe(self.output)


Outcome = tuple[Job, str | None]  # and why it failed, if it did
_Outcomes = Generator[Outcome]


@dataclass(frozen=True)
class Worker:
    """It travels to other processes, so all its parts must pickle."""

    command: str
    write: Callable[[Job, BinaryIO], None]
    is_result: Callable[[Path], bool]
    force: bool

    def __call__(self, job: Job) -> str | None:
        """Why the job failed, if it did."""
        try:
            check_outputs([job.output], [], self.command, self.is_result, self.force)  # may be new
            with replacing(job.output) as file:
                self.write(job, file)
        except InputError as error:
            return str(error)
        except OSError as error:
            if is_closed_pipe(error):
                raise
            return f"cannot write {job.output}: {error.strerror}"
        return None


def plan(inputs: Sequence[Path], target: str, ending: str, endings: Collection[str]) -> list[Job]:
    """One file goes to the file `target`; more go into that folder, as they lie in theirs.

    There they get `ending`. A target with one of `endings` is not taken for a new folder.
    """
    output = Path(target)
    if len(inputs) == 1 and not (
        inputs[0].is_dir() or output.is_dir() or target.endswith(("/", os.sep))
    ):
        return [Job(inputs[0], output)]
    if output.is_file() or not output.is_dir() and output.suffix[1:].lower() in endings:
        raise InputError(f"several inputs need a folder for -o, not the file {output}")
    found: dict[Path, Path] = {}
    for path in inputs:
        if not (files := recordings_in(path) if path.is_dir() else [path]):
            raise InputError(f"{path} holds no audio file")
        found |= {file: file.relative_to(path if path.is_dir() else path.parent) for file in files}
    jobs = [Job(file, output / name.with_suffix(f".{ending}")) for file, name in found.items()]
    claimed: dict[str, Path] = {}
    for job in jobs:
        if (first := claimed.setdefault(str(job.output).casefold(), job.audio)) != job.audio:
            raise InputError(f"{first} and {job.audio} would both be written to {job.output}")
    return jobs


def run_jobs(
    worker: Worker,
    jobs: Sequence[Job],
    processes: int | None = None,
    scheduler: str | None = None,
    notice: Callable[[str], None] = lambda _: None,
) -> Iterator[Outcome]:
    """Each job as it ends. One that fails does not stop the rest."""
    processes = min(processes or _useful_processes(jobs), len(jobs))
    piped = any(job.piped for job in jobs)  # no other process has our pipes
    if scheduler and piped:
        raise InputError("a cluster cannot reach a pipe; give --scheduler files")
    if scheduler and jobs:
        outcomes = _on_cluster(worker, jobs, scheduler, notice)
    elif processes > 1 and not piped:
        outcomes = _in_processes(worker, jobs, processes)
    else:
        outcomes = ((job, worker(job._replace(alone=len(jobs) == 1))) for job in jobs)
    with closing(outcomes):
        yield from progress(outcomes, worker.command, total=len(jobs))


def _in_processes(worker: Worker, jobs: Sequence[Job], processes: int) -> _Outcomes:
    from stream_inv.drivers.pool import Died, run_in_processes

    def clear_up(job: Job, _: int) -> None:
        remove_partial_files([job.output])

    for job, result in run_in_processes(worker, jobs, processes, clear_up):
        if isinstance(result, Died):
            result = f"{job.audio}: the process that had it died (status {result.status})"
        yield job, result


def _on_cluster(
    worker: Worker, jobs: Sequence[Job], scheduler: str, notice: Callable[[str], None]
) -> _Outcomes:
    from stream_inv.drivers.cluster import run_on_cluster

    sent = {  # the workers have working folders of their own
        Job(job.audio.absolute(), job.output.absolute(), tuple(map(Path.absolute, job.beside))): job
        for job in jobs
    }
    for job, result in run_on_cluster(worker, list(sent), scheduler, notice):
        if isinstance(result, Exception):
            result = f"{sent[job].audio}: {result}"
        elif result is None and not os.path.exists(job.output) and not _appears(job.output):
            result = f"{job.output} was written on a disk that this machine does not share"
        yield sent[job], result
    remove_partial_files(job.output for job in jobs)  # of workers that died


def _appears(path: Path) -> bool:
    """A network file system may remember that it was absent, until its folder is read again."""
    return path in path.parent.glob("*")


def _useful_processes(jobs: Sequence[Job]) -> int:
    size = sum(os.path.getsize(job.audio) for job in jobs if os.path.isfile(job.audio))
    return min(os.process_cpu_count() or 1, size // _BYTES_FOR_A_WORKER)
