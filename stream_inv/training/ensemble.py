"""Trains the adapter's members: a small network for each inner fold, and one ridge regression."""

import numpy as np

from stream_inv.arrays import Affine, Array, known_rows
from stream_inv.errors import InputError
from stream_inv.estimators.network import Network, fit_network
from stream_inv.progress import progress
from stream_inv.training.alignment import INNER_FOLDS

LEAST_STEPS = 800
_INPUT_NOISES = (0.4, 0.15)
_HIDDEN = (256, 128)
_RIDGE = 1_000  # in frames, so that it matters less as the corpus grows
_BLOCK = 10_000  # frames


def fit_ensemble(inputs: Array, targets: Array, fold: Array) -> tuple[list[Network], Array]:
    """The members, and what their mean would give for each frame had they not seen its fold."""
    known = known_rows(targets)
    if len(np.unique(fold[known])) < INNER_FOLDS:
        raise InputError("the sensors have too few unbroken stretches to train on")
    steps = int(known.sum() / 160) + LEAST_STEPS

    def fit(left_out: int, noise: float) -> Network:
        rows, decay = np.flatnonzero(known & (fold != left_out)), min(3000 / steps, 4)
        return fit_network(
            inputs,
            targets,
            rows,
            _HIDDEN,
            steps=steps,
            decay=decay,
            noise=noise,
            clip=1,
            seed=left_out,
        )

    def apply(network: Network, chosen: Array) -> Array:
        return np.concatenate(
            [network(inputs[rows].astype(np.float32)) for rows in _blocks(chosen)]
        )

    trials = {noise: fit(0, noise) for noise in progress(_INPUT_NOISES, "choosing")}
    first = known & (fold == 0)
    noise = min(
        trials, key=lambda n: float(np.mean((apply(trials[n], first) - targets[first]) ** 2))
    )
    networks = [
        trials[noise],
        *(fit(f, noise) for f in progress(range(1, INNER_FOLDS), "networks")),
    ]

    moments = [_moments(inputs, targets, known & (fold == each)) for each in range(INNER_FOLDS)]
    total, unseen = np.sum(moments, axis=0), np.empty_like(targets)
    for each, network in enumerate(networks):
        curved, straight = (
            apply(m, fold == each) for m in (network, _ridge(total - moments[each]))
        )
        unseen[fold == each] = (INNER_FOLDS * curved + straight) / (INNER_FOLDS + 1)
    return [*networks, _ridge(total)], unseen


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
    return Network((Affine(solution[1:], solution[0]),))
