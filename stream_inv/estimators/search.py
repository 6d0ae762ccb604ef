"""Nearest-neighbour search on faiss: an inverted file, or exact."""

from functools import cached_property
from typing import Any

import numpy as np

from stream_inv.arrays import Array

_WANTED_RECALL = 0.96  # on the tuning queries, which leaves a margin above 0.95 on new speech


class Search:
    """Looks in the `probes` cells nearest to each query; with no `cells`, at every key."""

    def __init__(self, keys: Array, cells: Array | None = None, probes: int = 1) -> None:
        import faiss  # only the kNN method pays for loading it

        # Scanning is bound by memory, so cells hold half-precision keys, padded to whole vectors.
        self._keys, self._dims = keys, -(-keys.shape[1] // 16) * 16
        self._index: Any = faiss.IndexFlatL2(self._dims)
        self._partial = cells is not None
        if cells is not None:
            self._index.add(self._padded(cells))
            half, metric = faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_L2
            self._index = faiss.IndexIVFScalarQuantizer(
                self._index, self._dims, len(cells), half, metric, False
            )
            self._index.train(self._padded(cells))
            self.probe(probes)
        self._index.add(self._padded(keys))

    def probe(self, probes: int) -> None:
        self._index.nprobe = probes

    def __call__(self, queries: Array, k: int) -> tuple[Array, Array]:
        """Squared distances and indices, both (queries, k), nearest first."""
        distances, found = self._index.search(self._padded(queries), k)
        if self._partial and min(found[:, -1].tolist()) < 0:  # the cells held too few keys
            short = found[:, -1] < 0
            distances[short], found[short] = self._exact(queries[short], k)
        return distances, found

    @cached_property
    def _exact(self) -> "Search":
        return Search(self._keys)

    def _padded(self, rows: Array) -> Array:
        padded = np.zeros((len(rows), self._dims), np.float32)
        padded[:, : rows.shape[1]] = rows
        return padded


def recall(found: Array, exact: Array) -> float:
    return float((found[:, :, None] == exact[:, None, :]).any(axis=2).mean())


def find_cells(keys: Array) -> Array:
    """The centres of an inverted file's cells, by k-means."""
    import faiss

    count = max(1, min(round(4.5 * len(keys) ** 0.5), len(keys) // 40))
    means = faiss.Kmeans(
        keys.shape[1], count, niter=8, seed=0, min_points_per_centroid=1, max_points_per_centroid=40
    )
    means.train(keys)
    return np.asarray(means.centroids)


def tuned_search(keys: Array, cells: Array, queries: Array, k: int) -> tuple[Search, int]:
    """The search with the fewest probes that finds enough of the true neighbours, and that number.

    `queries` must come from other utterances than `keys`.
    """
    queries = queries[:: -(-len(queries) // 600)]
    _, exact = Search(keys)(queries, k)
    search, probes = Search(keys, cells, 4), 4
    while probes < len(cells) and recall(search(queries, k)[1], exact) < _WANTED_RECALL:
        search.probe(probes := int(np.ceil(probes * 1.1)))
    return search, probes
