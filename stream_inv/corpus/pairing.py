"""Which of a folder's files belong together."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from stream_inv.audio.files import AUDIO_SUFFIXES, sound_files
from stream_inv.corpus.formats.mview import is_mview
from stream_inv.corpus.formats.ndi import is_corrected
from stream_inv.corpus.formats.readers import READERS
from stream_inv.corpus.labels import LABEL_SUFFIXES
from stream_inv.files import visible_files

LeaveOut = Callable[[str], None]


@dataclass(frozen=True)
class Files:
    name: str
    track: Path
    audio: Path | None  # unless the track holds it
    labels: Path | None


class Group(NamedTuple):
    """One recording. It has audio, a track, or both."""

    track: Path | None
    audio: Path | None
    labels: Path | None


def name_of(track: Path, folder: Path) -> str:
    return track.relative_to(folder).with_suffix("").as_posix()


def pair(folder: Path, leave_out: LeaveOut) -> Iterator[Files]:
    """The recordings that have both sound and sensors."""
    for track, audio, labels in group(folder, leave_out, sensors=True):
        if track and (audio or track.suffix.lower() == ".mat"):
            yield Files(name_of(track, folder), track, audio, labels)
        elif alone := track or audio:
            lacking = "audio" if track else "track"
            leave_out(f"{alone.relative_to(folder)}: no {lacking} has its name")


def group(folder: Path, leave_out: LeaveOut, sensors: bool) -> list[Group]:
    """By stem, across folders. Where a stem recurs, a file goes with the audio that is nearest.

    Without `sensors`, the only tracks are MVIEW files that stand in for audio.
    """
    by_stem = defaultdict(list)
    for path in _without_raw_copies(visible_files(folder), folder, leave_out if sensors else None):
        by_stem[path.stem[: -4 if is_corrected(path) else None].casefold()].append(path)
    found: list[Group] = []
    for paths in by_stem.values():
        audio, tracks = sound_files(_ending(paths, AUDIO_SUFFIXES)), _ending(paths, READERS)
        if not sensors:
            tracks = [] if audio else list(filter(is_mview, _ending(paths, [".mat"])))
        # Text is a transcript or an export if there is another track, and notes if it is alone.
        tracks = [path for path in tracks if path.suffix.lower() != ".txt"] or tracks
        if len(paths) > 1 or not _ending(paths, [".txt"]):
            found += _match(audio, tracks, _ending(paths, LABEL_SUFFIXES), folder, leave_out)
    return sorted(found, key=lambda files: _natural_order(files.track or files.audio))


def _match(
    audio: list[Path], tracks: list[Path], labels: list[Path], folder: Path, leave_out: LeaveOut
) -> Iterator[Group]:
    homes, spare = {path.parent for path in audio}, list(tracks)
    groups = []
    for home in sorted(homes):
        own = _nearest(home, homes, tracks)
        groups.append((home, own, [path for path in audio if path.parent == home]))
        spare = [path for path in spare if path not in own]
    for home in sorted({path.parent for path in spare}):
        groups.append((home, [path for path in spare if path.parent == home], []))
    homes = {home for home, _, _ in groups}
    for home, own, sounds in groups:
        marks = (_nearest(home, homes, _ending(labels, [suffix])) for suffix in LABEL_SUFFIXES)
        if len(own) > 1 or len(sounds) > 1:
            names = " and ".join(str(path.relative_to(folder)) for path in own + sounds)
            leave_out(f"{names}: keep one track and one audio file of each name")
            continue
        if len(found := next(filter(None, marks), [])) > 1:
            names = " and ".join(str(path.relative_to(folder)) for path in found)
            leave_out(f"{names}: keep one label file of each name")
        yield Group(*(kind[0] if len(kind) == 1 else None for kind in (own, sounds, found)))


def _nearest(home: Path, homes: set[Path], paths: list[Path]) -> list[Path]:
    """Of those that are nearer to `home` than to the others, the nearest."""

    def nearness(path: Path, home: Path = home) -> tuple[bool, int]:
        return path.parent == home, len(set(path.parent.parts) & set(home.parts))

    own = [p for p in paths if all(nearness(p) > nearness(p, other) for other in homes - {home})]
    return [path for path in own if nearness(path) == max(map(nearness, own))]


def _without_raw_copies(paths: list[Path], folder: Path, leave_out: LeaveOut | None) -> list[Path]:
    """Tracks from before the correction for the head or the bite plate lie in other coordinates."""
    sessions = {path.parent.parent for path in paths if path.parent.name.lower() == "pos"}
    corrected = {path.stem[:-4].casefold() for path in paths if is_corrected(path)}
    kept = []
    for path in paths:
        if corrected and path.suffix.lower() == ".tsv" and not is_corrected(path):
            if leave_out and path.stem.casefold() not in corrected:
                leave_out(f"{path.relative_to(folder)}: unlike the others, it has no _BPC version")
        elif not (path.parent.name.lower() == "rawpos" and path.parent.parent in sessions):
            kept.append(path)
    return kept


def _ending(paths: list[Path], suffixes: Collection[str]) -> list[Path]:
    return [path for path in paths if path.suffix.lower() in suffixes]


def _natural_order(path: Path | None) -> list[str]:
    return [part.zfill(20) for part in re.split(r"(\d+)", str(path).casefold())]
