"""Inverts many audio files, in parallel and in bounded memory."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from stream_inv.animation.shapes import Blendshapes
from stream_inv.audio.files import STANDARD_INPUT, AudioFile, sound_files
from stream_inv.drivers.pool import Died, run_in_processes
from stream_inv.engine.inverter import Inverter
from stream_inv.errors import InputError
from stream_inv.files import check_outputs, is_pipe, remove_partial_files, replacing, visible_files
from stream_inv.progress import progress, progress_bar
from stream_inv.sinks.columns import Columns
from stream_inv.sinks.fanout import Fanout
from stream_inv.sinks.formats import FORMATS, format_of, is_result
from stream_inv.sinks.pipe import is_closed_pipe

_BYTES_FOR_A_WORKER = 4_000_000  # less audio than this is done before a process could start


class Job(NamedTuple):
    audio: Path
    output: Path
    kind: str


@dataclass(frozen=True)
class Worker:
    make_inverter: Callable[[int], Inverter]
    shapes: Blendshapes
    shape_columns: bool
    channel: int | None
    force: bool

    def __call__(self, job: Job, show_progress: bool = False) -> str | None:
        """Why the job failed, if it did."""
        try:
            check_outputs([job.output], [], "invert", is_result, self.force)  # it may be new
            with AudioFile(job.audio, self.channel) as audio, replacing(job.output) as file:
                inverter = self.make_inverter(audio.rate)
                table = FORMATS[job.kind].open(
                    file, Columns(inverter.channels, self.shape_columns), True
                )
                _invert(
                    audio,
                    inverter,
                    Fanout([table], inverter.frame_rate, self.shapes),
                    show_progress,
                )
        except InputError as error:
            return str(error)
        except OSError as error:
            if is_closed_pipe(error):
                raise
            return f"cannot write {job.output}: {error.strerror}"
        return None


def _invert(audio: AudioFile, inverter: Inverter, sinks: Fanout, show_progress: bool) -> None:
    bar = show_progress and progress_bar("inverting", total=audio.length, unit_scale=True)
    for block in audio:
        sinks.write(inverter.push(block))
        if bar is not False:
            bar.update(len(block))
    sinks.write(inverter.flush())
    sinks.close()


def plan(inputs: Sequence[Path], target: str, chosen: str | None) -> list[Job]:
    """One file goes to the file `target`; more go into that folder, as they lie in theirs."""
    output = Path(target)
    if len(inputs) == 1 and not (
        inputs[0].is_dir() or output.is_dir() or target.endswith(("/", os.sep))
    ):
        jobs = [Job(inputs[0], output, format_of(output, chosen))]
    elif output.is_file() or not output.is_dir() and output.suffix[1:].lower() in FORMATS:
        raise InputError(f"several inputs need a folder for -o, not the file {output}")
    else:
        found: dict[Path, Path] = {}
        for path in inputs:
            files = [path]
            if path.is_dir():
                files = sound_files(visible_files(path))
            if not files:
                raise InputError(f"{path} holds no audio file")
            found |= {
                file: file.relative_to(path if path.is_dir() else path.parent) for file in files
            }
        kind = chosen or "csv"
        jobs = [
            Job(file, output / name.with_suffix(f".{kind}"), kind) for file, name in found.items()
        ]
    claimed: dict[str, Path] = {}
    for job in jobs:
        if (first := claimed.setdefault(str(job.output).casefold(), job.audio)) != job.audio:
            raise InputError(f"{first} and {job.audio} would both be written to {job.output}")
    return jobs


def run_jobs(worker: Worker, jobs: Sequence[Job], processes: int | None) -> Iterator[str]:
    """Yields the reason for each job that fails, and goes on with the rest."""
    processes = min(processes or _useful_processes(jobs), len(jobs))
    if any(job.audio == STANDARD_INPUT or is_pipe(job.audio) for job in jobs):
        processes = 1  # no other process has our pipes
    if processes <= 1:
        results = (worker(job, show_progress=len(jobs) == 1) for job in jobs)
    else:
        results = (_reason(*done) for done in run_in_processes(worker, jobs, processes, _clear_up))
    yield from filter(None, progress(results, "inverting", total=len(jobs)))


def _useful_processes(jobs: Sequence[Job]) -> int:
    size = sum(os.path.getsize(job.audio) for job in jobs if os.path.isfile(job.audio))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, size // _BYTES_FOR_A_WORKER)


def _reason(job: Job, result: str | None | Died) -> str | None:
    if isinstance(result, Died):
        return f"{job.audio}: the process that was inverting it died (status {result.status})"
    return result


def _clear_up(job: Job, process: int) -> None:
    remove_partial_files(job.output, process)
