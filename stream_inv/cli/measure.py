"""`stream-inv measure`."""

import shutil
import tempfile
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from stream_inv.cli.console import say
from stream_inv.cli.options.audio import add_channel
from stream_inv.cli.options.batch import add_batch, finish, settings_of, summarise
from stream_inv.cli.options.corpus import add_layout, add_no_check, layout_from
from stream_inv.cli.options.model import add_model
from stream_inv.cli.options.variables import add_palate
from stream_inv.drivers.batch import Worker
from stream_inv.drivers.ledger import Ledger
from stream_inv.drivers.measuring import NO_TOKENS, RowWriter, Study, open_study, row_jobs
from stream_inv.errors import InputError
from stream_inv.files import is_pipe
from stream_inv.phonetics.landmarks import GESTURES
from stream_inv.phonetics.tokens import Design


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="audio with TextGrids of the same names")
    add("--tier", metavar="NAME", help="the tokens' tier, if there are several")
    add("-o", "--output", type=Path, required=True, metavar="OUT.csv")
    add("--at", nargs="+", metavar="POINT", help="as in 25%% 50%% 75%% (default: the middle)")
    add("--trajectory", type=int, metavar="N", help="a row for each of N points, from start to end")
    add("--landmarks", action="store_true", help="add gestures' landmarks, and TextGrids of them")
    add("--gesture", choices=GESTURES, help="whose landmarks (default: by each label)")
    add("--measured", action="store_true", help="use the folder's sensor tracks, not estimates")
    for add_group in (add_palate, add_channel, add_model, add_layout, add_no_check, add_batch):
        add_group(parser)


def run(options: Namespace) -> int:
    choices = options.at, options.trajectory, options.landmarks, options.gesture
    notes: list[str] = []
    study = open_study(
        options.folder,
        Design.parse(options.tier, *choices),
        options.output,
        force=options.force,
        model=options.model,
        settings={
            "method": options.method,
            "lag_ms": "full" if options.lag is None else options.lag,
            "exact_search": options.exact_search,
        },
        channel=options.channel,
        layout=layout_from(options),
        measured=options.measured,
        check=not options.no_check,
        palate=options.palate,
        report=notes.append,
    )
    for note in notes:  # only now, so that a refusal is one line
        say(note)
    return _measure(options, study)


def _measure(options: Namespace, study: Study) -> int:
    """Each recording's rows wait in a hidden folder, which stays only if the run is cut short."""
    design, recordings, source, results = study
    assert results
    table = results.table
    parts = Path(tempfile.mkdtemp()) if is_pipe(table) else table.with_name(f".{table.name}.rows")
    parts.mkdir(mode=0o700, exist_ok=True)
    jobs = row_jobs(recordings, parts)
    ledger = Ledger(settings_of(options))
    work = {
        job: ledger.work(job.inputs, each.name, source.identity(each)) for job, each in jobs.items()
    }
    earlier = results.earlier() if options.resume else {}
    kept = {job for job in jobs if jobs[job].name in earlier and ledger.has(work[job], table)}
    names = {job.output.name: each.name for job, each in jobs.items()}
    worker = Worker("measure", RowWriter(design, source, names), Path.is_file, True)
    try:
        done = finish(options, work, worker, ledger, kept)
    finally:
        with suppress(OSError):
            parts.rmdir()  # if it is empty
    rows = {
        jobs[job].name: earlier[jobs[job].name] if job in kept else job.output.read_bytes()
        for job in done
    }
    if any(rows.values()):
        results.check([], options.force)  # they may be new
        results.save(design.header(source), rows)
        for job in done:
            ledger.add(work[job], table)
    shutil.rmtree(parts, ignore_errors=True)
    if done and not any(rows.values()):
        raise InputError(NO_TOKENS)
    if results.grids and done:
        say(f"the landmarks' TextGrids are in {results.folder}")
    return summarise(len(jobs), len(done))
