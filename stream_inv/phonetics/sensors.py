"""Measured tracks, each with its own speaker's palate."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from stream_inv.arrays import Array
from stream_inv.corpus.formats.readers import read_table
from stream_inv.corpus.harmonise import STRAY_MM
from stream_inv.corpus.layout import Layout, check_anatomy, in_order
from stream_inv.corpus.pairing import name_of
from stream_inv.corpus.speakers import find_speakers
from stream_inv.corpus.track import Track, clean_track, without
from stream_inv.corpus.utterance import Corpus, Utterance
from stream_inv.errors import InputError
from stream_inv.files import visible_files
from stream_inv.phonetics.palate import Palate, reach, read_palate
from stream_inv.phonetics.recordings import Recording, is_trace
from stream_inv.phonetics.tokens import Trajectory
from stream_inv.phonetics.variables import Tract, usual_position
from stream_inv.progress import progress

_KEPT_SAMPLES = 400_000  # of all the tracks, to find speakers and palates by


class Sensors:
    """Making it reads every track once. `report` is told how they were understood.

    `recordings` are those that the layout does not leave out.
    """

    estimated = False

    def __init__(
        self,
        folder: Path,
        recordings: Sequence[Recording],
        layout: Layout,
        trace: Path | None,
        report: Callable[[str], None],
    ) -> None:
        self._layout, self._axes, self._left_out = layout, tuple[str, ...](), set[str]()
        against = {each: layout.words_against(name_of(each.source, folder)) for each in recordings}
        self.recordings = [each for each in recordings if not against[each]]
        tracks = self._survey(self.recordings, report)
        layout.check_left_out(self._left_out.union(*against.values()))
        channels = in_order(name for track in tracks.values() for name in track.channels)
        speakers = _speakers(tracks)
        several = len(speakers) > 1
        if trace and several:
            raise InputError(f"--palate is one speaker's, but there are {', '.join(speakers)}")
        sources = {recording.source for recording in recordings}
        traces = [path for path in visible_files(folder) if is_trace(path) and path not in sources]
        palates: dict[str, Palate | None] = {}
        for speaker, names in speakers.items():
            own = [
                path for path in traces if not several or _owners(path, folder, tracks) <= {*names}
            ]
            position = np.concatenate([_on(channels, tracks[name]) for name in names])
            palate, origin = self._palate(channels, position, trace, own, report)
            if palate:
                whose = f" of {speaker} (as in {names[0]})" if several else ""
                report(f"the palate{whose} is {origin}")
            palates |= dict.fromkeys(names, palate)
        # A speaker with no tongue has the same columns, left empty.
        self.tract = Tract(channels, next(filter(None, palates.values()), None))
        self._palates = {name: palate or self.tract.palate for name, palate in palates.items()}

    def identity(self, recording: Recording) -> object:
        """What its rows depend on, beyond its own files and the options."""
        return self.tract.channels, self._palates.get(recording.name)

    def __call__(self, recording: Recording) -> Trajectory:
        try:
            track = self._read(recording)[0]
        except InputError as error:
            raise InputError(f"{recording.source}: {error}") from None
        tract = Tract(self.tract.channels, self._palates.get(recording.name, self.tract.palate))
        return Trajectory(track.time, _on(tract.channels, track), None, tract)

    def _read(self, recording: Recording) -> tuple[Track, str]:
        """With NaN for a channel that is stuck, and for samples that stray."""
        table = read_table(recording.source, recording.audio)
        track = without(clean_track(table, self._layout), self._layout.leave_out, self._left_out)
        position = track.position
        away = np.abs(position - usual_position(position))
        position[(away > STRAY_MM) | ~(away > 0).any(axis=0)] = np.nan
        if np.isnan(position).all():
            raise InputError("no sensor moves")
        self._axes = self._axes or self._layout.axes or table.axes or ()
        return track, self._layout.describe(table)

    def _survey(
        self, recordings: Sequence[Recording], report: Callable[[str], None]
    ) -> dict[str, Track]:
        """Some of each track's samples. One that cannot be read fails when it is measured."""
        tracks, kinds, fault = {}, Counter[str](), "every recording is left out"
        for recording in progress(recordings, "reading"):
            try:
                (channels, time, position), kind = self._read(recording)
            except InputError as error:
                fault = f"{recording.source}: {error}"
                continue
            count = min(len(time), max(20, _KEPT_SAMPLES // len(recordings)))
            kept = np.linspace(0, len(time) - 1, count).astype(int)
            tracks[recording.name] = Track(channels, time[kept], position[kept])
            kinds[kind] += 1
        if not tracks:
            raise InputError(fault)
        for kind, count in kinds.items():
            report(f"read {count} recordings as {kind}")
        return tracks

    def _palate(
        self,
        channels: Sequence[str],
        position: Array,
        given: Path | None,
        found: list[Path],
        report: Callable[[str], None],
    ) -> tuple[Palate | None, str]:
        middle = usual_position(position)
        usual = dict(zip(channels, middle.tolist(), strict=True))
        check_anatomy(usual, 1.5 * np.nanmax(usual_position(np.abs(position - middle))))
        if given:
            return read_palate(given, usual, self._axes), str(given)
        if len(found) > 1:
            raise InputError(f"say which --palate: {' or '.join(map(str, found))}")
        for path in found:
            try:
                return read_palate(path, usual, self._axes), str(path)
            except InputError as error:
                report(f"left out {error}")
        return reach(channels, position), "the sensors' reach; give --palate if you have a trace"


def _speakers(tracks: dict[str, Track]) -> dict[str, list[str]]:
    """The names of each one's recordings, by where the sensors that work in all of them lie."""
    working = [
        {name for name, values in zip(own, position.T, strict=True) if np.isfinite(values).any()}
        for own, _, position in tracks.values()
    ]
    if not (common := in_order(set.intersection(*working))):
        return {"": list(tracks)}
    utterances = [
        Utterance(name, track.time, track.time, _on(common, track))  # only the audio's size counts
        for name, track in tracks.items()
    ]
    speakers = find_speakers(Corpus(common, utterances)).speakers()
    return {name: [each.name for each in own.utterances] for name, own in speakers.items()}


def _owners(trace: Path, folder: Path, names: Collection[str]) -> set[str]:
    """The recordings in the innermost folder round a trace that has any."""
    homes = trace.relative_to(folder).parents
    below = ({name for name in names if Path(name).is_relative_to(home)} for home in homes)
    return next(filter(None, below))


def _on(channels: Sequence[str], track: Track) -> Array:
    position = np.full((len(track.time), len(channels)), np.nan, np.float32)
    for name, values in zip(track.channels, track.position.T, strict=True):
        with suppress(ValueError):
            position[:, channels.index(name)] = values
    return position
