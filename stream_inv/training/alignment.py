"""A corpus as frames of features beside positions, in the inner folds that choose settings."""

from collections import defaultdict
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


def align(utterances: Sequence[Utterance], mfcc: Mfcc) -> Iterator[Aligned]:
    """Each utterance, with cepstra as its features."""
    for utterance, fold in zip(utterances, inner_folds(utterances, mfcc.hop), strict=True):
        yield Aligned(mfcc(utterance.samples), utterance.frames(mfcc.hop).astype(float), fold)


def inner_folds(utterances: Sequence[Utterance], hop: int) -> list[Array]:
    """Each frame's fold: runs of whole sentences, or if those are too few, of their frames."""
    usable = [known_rows(utterance.frames(hop)) for utterance in utterances]
    total = sum(known.sum() for known in usable)
    if total < _FEWEST_FRAMES:
        raise InputError(f"only {total} frames have both audio and sensors; too few to train on")
    sentences = defaultdict(list)
    for index, utterance in enumerate(utterances):
        for span, sentence in utterance.spans(hop):
            sentences[sentence].append((index, span))
    sizes = np.array([sum(usable[i][span].sum() for i, span in own) for own in sentences.values()])
    whole = (np.cumsum(sizes) - sizes / 2) * INNER_FOLDS // (total + 1)
    even = np.bincount(whole.astype(int), sizes, INNER_FOLDS).min() > 0.4 * total / INNER_FOLDS

    folds, before = [np.zeros(len(known), np.int8) for known in usable], 0
    for fold, own in zip(whole, sentences.values(), strict=True):
        for index, span in own:
            places = before + np.cumsum(usable[index][span])
            folds[index][span] = fold if even else places * INNER_FOLDS // (total + 1)
            before += usable[index][span].sum()
    return folds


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
