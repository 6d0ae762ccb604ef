"""Telling speakers apart, and bringing their heads together.

What counts is where the sensors lie, so a session with the sensors glued anew can be a speaker too.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from stream_inv.arrays import Array, known_rows
from stream_inv.corpus.names import by_sensor
from stream_inv.corpus.utterance import Corpus, Utterance

# Distances in mm between recordings. Under the first they are one head's, and over the second not.
_NEAR, _FAR = 3, 15
_GAP = 4  # times the usual distance within one speaker's recordings


def find_speakers(
    corpus: Corpus, folder: str = "", speaker_of: Callable[[str], str] | None = None
) -> Corpus:
    """Names each recording's speaker. A lone one has the name of the `folder` that they lie in."""
    utterances = corpus.utterances
    if speaker_of:
        speakers = [speaker_of(each.name) for each in utterances]
    else:
        labels = _by_position(corpus, folder)
        names = _names(utterances, labels, folder) if labels.any() else [folder]
        speakers = [names[label] for label in labels]
    named = [replace(each, speaker=name) for each, name in zip(utterances, speakers, strict=True)]
    return replace(corpus, utterances=named)


def centre_speakers(corpus: Corpus, training: Corpus | None = None) -> Corpus:
    """Moves each speaker's mean position to the mean of the speakers' means.

    Only the `training` part counts, except for a speaker who is not in it.
    """
    speakers = corpus.speakers()
    if len(speakers) == 1:
        return corpus
    seen = (training or corpus).speakers()
    means = {name: seen.get(name, own).mean() for name, own in speakers.items()}
    common = np.mean([means[name] for name in seen], axis=0)
    return corpus.moved([common - means[each.speaker] for each in corpus.utterances])


def _by_position(corpus: Corpus, folder: str) -> Array:
    utterances, ruler = corpus.utterances, _Ruler(corpus.channels)
    middles = np.array([np.nanmedian(each.position, axis=0) for each in utterances])
    paths = (PurePosixPath(each.name).relative_to(folder) for each in utterances)
    folders = np.unique([[*path.parent.parts, ""][0] for path in paths], return_inverse=True)[1]
    labels = _clusters(middles, ruler)
    labels = _without_small_ones(labels, middles, [len(each.audio) for each in utterances], ruler)
    if not labels.any() and _folders_lie_apart(middles, folders, ruler):
        labels = folders
    # Recordings of different vowels lie apart too, but they start and end in one place.
    ends = _centres(np.array([_ends(each) for each in utterances]), labels)
    return labels * (ruler(ends, ends[0]).max() >= _NEAR)


class _Ruler:
    """How far the median sensor lies from its place: one that has come loose does not count."""

    def __init__(self, channels: Sequence[str]) -> None:
        sensors = by_sensor(channels).values()
        self._sums = np.array([np.isin(range(len(channels)), own) for own in sensors], float).T

    def __call__(self, first: Array, second: Array) -> Array:
        distances = np.sort(np.sqrt((first - second) ** 2 @ self._sums), axis=-1)
        return distances[..., (distances.shape[-1] - 1) // 2]


def _clusters(middles: Array, ruler: _Ruler) -> Array:
    """Recordings share a label if short steps lead from one to the other."""
    sample = middles[:: -(-len(middles) // 200)]
    nearest = [np.sort(ruler(middles, each))[:2].max() for each in sample]
    reach = np.clip(_GAP * np.median(nearest), _NEAR, _FAR) if len(middles) >= 8 else _FAR
    labels = np.full(len(middles), -1)
    while labels.min() < 0:
        waiting, label = [int(labels.argmin())], labels.max() + 1
        labels[waiting] = label
        while waiting and len(free := np.flatnonzero(labels < 0)):
            reached = free[ruler(middles[free], middles[waiting.pop()]) < reach]
            labels[reached] = label
            waiting.extend(reached)
    return labels


def _folders_lie_apart(middles: Array, labels: Array, ruler: _Ruler) -> bool:
    """Heads that were each aligned to a bite plate can be too close to show as clusters."""
    centres = _centres(middles, labels)
    if len(centres) == 1 or np.median(np.bincount(labels)) < 5:
        return False
    between = ruler(centres[:, None], centres)[np.triu_indices(len(centres), 1)]
    return bool(np.median(between) > max(_NEAR, 2 * np.median(ruler(middles, centres[labels]))))


def _without_small_ones(
    labels: Array, middles: Array, lengths: Sequence[int], ruler: _Ruler
) -> Array:
    """A few odd recordings are no speaker: they go to the nearest."""
    shares = np.bincount(labels, lengths) / sum(lengths)
    large = np.flatnonzero((np.bincount(labels) >= 3) | (shares >= min(0.2, shares.max())))
    nearest = large[ruler(middles[:, None], _centres(middles, labels)[large]).argmin(axis=1)]
    return np.unique(np.where(np.isin(labels, large), labels, nearest), return_inverse=True)[1]


def _centres(rows: Array, labels: Array) -> Array:
    return np.array([np.median(rows[labels == each], axis=0) for each in range(labels.max() + 1)])


def _ends(utterance: Utterance) -> Array:
    known = utterance.position[known_rows(utterance.position)]
    return (known[0] + known[-1]) / 2 if len(known) else np.nanmedian(utterance.position, axis=0)


def _names(utterances: Sequence[Utterance], labels: Array, folder: str) -> list[str]:
    """Each speaker's outermost folder that is theirs alone, or else a number."""
    homes = [{str(home) for home in PurePosixPath(each.name).parents} for each in utterances]
    everyones, names = Counter(home for own in homes for home in own), []
    for label in range(labels.max() + 1):
        own = [homes[index] for index in np.flatnonzero(labels == label)]
        theirs = [home for home in set.intersection(*own) if everyones[home] == len(own)]
        names.append(min(theirs, key=len, default=f"{folder} speaker {label + 1}".strip()))
    return names
