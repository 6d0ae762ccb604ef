"""Both papers' measures of error, and how honest the stated std is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_inv.arrays import Array, known_rows
from stream_inv.training.tuning import NORMAL_90


class Outcome(NamedTuple):
    """One recording: (frames, channels) each, with NaN in `truth` where it is unknown."""

    name: str
    truth: Array
    estimate: Array
    std: Array
    mean: Array  # (channels,) what always answering the training mean would say


def correlation(first: Array, second: Array) -> Array:
    """Pearson's r for each column; 0 where either stands still."""
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    scale = np.linalg.norm(first, axis=0) * np.linalg.norm(second, axis=0)
    return np.sum(first * second, axis=0) / np.where(scale > 1e-9, scale, np.inf)


def score(outcomes: Sequence[Outcome]) -> dict[str, Array]:
    """Each measure for each channel, over all known frames together."""
    parts = []
    for outcome in outcomes:
        known = known_rows(outcome.truth)
        if known.sum() > 1:
            mean = np.broadcast_to(outcome.mean, outcome.truth.shape)
            parts.append([a[known] for a in (outcome.truth, outcome.estimate, outcome.std, mean)])
    truth, estimate, std, mean = map(np.concatenate, zip(*parts, strict=True))
    miss, deviation = np.abs(estimate - truth), truth.std(axis=0) + 1e-12
    rmse = np.sqrt(np.mean(miss**2, axis=0))
    return {
        "rmse": rmse,
        "baseline_rmse": np.sqrt(np.mean((mean - truth) ** 2, axis=0)),
        "normalised_rmse": rmse / deviation,
        "normalised_mse": (rmse / deviation) ** 2,
        "correlation": correlation(truth, estimate),
        "correlation_per_recording": np.mean([correlation(*part[:2]) for part in parts], axis=0),
        "within_std": np.mean(miss <= std, axis=0),
        "within_90": np.mean(miss <= NORMAL_90 * std, axis=0),
    }
