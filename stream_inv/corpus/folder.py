"""Reads the recordings in a folder, and says what it leaves out."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from stream_inv.audio.files import read_audio
from stream_inv.corpus.formats.readers import read_table
from stream_inv.corpus.formats.table import Table
from stream_inv.corpus.harmonise import common_channels, without_strays
from stream_inv.corpus.labels import read_labels, speech_only
from stream_inv.corpus.layout import Layout
from stream_inv.corpus.pairing import Files, pair
from stream_inv.corpus.sound import HeldSound
from stream_inv.corpus.speakers import find_speakers
from stream_inv.corpus.track import Track, clean_track, without
from stream_inv.corpus.utterance import Corpus, Utterance, in_16_bits
from stream_inv.errors import InputError
from stream_inv.frontend.resampler import RATE, resample
from stream_inv.progress import progress


def read_corpus(
    folder: Path,
    layout: Layout | None = None,
    *,
    exclude_silence: bool = False,
    audio_channel: int | None = None,
    prefix: str = "",
    speaker_of: Callable[[str], str] | None = None,
    report: Callable[[str], None] = lambda _: None,
) -> Corpus:
    """`report` is told how the files were understood, and of each thing that was left out.

    Names begin with the `prefix`. Speakers are told by where the sensors lie, or by `speaker_of` a
    recording's name. The result's layout has the axes taken, and the `leave_out` that applied.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    layout, left_out, kinds, read = layout or Layout(), list[str](), Counter[str](), []
    axes, unused, omitted = set(), dict[str, None](), set[str]()
    for files in progress(list(pair(folder, left_out.append)), "reading"):
        name = Path(prefix, files.name).as_posix()
        if words := layout.words_against(name):
            omitted.update(words)
            continue
        try:
            with np.errstate(all="ignore"):  # damaged numbers become NaN, which is a dropout
                table = read_table(files.track, files.audio)
            track = without(clean_track(table, layout), layout.leave_out, omitted)
            utterance = _utterance(name, files, table, track, exclude_silence, audio_channel)
        except InputError as error:
            left_out.append(f"{Path(prefix) / files.track.relative_to(folder)}: {error}")
            continue
        read.append((track.channels, utterance))
        kinds[layout.describe(table)] += 1
        axes.add(layout.axes or table.axes)
        unused |= dict.fromkeys(layout.unused(table))
    if not read:
        reason = left_out[-1] if left_out else "it has no audio with a track of the same name"
        raise InputError(f"no usable recording in {folder}: {reason}")

    corpus = find_speakers(common_channels(read, left_out.append), prefix, speaker_of)
    corpus = without_strays(corpus, left_out.append)
    for kind, count in kinds.items():
        report(f"read {count} recordings as {kind}")
    if unused:
        report(
            f"not used: {', '.join(unused)}; --sensors NAME=SENSOR keeps a sensor under any name"
        )
    for reason in left_out:
        report(f"left out {reason}")
    taken = axes.pop() if len(axes) == 1 else None
    return replace(corpus, layout=replace(layout, axes=taken, leave_out=tuple(omitted)))


def _utterance(
    name: str, files: Files, table: Table, track: Track, no_silence: bool, channel: int | None
) -> Utterance:
    if table.audio:
        sound = HeldSound(*table.audio, channel)
        samples = resample(sound.samples, sound.rate)
    else:
        samples = read_audio(files.audio or files.track, channel)
    if min(track.time[-1], len(samples) / RATE) - max(track.time[0], 0) < 0.1:
        raise InputError("the audio and the track overlap for less than 0.1 s")
    if not samples.any():
        raise InputError("its audio is digital silence")
    phones = table.phones
    with suppress(*() if no_silence else (InputError,)):  # repeats can be found without them
        phones = read_labels(files.labels) if files.labels else phones
    if no_silence and not phones:
        raise InputError("it has no .lab or TextGrid to tell speech from silence")
    speech = speech_only(phones) if phones and no_silence else None
    audio, step = in_16_bits(samples)
    return Utterance(name, audio, track.time, track.position, speech, step, phones=phones)
