"""One or more folders as a corpus, with its speakers told apart."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path

from stream_inv.corpus.folder import read_corpus
from stream_inv.corpus.layout import Layout, misplaced
from stream_inv.corpus.utterance import Corpus
from stream_inv.errors import InputError, tell

Folder = str | os.PathLike[str]


def load_corpus(
    folders: Folder | Iterable[Folder],
    *,
    sensors: str | None = None,
    axes: str | None = None,
    units: str | None = None,
    lateral: bool = False,
    offset_ms: float = 0,
    sensor_rate: float | None = None,
    leave_out: str | Iterable[str] = (),
    speaker: str | None = None,
    group: str | None = None,
    exclude_silence: bool = False,
    channel: int | None = None,
    report: Callable[[str], None] = tell,
) -> Corpus:
    """Reads a folder of audio with sensor tracks, or a list with one folder for each speaker.

    The keywords are the commands' options, as in `sensors="tongue_tip=7,jaw=4"`. `report` is told
    how the files were understood and what was left out; by default that is logged.

    The result has `channels` and `utterances`. Each of those has a `name`, a `speaker`, `samples`
    (n,) at 16 kHz, and its track: `time` (m,) in seconds and `position` (m, channels) in mm, x
    forward and y up, with NaN in dropouts.

    >>> corpus = load_corpus("recordings")
    >>> corpus.channels[:2], corpus.utterances[0].position.shape
    (('upper_lip_x', 'upper_lip_y'), (301, 8))
    """
    paths = [Path(folders)] if isinstance(folders, str | os.PathLike) else [*map(Path, folders)]
    settings = {"lateral": lateral, "offset_ms": offset_ms, "sensor_rate": sensor_rate}
    layout, parts = Layout.parse(sensors, axes, units, leave_out, **settings), []
    for path, prefix in zip(paths, _prefixes(paths), strict=True):
        part = read_corpus(
            path,
            layout,
            exclude_silence=exclude_silence,
            audio_channel=channel,
            report=report,
            prefix=prefix,
            speaker_of=None if speaker is None else lambda name: _key("speaker", speaker, name),
        )
        parts.append(part)
    layout.check_left_out({name for part in parts for name in part.layout.leave_out})
    corpus = _joined(parts, report)
    _report_speakers(corpus, report)
    if group is None:
        return corpus
    keys = (_key("group", group, each.name.rpartition("/")[2]) for each in corpus.utterances)
    utterances = [replace(each, sentences=[(0, inf, next(keys))]) for each in corpus.utterances]
    return replace(corpus, utterances=utterances)


def _prefixes(paths: Sequence[Path]) -> list[str]:
    """Among several folders, as much of each one's path as tells it from the others."""
    real = [path.resolve() for path in paths]
    if not real or any(
        a.is_relative_to(b) for i, a in enumerate(real) for b in real[:i] + real[i + 1 :]
    ):
        raise InputError("name one or more folders, none of them twice or inside another")
    for depth in range(1, max(len(path.parts) for path in real) + 1):
        names = ["/".join(path.parts[-depth:]) for path in real]
        if len(set(names)) == len(names):
            break
    return names if len(names) > 1 else [""]


def _key(option: str, pattern: str, name: str) -> str:
    """What the pattern matches in the name, or its groups do."""
    try:
        found = re.search(pattern, name, re.IGNORECASE)
    except re.error as error:
        raise InputError(f"--{option} is not a regular expression: {error}") from None
    if not found:
        raise InputError(f"--{option} {pattern!r} does not match {name}")
    return "".join(found.groups("") or found[0]).casefold()


def _joined(parts: Sequence[Corpus], report: Callable[[str], None]) -> Corpus:
    """On the channels that all have."""
    if len(parts) == 1:
        return parts[0]
    channels = tuple(name for name in parts[0].channels if all(name in p.channels for p in parts))
    if not channels:
        raise InputError("the folders have no channel in common")
    if others := sorted({name for part in parts for name in part.channels} - set(channels)):
        report(f"left out {', '.join(others)}: not every folder has them")
    utterances, stuck = [], dict[str, list[str]]()
    for part in parts:
        columns = [part.channels.index(name) for name in channels]
        utterances += [replace(u, position=u.position[:, columns]) for u in part.utterances]
        stuck |= {name: stuck.get(name, []) + own for name, own in part.stuck.items()}
    axes = {part.layout.axes for part in parts}
    layout = replace(parts[0].layout, axes=axes.pop() if len(axes) == 1 else None)
    return Corpus(channels, utterances, layout, stuck)


def _report_speakers(corpus: Corpus, report: Callable[[str], None]) -> None:
    speakers = corpus.speakers()
    if len(speakers) > 1:
        each = (
            f"{name} ({len(own.utterances)} recordings, such as {own.utterances[0].name})"
            for name, own in speakers.items()
        )
        report(f"there are {len(speakers)} speakers, each in their own place: {', '.join(each)}")
    for own in speakers.values():
        if problem := misplaced(own.middle()):
            report(f"the axes or the sensors' names look wrong: {problem}")
