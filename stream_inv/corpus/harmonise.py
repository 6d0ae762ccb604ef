"""From recordings that each have their own channels to one corpus."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from stream_inv.arrays import Array
from stream_inv.corpus.layout import check_units, in_order
from stream_inv.corpus.utterance import Corpus, Utterance
from stream_inv.errors import InputError

STRAY_MM = 40  # a sensor this far from where it usually is has come off, or holds an error code


def common_channels(
    recordings: Sequence[tuple[Sequence[str], Utterance]], leave_out: Callable[[str], None]
) -> Corpus:
    """Keep the channels that most recordings have, and the recordings that have them."""
    every = in_order(name for own, _ in recordings for name in own)
    # For each recording and channel: NaN if it is missing, and 0 if it is stuck.
    ranges = np.full((len(recordings), len(every)), np.nan)
    for row, (own, utterance) in zip(ranges, recordings, strict=True):
        row[[every.index(name) for name in own]] = _range(utterance.position)
    working, stuck = (ranges > 0).sum(axis=0), {}
    kept = working > len(recordings) / 2
    for name, column, count, keep in zip(every, ranges.T, working, kept, strict=True):
        if (column == 0).any():
            stuck[name] = [recordings[index][1].name for index in np.flatnonzero(column == 0)]
        if not keep and count:
            leave_out(f"{name}: it works in only {count} recordings")
        elif not keep and name in stuck:
            leave_out(f"{name}: it never moves")

    channels, complete = tuple(every[index] for index in np.flatnonzero(kept)), []
    for (own, utterance), has in zip(recordings, ranges[:, kept] > 0, strict=True):
        if has.all():
            columns = [own.index(name) for name in channels]
            complete.append(replace(utterance, position=utterance.position[:, columns]))
        else:
            leave_out(f"{utterance.name}: {channels[has.argmin()]} is missing or stuck")
    if not (channels and complete):
        raise InputError("the recordings have no moving channel in common")
    return Corpus(channels, complete, stuck=stuck)


def without_strays(corpus: Corpus, leave_out: Callable[[str], None]) -> Corpus:
    """Refuses movement that no mouth has, and blanks samples far from their speaker's."""
    middles = {}
    for speaker, own in corpus.speakers().items():
        middle = own.middle()
        spreads = [
            np.nanmedian(np.abs(each.position - np.nanmedian(each.position, axis=0)), axis=0)
            for each in own.utterances
        ]
        check_units(middle, 1.5 * np.median(spreads, 0).max())
        middles[speaker] = np.array(list(middle.values()))
    usable = []
    for utterance in corpus.utterances:
        lost = ~(np.abs(utterance.position - middles[utterance.speaker]) < STRAY_MM).all(axis=1)
        utterance.position[lost] = np.nan
        if lost.any():
            share = f"{lost.sum()} of {len(lost)} samples"
            leave_out(f"{share} in {utterance.name}: a sensor dropped out or strayed")
        if not lost.all():
            usable.append(utterance)
    if not usable:
        raise InputError(f"in every recording a sensor is lost or over {STRAY_MM} mm out of place")
    return replace(corpus, utterances=usable)


def _range(position: Array) -> Array:
    return np.fmax.reduce(position, axis=0) - np.fmin.reduce(position, axis=0)
