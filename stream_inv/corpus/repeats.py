"""Finds the recordings that say the same thing, by their labels or their sound.

A model that has heard a sentence does better on it than on new speech, so folds keep them together.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np

from stream_inv.arrays import Array
from stream_inv.corpus.hearing import FRAME_RATE, HOP, Heard
from stream_inv.corpus.labels import speech_only
from stream_inv.corpus.utterance import Corpus, Utterance

_FEW_RECORDINGS, _LONG = 8, 15  # with so few, those of over so many seconds are cut into phrases
_PAUSE, _SHORTEST, _LONGEST = 15, 150, 1000  # frames: between phrases, and of a phrase
_STEPS, _MOST_COMPARED = 64, 600  # a sketch's length, and the frames of speech that it covers
_WARP_COST = 0.15
# Different sentences score about 0.3, and one sentence in other voices and moods 0.55 to 0.85.
_ALIKE = 0.48
_WORTH_ALIGNING = 0.2


def find_repeats(corpus: Corpus, heard: Sequence[Heard]) -> Corpus:
    """Gives each recording its `sentences`."""
    few, utterances = len(corpus.utterances) < _FEW_RECORDINGS, []
    for utterance, own in zip(corpus.utterances, heard, strict=True):
        cuts = _cuts(own.speech) if few and utterance.seconds > _LONG else []
        edges = pairwise([0, *(cut / FRAME_RATE for cut in cuts), math.inf])
        utterances.append(replace(utterance, sentences=[(*pair, "") for pair in edges]))
    sketches = [
        _sketch(own.phones[span][own.speech[span]])
        for utterance, own in zip(utterances, heard, strict=True)
        for span, _ in utterance.spans(HOP)
    ]
    texts = [_text(each, start, end) for each in utterances for start, end, _ in each.said]
    ((commonest, count),) = Counter(texts).most_common(1)
    if not few and count > len(texts) / 2:  # a scheme, such as C1 V C2, and not what was said
        texts = [() if text == commonest else text for text in texts]
    groups = iter(_groups(_similarities(np.array(sketches), texts)))
    labelled = [
        replace(each, sentences=[(start, end, f"{next(groups)}") for start, end, _ in each.said])
        for each in utterances
    ]
    return replace(corpus, utterances=labelled)


def _cuts(speech: Array) -> list[int]:
    """The middles of pauses, longest first. Speech that has none is cut at even steps."""
    changes = np.flatnonzero(np.diff(speech, prepend=True, append=True))
    cuts = [0, len(speech)]
    for start, end in sorted(changes.reshape(-1, 2).tolist(), key=lambda gap: gap[0] - gap[1]):
        middle = (start + end) // 2
        if end - start >= _PAUSE and np.abs(np.subtract(cuts, middle)).min() >= _SHORTEST:
            cuts.append(middle)
    longest = min(_LONGEST, len(speech) // 4)
    return [
        int(cut)
        for start, end in pairwise(sorted(cuts))
        for cut in np.linspace(start, end, math.ceil((end - start) / longest), endpoint=False)
    ][1:]


def _text(utterance: Utterance, start: float, end: float) -> tuple[str, ...]:
    """The labels, unless they are too few to say what the sentence is."""
    labels = tuple(p[2] for p in speech_only(utterance.phones or []) if start <= p[0] < end)
    return labels if len(set(labels)) >= 3 else ()


def _sketch(phones: Array) -> Array:
    """(steps, 40) unit vectors: how each stretch of the speech differs from the whole."""
    phones = phones[:_MOST_COMPARED]
    if len(phones) < 10:
        return np.zeros((_STEPS, phones.shape[1]), np.float32)
    edges = np.linspace(0, len(phones), _STEPS + 1).astype(int)
    steps = np.add.reduceat(phones, edges[:-1], dtype=float) / np.diff(edges).clip(1)[:, None]
    return _unit(steps - steps.mean(axis=0))


def _similarities(sketches: Array, texts: Sequence[tuple[str, ...]]) -> Array:
    """Above the diagonal. Only pairs that are alike in outline are aligned."""
    from scipy.ndimage import gaussian_filter1d

    blurred = (gaussian_filter1d(each, 3, axis=0)[::4].ravel() for each in sketches)
    outlines = _unit(np.array(list(blurred)))
    scores = np.triu(outlines @ outlines.T, 1)
    first_with = {text: index for index, text in reversed(list(enumerate(texts))) if text}
    same = np.array([first_with.get(text, index) for index, text in enumerate(texts)])
    for index, row in enumerate(scores):
        others = np.flatnonzero(row > _WORTH_ALIGNING)
        row[:] = _WORTH_ALIGNING
        row[others] = _aligned(sketches[index], sketches[others])
        for other in others[row[others] > _ALIKE] if texts[index] else ():
            row[other] *= not texts[other] or _variants(texts[index], texts[other])
        row[same == same[index]] = 1
    return scores


def _aligned(sketch: Array, others: Array) -> Array:
    """The mean cosine with each of the others, along the best time warp of at most twice."""
    cosines = np.ascontiguousarray((others @ sketch.T).T)  # (own step, other's step, other)
    best = np.full((_STEPS + 2, len(others)), -np.inf, np.float32)
    best[2:6] = cosines[0, :4]
    for row in cosines[1:]:
        best[2:] = row + np.maximum(best[1:-1], np.maximum(best[2:], best[:-2]) - _WARP_COST)
    return best[-_STEPS // 4 :].max(axis=0) / _STEPS


def _variants(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether both may label one sentence. In a short one, each sound tells a word from another."""
    return len(first) >= 15 and SequenceMatcher(None, first, second, False).ratio() >= 0.7


def _groups(similarities: Array) -> Array:
    """By average linkage, so that one chance likeness joins no two sentences."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(similarities) < 2:
        return np.ones(1, int)
    distances = (1 - squareform(similarities, checks=False)).clip(0)
    return fcluster(linkage(distances, "average"), 1 - _ALIKE, "distance")


def _unit(rows: Array) -> Array:
    return (rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-9)).astype(np.float32)
