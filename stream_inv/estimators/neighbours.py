"""Local regression over the nearest stored frames.

Al Moubayed and Ananthakrishnan, "Acoustic-to-articulatory inversion based on local regression",
Interspeech 2010: the average (section 3.1), the Gaussian-weighted average (3.2), the second-order
polynomial (3.3), and a network that chooses how many neighbours each frame uses (4).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream_inv.arrays.basics import (
    Array,
    DoubleRows,
    Doubles,
    FloatRows,
    Floats,
    IntegerRows,
    Integers,
    dot,
    require,
)
from stream_inv.compiler import Struct, compiled, entry
from stream_inv.estimators.network import Network, forward
from stream_inv.estimators.search import Search

REGRESSIONS = ("average", "weighted", "polynomial")
MOST_NEIGHBOURS = 200
_POLYNOMIAL_RIDGE = 3.0


@dataclass(frozen=True, eq=False)
class Neighbours(Struct):
    keys: FloatRows  # (stored, dims)
    values: FloatRows  # (stored, 3 × channels): position, velocity and acceleration
    cells: Array  # the approximate search's cell centres
    probes: int
    k: int
    regression: str
    width: float  # the Gaussian kernel's standard deviation
    counts: Network | None  # predicts each count's error, so a frame can use fewer than k
    variances: Array  # (3 × channels,): how far MLPG trusts each estimate

    def __post_init__(self) -> None:
        stored, dims = self.keys.shape
        require(self.variances.ndim == 1 and self.variances.min() > 0, "variances")
        require(self.values.shape == (stored, len(self.variances)), "stored frames")
        require(self.cells.shape[1:] == (dims,) and 0 < len(self.cells) <= 2**16, "cells")
        require(0 < self.k <= min(stored, MOST_NEIGHBOURS), "neighbour count")
        require(0 < self.probes < 2**31, "probes")
        require(self.regression in REGRESSIONS and self.width > 0, "regression")
        require(not self.counts or self.counts.shape == (dims, self.k), "count network")

    def search(self, exact: bool = False) -> Search:
        return Search.over(self.keys) if exact else Search.over(self.keys, self.cells, self.probes)

    def estimate(self, queries: Array, distances: Array, found: Array) -> Array:
        """(queries, 3 × channels) from what a search found for the (queries, dims)."""
        require(distances.shape == found.shape == (len(queries), self.k), "neighbours")
        require(queries.shape[1:] == self.keys.shape[1:], "queries")
        require(0 <= found.min() and found.max() < len(self.keys), "neighbours")
        out = np.empty((len(queries), len(self.variances)))
        _all_queries(self, np.ascontiguousarray(queries, np.float32), distances, found, out)
        return out

    @cached_property
    def kernel_width(self) -> float:
        return math.inf if self.regression == "average" else self.width

    @cached_property
    def weights(self) -> Doubles:
        return np.zeros(self.k)

    @cached_property
    def offsets(self) -> DoubleRows:
        """Room for the polynomial fit, as is `kernel`; both are empty for the other regressions."""
        return np.zeros((self.k * (self.regression == "polynomial"), self.keys.shape[1]))

    @cached_property
    def kernel(self) -> DoubleRows:
        return np.zeros((len(self.offsets), self.k))


@compiled
def gaussian_weight(distance: Array, least: Array, width: float) -> Array:
    """exp(−d² / 2σ²) from d², over the nearest's, so that a far query cannot underflow them all."""
    return np.exp((least - distance) * (0.5 / (width * width)))


@compiled
def regress(
    stored: Neighbours, query: FloatRows, distances: Floats, found: Integers, out: Doubles
) -> None:
    """One frame's position, velocity and acceleration, for a query of one row."""
    weights, used, total = stored.weights, stored.k, 0.0
    if stored.counts:
        errors, used = forward(stored.counts, query)[0], 1
        for rank in range(stored.k):
            used = rank + 1 if errors[rank] < errors[used - 1] else used
    for rank in range(stored.k):
        weight = gaussian_weight(distances[rank], distances[0], stored.kernel_width)
        weights[rank] = weight if rank < used else 0.0
    if len(stored.kernel):
        _polynomial_weights(stored, query[0], found)
    for rank in range(used):
        total += weights[rank]
    for index in range(len(out)):
        out[index] = 0
    for rank in range(used):
        share, values = weights[rank] / total, stored.values[found[rank]]
        for index in range(len(out)):
            out[index] += share * values[index]


@compiled
def _polynomial_weights(stored: Neighbours, query: Floats, found: Integers) -> None:
    """Turns the weights into each neighbour's share in a second-order fit's value at the query.

    A quadratic has far more terms than there are neighbours, so all but the constant are
    ridge-penalised, and the fit is solved in its dual form.
    """
    offsets, kernel, weights, k = stored.offsets, stored.kernel, stored.weights, stored.k
    scale = 1e-12
    for rank in range(k):
        for index in range(offsets.shape[1]):
            offsets[rank, index] = stored.keys[found[rank], index] - query[index]
        scale += dot(offsets[rank], offsets[rank]) / k
    for row in range(k):
        for column in range(k):
            product = dot(offsets[row], offsets[column]) / scale
            kernel[row, column] = product + product * product
        kernel[row, row] += _POLYNOMIAL_RIDGE / max(weights[row], 1e-12)
        weights[row] = 1
    for pivot in range(k):  # Gauss-Jordan; the kernel is positive definite, so needs no swaps
        for row in range(k):
            factor = 0.0 if row == pivot else kernel[row, pivot] / kernel[pivot, pivot]
            weights[row] -= factor * weights[pivot]
            for column in range(k):
                kernel[row, column] -= factor * kernel[pivot, column]
    for row in range(k):
        weights[row] /= kernel[row, row]


@entry
def _all_queries(
    stored: Neighbours,
    queries: FloatRows,
    distances: FloatRows,
    found: IntegerRows,
    out: DoubleRows,
) -> None:
    for row in range(len(queries)):
        regress(stored, queries[row : row + 1], distances[row], found[row], out[row])
