"""Measures a folder's tokens, from estimates or from sensors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from stream_inv.arrays import Array
from stream_inv.corpus.layout import Layout
from stream_inv.drivers.batch import Job
from stream_inv.drivers.inverting import inverted
from stream_inv.engine.inverter import Inverter
from stream_inv.engine.pipeline import Lag
from stream_inv.errors import InputError, tell
from stream_inv.model.parameters import Model
from stream_inv.model.storage import load_model
from stream_inv.phonetics.recordings import Recording, check_tier, find_recordings, without_faulty
from stream_inv.phonetics.results import Results, format_rows
from stream_inv.phonetics.sensors import Sensors
from stream_inv.phonetics.tokens import Design, Source, Trajectory
from stream_inv.phonetics.variables import Tract

File = str | PathLike[str]
NO_TOKENS = "that tier has no labelled interval"


class Study(NamedTuple):
    design: Design
    recordings: Sequence[Recording]
    source: Source
    results: Results | None


@dataclass
class Estimates:
    make_inverter: Callable[[int], Inverter]
    channel: int | None
    tract: Tract
    estimated = True

    def identity(self, recording: Recording) -> object:
        return None

    def __call__(self, recording: Recording) -> Trajectory:
        with inverted(Job(recording.source, Path()), self.make_inverter, self.channel) as (
            _,
            blocks,
        ):
            parts = [(frames.time, frames.position, frames.std) for frames in blocks]
        time, position, std = map(np.concatenate, zip(*parts, strict=True))
        return Trajectory(time, position, std, self.tract)


@dataclass(frozen=True)
class RowWriter:
    """A batch's job is one recording, and its output that recording's rows."""

    design: Design
    source: Source
    names: Mapping[str, str]  # the recordings', by their outputs'

    def __call__(self, job: Job, file: BinaryIO) -> None:
        recording = Recording(self.names[job.output.name], *job.inputs)
        rows = self.design.rows(recording, self.source)
        file.write(format_rows(self.design.header(self.source), rows))


def measure(
    folder: File,
    tier: str | None = None,
    *,
    at: Iterable[str | float] | None = None,
    trajectory: int | None = None,
    landmarks: bool = False,
    gesture: str | None = None,
    model: Model | File | None = None,
    method: str | None = None,
    lag_ms: Lag = "full",
    channel: int | None = None,
    measured: bool = False,
    check: bool = True,
    palate: File | None = None,
    output: File | None = None,
    report: Callable[[str], None] = tell,
    **layout: Any,
) -> dict[str, Array]:
    """The table of `stream-inv measure`, by column. `pandas.DataFrame` takes it as it is.

    The keywords are the command's options, and `layout` those of `load_corpus` that describe the
    sensors. With an `output`, the command's files are written too. `report` is told what was left
    out; by default that is logged. A recording that cannot be read raises InputError.
    """
    design = Design.parse(tier, at, trajectory, landmarks, gesture)
    _, recordings, source, results = open_study(
        Path(folder),
        design,
        Path(output) if output else None,
        force=False,
        model=model,
        settings={"method": method, "lag_ms": lag_ms},
        channel=channel,
        layout=Layout.parse(**layout),
        measured=measured,
        check=check,
        palate=None if palate is None else Path(palate),
        report=report,
    )
    header = design.header(source)
    rows = {each.name: list(design.rows(each, source)) for each in recordings}
    if not any(rows.values()):
        raise InputError(NO_TOKENS)
    if results:
        results.save(header, {name: format_rows(header, own) for name, own in rows.items()})
    columns = zip(*(row for own in rows.values() for row in own), strict=True)
    return dict(zip(header, map(np.array, columns), strict=True))


def open_study(
    folder: Path,
    design: Design,
    output: Path | None,
    *,
    force: bool,
    model: Model | File | None,
    settings: Mapping[str, Any],
    channel: int | None,
    layout: Layout,
    measured: bool,
    check: bool,
    palate: Path | None,
    report: Callable[[str], None],
) -> Study:
    """The quickest refusals come first. `settings` are an `Inverter`'s."""
    if measured and model:
        raise InputError("give --model or --measured, not both")
    if layout != Layout() and not measured:
        raise InputError("options that describe sensors go with --measured")
    recordings = find_recordings(folder, measured, report)
    results = Results(output, recordings, design.landmarks) if output else None
    if results:
        results.check([Path(model) if isinstance(model, str | PathLike) else None, palate], force)
    check_tier(recordings, design.tier)
    if measured:
        if check:
            recordings = without_faulty(folder, recordings, layout, channel, report)
        sensors = Sensors(folder, recordings, layout, palate, report)
        return Study(design, sensors.recordings, sensors, results)
    model = model if isinstance(model, Model) else load_model(model)
    make_inverter = partial(Inverter, model=model, **settings)
    make_inverter()  # it refuses bad settings
    estimates = Estimates(make_inverter, channel, Tract.of(model, palate))
    return Study(design, recordings, estimates, results)


def row_jobs(recordings: Sequence[Recording], folder: Path) -> dict[Job, Recording]:
    """Their outputs lie in `folder`, under names that stay the same from run to run."""
    return {
        Job(
            each.source,
            folder / sha256(ascii(each.name).encode()).hexdigest()[:32],
            tuple(filter(None, (each.labels, each.audio))),
        ): each
        for each in recordings
    }
