"""A folder's labelled recordings."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from stream_inv.corpus.folder import read_corpus
from stream_inv.corpus.labels import choose_tier, read_tiers
from stream_inv.corpus.layout import Layout
from stream_inv.corpus.pairing import group, name_of
from stream_inv.corpus.prepare import check_corpus, faulty_recordings
from stream_inv.errors import InputError
from stream_inv.files import visible_files

_TRACE = re.compile(r"(.*[\W_])?pal(ate)?([\W_].*)?\.(dat|txt|csv|tsv)", re.IGNORECASE)
_GRID = re.compile(r".*(?<!\.landmarks)\.TextGrid", re.IGNORECASE)


class Recording(NamedTuple):
    name: str  # its audio's path in the folder, or else its track's
    source: Path  # the audio, or with sensors the track
    labels: Path
    audio: Path | None = None  # beside a track


def find_recordings(folder: Path, sensors: bool, report: Callable[[str], None]) -> list[Recording]:
    """`report` is told of each one that lacks a part."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    found, left_out = [], list[str]()
    groups = group(folder, left_out.append, sensors)
    paired = {each.labels for each in groups}
    for path in visible_files(folder):
        if _GRID.fullmatch(path.name) and path not in paired:
            left_out.append(f"{path.relative_to(folder)}: no recording goes with it")
    for track, audio, labels in groups:
        source, named = track if sensors else audio or track, audio or track
        if not labels and track and track.suffix.lower() == ".mat":
            labels = track
        if source and labels and named:
            name = named.relative_to(folder).as_posix()
            found.append(Recording(name, source, labels, audio if sensors else None))
        elif named and not is_trace(named):
            lacking = "TextGrid" if source else "track"
            left_out.append(f"{named.relative_to(folder)}: no {lacking} has its name")
    if not found:
        reason = left_out[-1] if left_out else f"it has no {'track' if sensors else 'audio'}"
        raise InputError(f"nothing to measure in {folder}: {reason}")
    for reason in left_out:
        report(f"left out {reason}")
    return found


def check_tier(recordings: Sequence[Recording], name: str | None) -> None:
    """A name that no file has is one mistake, and gets one line."""
    for recording in recordings:
        try:
            tiers = read_tiers(recording.labels)
        except InputError as error:
            fault = str(error)
            continue
        try:
            choose_tier(tiers, name)
            return
        except InputError as error:
            fault = f"{recording.labels}: {error}"
    raise InputError(fault)


def is_trace(path: Path) -> bool:
    """By its name."""
    return bool(_TRACE.fullmatch(path.name))


def without_faulty(
    folder: Path,
    recordings: list[Recording],
    layout: Layout,
    channel: int | None,
    report: Callable[[str], None],
) -> list[Recording]:
    """Checks the tracks against their audio, and acts on that as `train` does."""
    try:
        corpus = read_corpus(folder, layout, audio_channel=channel)
    except InputError as error:
        report(f"the tracks are not checked against their audio: {error}")
        return recordings
    faulty = faulty_recordings(corpus, check_corpus(corpus), report)
    return [each for each in recordings if name_of(each.source, folder) not in faulty]
