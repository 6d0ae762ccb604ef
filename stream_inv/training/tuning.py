"""Fits each estimator, choosing its settings on frames held out of the fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stream_inv.arrays import Affine, Array, known_rows
from stream_inv.estimators.gains import Gains
from stream_inv.estimators.linear_system import LinearSystem, fit_linear_system
from stream_inv.estimators.mlpg import trajectory_system, with_dynamics
from stream_inv.estimators.neighbours import Neighbours, gaussian_weight
from stream_inv.estimators.network import Network, fit_network
from stream_inv.estimators.search import find_cells, tuned_search
from stream_inv.estimators.smoother import Smoother
from stream_inv.training.alignment import INNER_FOLDS, Aligned

NORMAL_90 = 1.645  # standard deviations either side that hold 90% of a normal distribution
_RUN = 400  # held-out frames are smoothed in runs of about this length


class Tuner:
    """Holds out one inner fold. A fit also returns its estimates for those frames."""

    def __init__(
        self,
        aligned: Aligned,
        lags: Sequence[int | None],
        most_held_out: int = 20_000,
        fold: int = INNER_FOLDS - 1,
    ) -> None:
        """Settings are chosen for smoothers with `lags` frames; None is the whole utterance."""
        self._aligned, self._lags = aligned, lags
        self._known = known_rows(aligned.position)
        self._fitting = aligned.fold != fold
        held_out = np.flatnonzero(~self._fitting)
        runs = np.array_split(held_out, max(1, len(held_out) // _RUN))
        runs = [run[: len(runs[-1])] for run in runs if self._known[run].any()]
        self._runs = np.stack(runs[:: -(-sum(map(len, runs)) // most_held_out)], axis=1)
        self._scored = self._known[self._runs]
        self._truth = aligned.position[self._runs][self._scored]
        self._deviation = aligned.position[self._known].std(axis=0) + 1e-9

    def best_alpha(self, alphas: Sequence[float]) -> float:
        return min(alphas, key=lambda alpha: self.error(self._learned(alpha)))

    def misses(self, alpha: float | None) -> Array:
        """(n, channels) of the first paper's system, at all the lags."""
        return (self._learned(alpha) - self._truth).reshape(-1, len(self._deviation))

    def direct_system(self, emission: Affine) -> tuple[LinearSystem, Array]:
        """For features that already estimate `emission(position)`: only R is tuned.

        Their errors last for many frames, so the R that smooths best is a small share of the true.
        """
        features, position = self._aligned.features, self._aligned.position
        learned = fit_linear_system(position, features, alpha=0.01)
        noise = np.diag(np.nanmean((features - emission(position)) ** 2, axis=0) + 1e-12)
        systems = [
            replace(learned, emission=emission, observation_noise=share * noise)
            for share in (0.001, 0.01, 0.03, 0.1, 0.3)
        ]
        paths = [self._smooth(system, features[self._runs]) for system in systems]
        best = int(np.argmin([self.error(path) for path in paths]))
        return systems[best], paths[best]

    def neighbours(
        self, k: int, regression: str, learn_k: bool = False, most_stored: int | None = None
    ) -> tuple[Neighbours, Array]:
        dynamics = with_dynamics(self._aligned.position)
        complete = known_rows(dynamics)
        stored = np.flatnonzero(complete)
        stored = stored[:: -(-len(stored) // (most_stored or len(stored)))]
        keys, values = (a[stored].astype(np.float32) for a in (self._aligned.features, dynamics))
        fitting = self._fitting[stored]
        queries = self._aligned.features[self._runs.ravel()].astype(np.float32)
        k, cells = min(k, int(fitting.sum())), find_cells(keys)
        search = tuned_search(keys[fitting], cells, queries, k)
        distances, found = search(queries, k)
        found = np.flatnonzero(fitting)[found]

        scored, channels = complete[self._runs.ravel()], len(self._deviation)
        truth = dynamics[self._runs.ravel()][scored]
        misses = (values[found[scored], :channels] - truth[:, None, :channels]) / self._deviation
        width, counts = _choose_width(distances[scored], misses), None
        if learn_k and k > 1:
            near = distances[scored]
            weights = gaussian_weight(
                near, near[:, :1], np.inf if regression == "average" else width
            )
            counts = _fit_count_network(queries[scored], weights, misses)
        model = Neighbours(
            keys, values, cells, search.probes, k, regression, width, counts, np.ones(3 * channels)
        )

        estimates = model.estimate(queries, distances, found)
        residual = np.mean((estimates[scored] - truth) ** 2, axis=0)
        residual += 1e-6 * truth.var(axis=0) + 1e-12
        # Position errors last for many frames, so MLPG does better to trust the dynamics more.
        trials = [
            residual * np.repeat([1, trust, trust], channels) for trust in (8, 1, 1 / 4, 1 / 16)
        ]
        observed, centre = estimates.reshape(*self._runs.shape, -1), self._truth.mean(axis=0)
        paths = [self._smooth(trajectory_system(trial, centre), observed) for trial in trials]
        best = int(np.argmin([self.error(path) for path in paths]))
        return replace(model, variances=trials[best]), paths[best]

    def error(self, estimates: Array) -> float:
        return float(np.sqrt(np.mean((estimates - self._truth) ** 2, axis=-2)).mean())

    def std(self, estimates: Array) -> Array:
        return calibrated_std((estimates - self._truth).reshape(-1, len(self._deviation)))

    def typicality(self, misses: Array) -> Array:
        """How much wider the (frames, channels) misses are in all folds than in this one."""
        return calibrated_std(misses[self._known]) / calibrated_std(
            misses[self._runs][self._scored]
        )

    def _learned(self, alpha: float | None) -> Array:
        hidden = np.where(self._fitting[:, None], self._aligned.position, np.nan)
        system = fit_linear_system(hidden, self._aligned.features, alpha)
        return self._smooth(system, self._aligned.features[self._runs])

    def _smooth(self, system: LinearSystem, observed: Array) -> Array:
        """(lags, scored frames, channels)."""
        gains, paths = Gains(system), []
        for lag in self._lags:
            smoother = Smoother(gains, gains.horizon if lag is None else lag, len(self._deviation))
            paths.append(np.stack([smoother(run)[0] for run in observed.swapaxes(0, 1)], axis=1))
        return np.array(paths)[:, self._scored]


def calibrated_std(misses: Array) -> Array:
    """For each column, the std whose nominal 90% interval holds 90% of the misses."""
    return np.quantile(np.abs(misses), 0.9, axis=0) / NORMAL_90 + 1e-6


def _choose_width(distances: Array, misses: Array) -> float:
    """`misses` is (queries, k, channels): how far each neighbour's position is from the truth."""

    def error(width: float) -> float:
        weights = gaussian_weight(distances, distances[:, :1], width)[:, None]
        return float(np.mean((weights @ misses / weights.sum(axis=2, keepdims=True)) ** 2))

    reach = float(np.sqrt(np.median(distances[:, -1]))) + 1e-6
    return min((reach * share for share in (0.15, 0.2, 0.3, 0.45, 0.7, 1.2)), key=error)


def _fit_count_network(queries: Array, weights: Array, misses: Array) -> Network:
    """The paper's 50 hidden units. The neighbours must come from other utterances."""
    weights = weights[..., None]
    errors = np.mean(((weights * misses).cumsum(axis=1) / weights.cumsum(axis=1)) ** 2, axis=2)
    regret = errors - errors[:, -1:]
    regret = (regret / (regret.std() + 1e-12)).astype(np.float32)
    return fit_network(
        queries, regret, np.arange(len(regret)), (50,), steps=1500, decay=2, noise=0.3
    )
