"""Inverts many audio files, in parallel and in bounded memory."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream_inv.animation.shapes import Blendshapes
from stream_inv.arrays import Array
from stream_inv.audio.files import AUDIO_SUFFIXES, AudioFile
from stream_inv.corpus.folder import READERS, read_table
from stream_inv.engine.frames import Frames
from stream_inv.engine.inverter import Inverter
from stream_inv.errors import InputError
from stream_inv.files import protect_inputs, visible_files
from stream_inv.progress import progress, progress_bar
from stream_inv.sinks.tables import FORMATS, format_of, frame_columns, write_table

_BYTES_FOR_A_WORKER = 1_500_000  # less audio than this is done before a process could start


class Job(NamedTuple):
    audio: Path
    output: Path
    kind: str


@dataclass(frozen=True)
class Worker:
    make_inverter: Callable[[int], Inverter]
    shapes: Blendshapes | None
    channel: int | None

    def __call__(self, job: Job, show_progress: bool = False) -> str | None:
        """Why the job failed, if it did."""
        try:
            with AudioFile(job.audio, self.channel) as audio:
                inverter = self.make_inverter(audio.rate)
                shapes = self.shapes.names if self.shapes else ()
                names = [*frame_columns(inverter.channels), *shapes]
                write_table(job.output, job.kind, names, self._rows(audio, inverter, show_progress))
        except InputError as error:
            return str(error)
        except OSError as error:
            return f"cannot write {job.output}: {error.strerror}"
        return None

    def _rows(self, audio: AudioFile, inverter: Inverter, show_progress: bool) -> Iterator[Array]:
        bar = show_progress and progress_bar("inverting", total=audio.length, unit_scale=True)
        for block in audio:
            yield self._table(inverter.push(block))
            if bar is not False:
                bar.update(len(block))
        yield self._table(inverter.flush())

    def _table(self, frames: Frames) -> Array:
        shapes = [self.shapes(frames)] if self.shapes else []
        return np.column_stack([frames.time, frames.position, frames.std, frames.speech, *shapes])


def plan(
    inputs: Sequence[Path], target: str, chosen: str | None, keep: Sequence[Path]
) -> list[Job]:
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
                files = [f for f in visible_files(path) if f.suffix.lower() in AUDIO_SUFFIXES]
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
        if _is_measurement(job.output):
            raise InputError(f"{job.output} looks like measured data; choose another output")
    protect_inputs([job.output for job in jobs], [*(job.audio for job in jobs), *keep])
    return jobs


def run_jobs(worker: Worker, jobs: Sequence[Job], processes: int) -> Iterator[str]:
    """Yields the reason for each job that fails, and goes on with the rest."""
    size = sum(job.audio.stat().st_size for job in jobs if job.audio.exists())
    processes = min(processes, len(jobs), size // _BYTES_FOR_A_WORKER)
    if processes <= 1:
        results = (worker(job, show_progress=len(jobs) == 1) for job in jobs)
        yield from filter(None, progress(results, "inverting", total=len(jobs)))
        return
    with multiprocessing.get_context("spawn").Pool(processes, _adopt, (worker,)) as pool:
        done = pool.imap(_work, jobs, chunksize=1 + len(jobs) // (50 * processes))
        yield from filter(None, progress(done, "inverting", total=len(jobs)))
        pool.close()
        pool.join()


def _is_measurement(path: Path) -> bool:
    """A sensor track has its audio's stem, just as our output does, but has no std."""
    if not (path.is_file() and path.suffix.lower() in READERS):
        return False
    with path.open("rb") as file:
        if b"_std" in file.read(4096):
            return False
    try:
        return bool(read_table(path))
    except InputError:
        return False


_worker: Worker


def _adopt(worker: Worker) -> None:
    global _worker
    _worker = worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C by terminating us,
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # which must remove any partial file


def _work(job: Job) -> str | None:
    return _worker(job)
