"""A corpus as frames of features beside positions, in the inner folds that choose settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stream_inv.arrays import Array, known_rows
from stream_inv.corpus.utterance import Utterance
from stream_inv.errors import InputError
from stream_inv.frontend.mfcc import Mfcc

INNER_FOLDS = 4
_FEWEST_FRAMES = 100


@dataclass(frozen=True, eq=False)
class Aligned:
    """Consecutive frames of speech."""

    features: Array  # (frames, dims)
    position: Array  # (frames, channels) mm, NaN where it is unknown or left out
    fold: Array  # (frames,)


def align(utterances: Sequence[Utterance], groups: Sequence[str], mfcc: Mfcc) -> Iterator[Aligned]:
    """Each utterance, with cepstra as its features."""
    positions = [utterance.frames(mfcc.hop) for utterance in utterances]
    folds = _inner_folds([known_rows(position) for position in positions], groups)
    for utterance, position, fold in zip(utterances, positions, folds, strict=True):
        yield Aligned(mfcc(utterance.samples), position.astype(float), fold)


def _inner_folds(usable: Sequence[Array], groups: Sequence[str]) -> list[Array]:
    """Runs of neighbouring groups, or with too few groups, runs of frames.

    So repeats of a sentence stay together even when only their names show it.
    """
    total = sum(known.sum() for known in usable)
    if total < _FEWEST_FRAMES:
        raise InputError(f"only {total} frames have both audio and sensors; too few to train on")
    sizes = dict.fromkeys(groups, 0)
    for group, known in zip(groups, usable, strict=True):
        sizes[group] += known.sum()
    if max(sizes.values()) <= total / INNER_FOLDS * 0.9:
        middles = np.cumsum(list(sizes.values())) - np.array(list(sizes.values())) / 2
        place = dict(zip(sizes, middles, strict=True))
        places = [np.full(len(known), place[g]) for g, known in zip(groups, usable, strict=True)]
    else:
        ends = np.cumsum([len(known) for known in usable])
        places = np.split(np.cumsum(np.concatenate(usable)), ends[:-1])
    return [(place * INNER_FOLDS // (total + 1)).astype(np.int8) for place in places]


def join(recordings: Sequence[Aligned]) -> Aligned:
    """All end to end. Each one's last position becomes unknown, so that nothing spans a join."""
    position = np.concatenate([each.position for each in recordings])
    position[np.cumsum([len(each.position) for each in recordings]) - 1] = np.nan
    features = np.concatenate([each.features for each in recordings])
    return Aligned(features, position, np.concatenate([each.fold for each in recordings]))


def at_lag(rows: Array, lag: int) -> Array:
    """For each frame, the row that came `lag` frames later, or else the nearest that there is."""
    return rows.take(np.arange(len(rows)) + lag, axis=0, mode="clip")


def rest_and_deviation(recordings: Sequence[Aligned]) -> tuple[Array, Array]:
    """Where the articulators lie in the quietest tenth of the frames, and how far they move."""
    position = np.concatenate([each.position for each in recordings])
    level = np.concatenate([each.features[:, 0] for each in recordings])
    known = known_rows(position)
    position, level = position[known], level[known]
    rest = np.median(position[level <= np.quantile(level, 0.1)], axis=0)
    return rest, np.maximum(position.std(axis=0), 1e-6)
