"""Trains the adapter's networks: a small one for each inner fold, and one ridge regression."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from stream_inv.arrays import Affine, Array, known_rows
from stream_inv.arrays.dense import Dense
from stream_inv.errors import InputError
from stream_inv.estimators.network import Network, fit_network
from stream_inv.progress import progress
from stream_inv.training.alignment import INNER_FOLDS

LEAST_STEPS = 800
_INPUT_NOISES = (0.4, 0.15)
_HIDDEN = (256, 128)
_CLIP = 0.4  # deviations: past this the loss is linear, since much of an error is beyond hearing
_RIDGE = 1_000  # in frames, so that it matters less as the corpus grows
_BLOCK = 10_000  # frames


@dataclass(frozen=True)
class Ensemble:
    networks: list[Network]  # network n never saw fold n; the last is the ridge, which saw all
    ridges: list[Network]  # nor did ridge n

    def unseen(self, inputs: Array, fold: Array) -> Array:
        """What the networks' mean would give for each frame had none of them seen its fold."""
        outputs = np.empty((len(inputs), self.networks[0].shape[1]), np.float32)
        for each in np.unique(fold):
            rows = inputs[fold == each]
            curved, straight = self.networks[each](rows), self.ridges[each](rows)
            outputs[fold == each] = (INNER_FOLDS * curved + straight) / (INNER_FOLDS + 1)
        return outputs

    def after(self, before: Affine) -> Ensemble:
        networks, ridges = (
            [n.after(before) for n in each] for each in (self.networks, self.ridges)
        )
        return Ensemble(networks, ridges)


def fit_ensemble(inputs: Array, targets: Array, fold: Array, stride: int) -> Ensemble:
    """From standardised (frames, dims) of both, which are one in `stride` of a corpus's frames."""
    known = known_rows(targets)
    if len(np.unique(fold[known])) < INNER_FOLDS:
        raise InputError("the sensors have too few unbroken stretches to train on")
    steps = int(known.sum() * stride / 160) + LEAST_STEPS
    fitter = partial(fit_network, steps=steps, decay=min(3000 / steps, 4), clip=_CLIP)

    def fit(left_out: int, noise: float) -> Network:
        rows = np.flatnonzero(known & (fold != left_out))
        return fitter(inputs, targets, rows, _HIDDEN, noise=noise, seed=left_out)

    def error(network: Network) -> float:
        blocks = _blocks(known & (fold == 0))
        return sum(float(np.sum((network(inputs[rows]) - targets[rows]) ** 2)) for rows in blocks)

    trials = {noise: fit(0, noise) for noise in progress(_INPUT_NOISES, "choosing")}
    noise = min(trials, key=lambda noise: error(trials[noise]))
    others = [fit(each, noise) for each in progress(range(1, INNER_FOLDS), "networks")]
    moments = [_moments(inputs, targets, known & (fold == each)) for each in range(INNER_FOLDS)]
    total = np.sum(moments, axis=0)
    ridges = [_ridge(total - own) for own in moments]
    return Ensemble([trials[noise], *others, _ridge(total)], ridges)


def _blocks(chosen: Array) -> list[Array]:
    return np.array_split(np.flatnonzero(chosen), 1 + chosen.sum() // _BLOCK)


def _moments(inputs: Array, targets: Array, chosen: Array) -> Array:
    """[1, x]ᵀ [1, x, y] over the chosen frames."""
    total = np.zeros((1 + inputs.shape[1], 1 + inputs.shape[1] + targets.shape[1]))
    for rows in _blocks(chosen):
        design = np.insert(inputs[rows].astype(np.float32), 0, 1, axis=1)
        total += np.hstack([design.T @ design, design.T @ targets[rows]])
    return total


def _ridge(moments: Array) -> Network:
    gram, cross = np.split(moments, [len(moments)], axis=1)
    penalty = np.diag([0, *[_RIDGE] * (len(gram) - 1)])
    solution = np.linalg.solve(gram + penalty, cross).astype(np.float32)
    return Network((Dense(solution[1:], solution[0]),))
