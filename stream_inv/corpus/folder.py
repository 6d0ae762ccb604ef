"""Finds, pairs and reads the recordings in a folder, and says what it leaves out."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from stream_inv.anatomy import CHANNELS
from stream_inv.arrays import Array
from stream_inv.audio.files import read_audio
from stream_inv.corpus.formats.readers import read_table
from stream_inv.corpus.formats.table import Table
from stream_inv.corpus.labels import read_labels, speech_only
from stream_inv.corpus.layout import Layout, check_anatomy
from stream_inv.corpus.pairing import Files, pair
from stream_inv.corpus.sound import HeldSound
from stream_inv.corpus.utterance import Corpus, Utterance, in_16_bits
from stream_inv.errors import InputError
from stream_inv.frontend.resampler import RATE, resample
from stream_inv.progress import progress

_STRAY_MM = 40  # a sensor this far from where it usually is has come off, or holds an error code


def read_corpus(
    folder: Path,
    layout: Layout | None = None,
    *,
    exclude_silence: bool = False,
    audio_channel: int | None = None,
    report: Callable[[str], None] = lambda _: None,
) -> Corpus:
    """`report` is told how the files were understood, and of each thing that was left out."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    layout, left_out, kinds, read = layout or Layout(), list[str](), Counter[str](), []
    for files in progress(list(pair(folder, left_out.append)), "reading"):
        try:
            with np.errstate(all="ignore"):  # damaged numbers become NaN, which is a dropout
                table = read_table(files.track, files.audio)
                tracks = layout.channels(table)
            read.append(_utterance(files, table, tracks, exclude_silence, audio_channel))
            kinds[layout.describe(table)] += 1
        except InputError as error:
            left_out.append(f"{files.track.relative_to(folder)}: {error}")
    if not read:
        reason = left_out[-1] if left_out else "it has no audio with a track of the same name"
        raise InputError(f"no usable recording in {folder}: {reason}")
    corpus = _harmonise(read, left_out.append)
    for kind, count in kinds.items():
        report(f"read {count} recordings as {kind}")
    if len(folders := {Path(utterance.name).parent for utterance in corpus.utterances}) > 1:
        report(f"the recordings lie in {len(folders)} folders and are taken as one speaker's")
    for reason in left_out:
        report(f"left out {reason}")
    return corpus


def _utterance(
    files: Files, table: Table, tracks: dict[str, Array], no_silence: bool, channel: int | None
) -> Utterance:
    """With a column for every one of CHANNELS: NaN for those that the file lacks."""
    timed = np.flatnonzero(np.isfinite(table.time))
    time, rows = np.unique(table.time[timed], return_index=True)
    if len(time) < max(2, 0.9 * len(timed)):
        raise InputError("its times repeat, or it has only one")
    if not 20 <= (rate := 1 / np.median(np.diff(time))) <= 10_000:
        raise InputError(f"its rate would be {rate:.3g} Hz; is time in seconds?")
    position = np.full((len(time), len(CHANNELS)), np.nan, np.float32)
    for name, values in tracks.items():
        values = values[timed[rows]]
        position[:, CHANNELS.index(name)] = np.where(np.abs(values) < 1e7, values, np.nan)
    points = position.reshape(len(time), -1, 2)
    points[(points == 0).all(axis=2)] = np.nan  # how some devices write a dropout

    if table.audio:
        sound = HeldSound(*table.audio, channel)
        samples = resample(sound.samples, sound.rate)
    else:
        samples = read_audio(files.audio or files.track, channel)
    if min(time[-1], len(samples) / RATE) - max(time[0], 0) < 0.1:
        raise InputError("the audio and the track overlap for less than 0.1 s")
    if not samples.any():
        raise InputError("its audio is digital silence")
    speech = None
    if no_silence:
        phones = read_labels(files.labels) if files.labels else table.phones
        if not phones:
            raise InputError("it has no .lab or TextGrid to tell speech from silence")
        speech = speech_only(phones)
    audio, step = in_16_bits(samples)
    return Utterance(files.name, audio, time, position, speech, step)


def _harmonise(utterances: list[Utterance], leave_out: Callable[[str], None]) -> Corpus:
    """Keep the channels that most recordings have, and the recordings that have them."""
    alive = np.array([_moving_channels(utterance.position) for utterance in utterances])
    kept = np.flatnonzero(alive.mean(axis=0) > 0.5)
    for index in np.setdiff1d(np.flatnonzero(alive.any(axis=0)), kept):
        leave_out(f"{CHANNELS[index]}: it works in only {alive[:, index].sum()} recordings")
    for index in np.flatnonzero(
        ~alive.any(axis=0) & np.isfinite(utterances[0].position).any(axis=0)
    ):
        leave_out(f"{CHANNELS[index]}: it never moves")
    channels, complete = tuple(CHANNELS[index] for index in kept), []
    for utterance, has in zip(utterances, alive[:, kept], strict=True):
        if has.all():
            complete.append(replace(utterance, position=utterance.position[:, kept]))
        else:
            leave_out(f"{utterance.name}: {channels[has.argmin()]} is missing or stuck")
    if not (channels and complete):
        raise InputError("the recordings have no moving channel in common")

    middles = np.array([np.nanmedian(utterance.position, axis=0) for utterance in complete])
    middle = np.median(middles, axis=0)
    spreads = [
        np.nanmedian(np.abs(u.position - m), axis=0) for u, m in zip(complete, middles, strict=True)
    ]
    check_anatomy(dict(zip(channels, middle, strict=True)), 1.5 * np.median(spreads, axis=0).max())
    usable = []
    for utterance in complete:
        lost = ~(np.abs(utterance.position - middle) < _STRAY_MM).all(axis=1)
        utterance.position[lost] = np.nan
        if lost.any():
            share = f"{lost.sum()} of {len(lost)} samples"
            leave_out(f"{share} in {utterance.name}: a sensor dropped out or strayed")
        if not lost.all():
            usable.append(utterance)
    if not usable:
        raise InputError(f"in every recording a sensor is lost or over {_STRAY_MM} mm out of place")
    return Corpus(channels, usable)


def _moving_channels(position: Array) -> Array:
    return np.fmax.reduce(position, axis=0) > np.fmin.reduce(position, axis=0)
