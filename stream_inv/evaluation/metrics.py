"""Both papers' measures of error, and how honest the stated std is."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_inv.arrays import Array, known_rows
from stream_inv.training.tuning import NORMAL_90

_DRAWS = 2_000


class Outcome(NamedTuple):
    """One recording or phrase: (frames, channels) each, with NaN in `truth` where it is unknown."""

    name: str
    truth: Array
    estimate: Array
    std: Array
    mean: Array  # (channels,) what always answering the training mean would say
    speaker: str = ""
    sentence: str = ""


def correlation(first: Array, second: Array) -> Array:
    """Pearson's r for each column; 0 where either stands still."""
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    scale = np.linalg.norm(first, axis=0) * np.linalg.norm(second, axis=0)
    return np.sum(first * second, axis=0) / np.where(scale > 1e-9, scale, np.inf)


def score(outcomes: Sequence[Outcome]) -> dict[str, Array]:
    """Each measure for each channel: over a speaker's known frames, then averaged over speakers.

    Pooled, the distance between their heads would read as movement that was followed.
    """
    each = [_measures(_sums(own).sum(axis=0)) for own in by_speaker(outcomes).values()]
    return {name: np.mean([own[name] for own in each], axis=0) for name in each[0]}


def intervals(outcomes: Sequence[Outcome]) -> dict[str, Array]:
    """95% intervals for the measures' means over channels; none from under three sentences.

    The bootstrap draws speakers, and then each one's sentences with all their repeats.
    """
    random, speakers = np.random.default_rng(0), []
    for sums in map(_sums, by_speaker(outcomes).values()):
        counts = random.multinomial(len(sums), np.full(len(sums), 1 / len(sums)), _DRAWS)
        speakers.append(_measures(np.tensordot(counts, sums, 1)))
    if len({(each.speaker, each.sentence or each.name) for each in outcomes}) < 3:
        return {}
    shape = (len(speakers), _DRAWS)
    drawn = random.integers(len(speakers), size=shape), random.integers(_DRAWS, size=shape)
    means = {name: np.mean([own[name] for own in speakers], axis=2) for name in speakers[0]}
    return {name: np.quantile(v[drawn].mean(axis=0), [0.025, 0.975]) for name, v in means.items()}


def by_speaker(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    """Those that have frames to score."""
    speakers = defaultdict(list)
    for outcome in outcomes:
        if known_rows(outcome.truth).sum() > 1:
            speakers[outcome.speaker].append(outcome)
    return speakers


def _sums(outcomes: Sequence[Outcome]) -> Array:
    """(sentences, sums, channels): all that the measures need, so that they add up."""
    sentences: dict[str, Array] = {}
    for each in outcomes:
        known = known_rows(each.truth)
        truth, estimate, std = (
            a[known].astype(float) for a in (each.truth, each.estimate, each.std)
        )
        miss, one = np.abs(estimate - truth), np.ones(truth.shape)
        terms = [one, truth, estimate, truth**2, estimate**2, truth * estimate, miss**2]
        terms += [(each.mean - truth) ** 2, miss <= std, miss <= NORMAL_90 * std]
        sums = np.vstack([np.sum(terms, axis=1), correlation(truth, estimate), one[0]])
        key = each.sentence or each.name
        sentences[key] = sentences.get(key, 0) + sums
    return np.array(list(sentences.values()))


def _measures(sums: Array) -> dict[str, Array]:
    frames, *others, correlations, recordings = np.moveaxis(sums, -2, 0)
    t, e, tt, ee, te, squares, baseline, within_std, within_90 = (each / frames for each in others)
    variance, scale = np.maximum(tt - t * t, 1e-12), (tt - t * t) * (ee - e * e)
    return {
        "rmse": np.sqrt(squares),
        "baseline_rmse": np.sqrt(baseline),
        "normalised_rmse": np.sqrt(squares / variance),
        "normalised_mse": squares / variance,
        "correlation": (te - t * e) / np.sqrt(np.where(scale > 1e-9, scale, np.inf)),
        "correlation_per_recording": correlations / recordings,
        "within_std": within_std,
        "within_90": within_90,
    }
