"""Nearest-neighbour search: an inverted file, or exact."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stream_inv.arrays.basics import (
    Array,
    FloatPanels,
    FloatRows,
    Floats,
    IntegerRows,
    Integers,
    dot,
    require,
)
from stream_inv.compiler import Struct, compiled, entry
from stream_inv.compiler.panels import PANEL, multiply, to_panels

_WANTED_RECALL = 0.96  # on the tuning queries, which leaves a margin above 0.95 on new speech


@dataclass(frozen=True, eq=False)
class Search(Struct):
    """Looks in the `probes` cells nearest to each query; with one cell, at every key.

    A point p is stored as the column (−2p, ‖p‖²), so that one product with (q, 1) ranks many.
    """

    centre: Floats  # taken off every point, which keeps those products precise
    cells: FloatPanels
    keys: FloatPanels  # cell after cell
    starts: Integers  # (cells + 1,) where each cell's keys begin
    order: Integers  # each of those keys' own index
    probes: int

    @classmethod
    def over(cls, keys: Array, cells: Array | None = None, probes: int = 1) -> Search:
        """An index of (stored, dims) keys, each in the nearest of the (cells, dims) centres."""
        centre = keys.mean(axis=0, dtype=float).astype(np.float32)
        centres = _columns((centre[None] if cells is None else cells) - centre)
        blocks = np.array_split(keys - centre, 1 + len(keys) // 512)
        homes = np.concatenate([(b @ centres[:-1] + centres[-1]).argmin(axis=1) for b in blocks])
        order = np.argsort(homes, kind="stable")
        starts = np.searchsorted(homes[order], np.arange(centres.shape[1] + 1))
        if cells is not None:  # models of format 1 were tuned, and ranked neighbours, this coarsely
            keys = keys.astype(np.float16)
        panels = to_panels(centres), to_panels(_columns(keys[order] - centre))
        return cls(centre, *panels, starts, order, probes)

    def __call__(self, queries: Array, k: int) -> tuple[Array, Array]:
        """Squared distances and indices, both (queries, k), nearest first."""
        require(queries.shape[1:] == self.centre.shape and 0 < k <= len(self.order), "queries")
        distances, found = (np.empty((len(queries), k), kind) for kind in (np.float32, np.int64))
        _all_queries(self, np.ascontiguousarray(queries, np.float32), distances, found)
        return distances, found

    @cached_property
    def query(self) -> FloatRows:
        return np.ones((1, len(self.centre) + 1), np.float32)

    @cached_property
    def scores(self) -> FloatRows:
        return np.zeros((1, PANEL * max(len(self.cells), len(self.keys))), np.float32)

    @cached_property
    def probed(self) -> Integers:
        return np.zeros(min(self.probes, len(self.starts) - 1), np.int64)

    @cached_property
    def probed_scores(self) -> Floats:
        return np.zeros(len(self.probed), np.float32)


@compiled
def nearest(search: Search, query: Floats, distances: Floats, found: Integers) -> None:
    """Fills in the squared distances and indices of as many neighbours as those two hold."""
    centred, starts, probed = search.query[0][:-1], search.starts, search.probed
    for index in range(len(centred)):
        centred[index] = query[index] - search.centre[index]
    _forget(search.probed_scores, probed)
    _scan(search, search.cells, 0, len(starts) - 1, search.probed_scores, probed)
    _forget(distances, found)
    for cell in probed:
        _scan(search, search.keys, starts[cell], starts[cell + 1], distances, found)
    if distances[-1] == math.inf:  # the cells held too few keys
        _forget(distances, found)
        _scan(search, search.keys, 0, starts[-1], distances, found)
    length = dot(centred, centred)
    for rank in range(len(found)):
        distances[rank], found[rank] = distances[rank] + length, search.order[found[rank]]


@compiled
def _forget(best: Floats, found: Integers) -> None:
    for rank in range(len(best)):
        best[rank], found[rank] = math.inf, 0


@compiled
def _scan(
    search: Search, points: FloatPanels, start: int, stop: int, best: Floats, found: Integers
) -> None:
    """Merges the points from `start` to `stop` into the best so far, which are in rising order."""
    multiply(search.query, points[start // PANEL : -(-stop // PANEL)], search.scores)
    scores, worst = search.scores[0][start % PANEL :], best[-1]
    for index in range(stop - start):
        if scores[index] < worst:
            rank = len(best) - 1
            while rank > 0 and best[rank - 1] > scores[index]:
                best[rank], found[rank] = best[rank - 1], found[rank - 1]
                rank -= 1
            best[rank], found[rank] = scores[index], start + index
            worst = best[-1]


@entry
def _all_queries(
    search: Search, queries: FloatRows, distances: FloatRows, found: IntegerRows
) -> None:
    for row in range(len(queries)):
        nearest(search, queries[row], distances[row], found[row])


def _columns(points: Array) -> Array:
    return np.vstack([-2 * points.T, np.sum(points**2, axis=1)]).astype(np.float32)


def recall(found: Array, exact: Array) -> float:
    return float((found[:, :, None] == exact[:, None, :]).any(axis=2).mean())


def find_cells(keys: Array) -> Array:
    """The centres of an inverted file's cells, by k-means."""
    import faiss  # only training pays for loading it

    count = max(1, min(round(4.5 * len(keys) ** 0.5), len(keys) // 40))
    means = faiss.Kmeans(
        keys.shape[1], count, niter=8, seed=0, min_points_per_centroid=1, max_points_per_centroid=40
    )
    means.train(keys)
    return np.asarray(means.centroids)


def tuned_search(keys: Array, cells: Array, queries: Array, k: int) -> Search:
    """The search with the fewest probes that finds enough of the true neighbours.

    `queries` must come from other utterances than `keys`.
    """
    queries = queries[:: -(-len(queries) // 600)]
    _, exact = Search.over(keys)(queries, k)
    search = Search.over(keys, cells, 4)
    while search.probes < len(cells) and recall(search(queries, k)[1], exact) < _WANTED_RECALL:
        search = replace(search, probes=math.ceil(search.probes * 1.1))
    return search
