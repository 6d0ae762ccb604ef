"""Local regression over the nearest stored frames, as in the second paper."""

from dataclasses import dataclass

import numpy as np

from stream_inv.arrays import Array, require
from stream_inv.estimators.network import Network
from stream_inv.estimators.search import Search

REGRESSIONS = ("average", "weighted", "polynomial")
MOST_NEIGHBOURS = 200
_POLYNOMIAL_RIDGE = 3.0


@dataclass(frozen=True, eq=False)
class Neighbours:
    keys: Array  # (stored, dims), float32
    values: Array  # (stored, 3 × channels): position, velocity and acceleration
    cells: Array  # the approximate search's cell centres
    probes: int
    k: int
    regression: str
    width: float  # the Gaussian kernel's standard deviation
    counts: Network | None  # predicts each count's error, so a frame can use fewer than k
    variances: Array  # (3 × channels,): how far MLPG trusts each estimate

    def __post_init__(self) -> None:
        stored, dims = self.keys.shape
        require(self.values.shape == (stored, len(self.variances)), "stored frames")
        require(self.cells.shape[1:] == (dims,) and len(self.cells) and self.probes > 0, "cells")
        require(0 < self.k <= min(stored, MOST_NEIGHBOURS), "neighbour count")
        require(self.regression in REGRESSIONS and self.width > 0, "regression")
        require(self.variances.ndim == 1 and self.variances.min() > 0, "variances")
        require(not self.counts or self.counts.shape == (dims, self.k), "count network")

    def search(self, exact: bool = False) -> Search:
        return Search(self.keys) if exact else Search(self.keys, self.cells, self.probes)

    def estimate(self, queries: Array, distances: Array, found: Array) -> Array:
        """(queries, 3 × channels) from each query's k neighbours, nearest first."""
        if self.regression == "average":
            weights = np.ones_like(distances)
        else:
            weights = gaussian_weights(distances, self.width)
        if self.counts:
            weights *= np.arange(self.k) <= self.counts(queries).argmin(axis=1, keepdims=True)
        if self.regression == "polynomial":
            weights = _polynomial_weights(self.keys[found] - queries[:, None], weights)
        total = np.matmul(weights[:, None], self.values.take(found, axis=0))[:, 0]
        return total / np.add.reduce(weights, axis=1, keepdims=True)


def gaussian_weights(distances: Array, width: float) -> Array:
    """exp(−d² / 2σ²) over the nearest's, so that a far query cannot underflow them all."""
    return np.exp((distances[:, :1] - distances) * (0.5 / width**2))


def _polynomial_weights(offsets: Array, weights: Array) -> Array:
    """Each neighbour's share in a weighted second-order fit's value at the query.

    A quadratic has far more terms than there are neighbours, so all but the constant are
    ridge-penalised, and the fit is solved in its dual form.
    """
    products = np.matmul(offsets, offsets.swapaxes(1, 2), dtype=np.float64)
    products /= products.diagonal(axis1=1, axis2=2).mean(axis=1)[:, None, None] + 1e-12
    kernel = products + products**2
    diagonal = np.arange(weights.shape[1])
    kernel[:, diagonal, diagonal] += _POLYNOMIAL_RIDGE / np.maximum(weights, 1e-12)
    return np.linalg.solve(kernel, np.ones((*weights.shape, 1)))[..., 0]
