"""Nearest-neighbour search on faiss: an inverted file, or exact."""

import numpy as np

from stream_inv.arrays import Array

_WANTED_RECALL = 0.97  # on the tuning queries, which leaves a margin above 0.95 on new speech


class Search:
    """Looks in the `probes` cells nearest to each query; with no `cells`, at every key."""

    def __init__(self, keys: Array, cells: Array | None = None, probes: int = 1) -> None:
        import faiss  # only the kNN method pays for loading it

        self._keys = keys
        self._index = faiss.IndexFlatL2(keys.shape[1])
        if cells is not None:
            self._index.add(cells)
            self._index = faiss.IndexIVFFlat(self._index, keys.shape[1], len(cells))
            self._index.nprobe = probes
        self._index.add(keys)

    def __call__(self, queries: Array, k: int) -> tuple[Array, Array]:
        """Squared distances and indices, both (queries, k), nearest first."""
        distances, found = self._index.search(queries, k)
        if min(found[:, -1].tolist(), default=0) < 0:  # the probed cells held too few keys
            short = found[:, -1] < 0
            distances[short], found[short] = Search(self._keys)(queries[short], k)
        return distances, found


def recall(found: Array, exact: Array) -> float:
    return float((found[:, :, None] == exact[:, None, :]).any(axis=2).mean())


def find_cells(keys: Array) -> Array:
    """The centres of an inverted file's cells, by k-means."""
    import faiss

    count = max(1, min(round(3 * len(keys) ** 0.5), len(keys) // 40))
    means = faiss.Kmeans(
        keys.shape[1], count, niter=8, seed=0, min_points_per_centroid=1, max_points_per_centroid=40
    )
    means.train(keys)
    return means.centroids


def tuned_search(keys: Array, cells: Array, queries: Array, k: int) -> tuple[Search, int]:
    """The search with the fewest probes that finds enough of the true neighbours, and that number.

    `queries` must come from other utterances than `keys`.
    """
    queries = queries[:: -(-len(queries) // 600)]
    _, exact = Search(keys)(queries, k)
    search, probes = Search(keys, cells), 1
    while probes < len(cells) and recall(search._index.search(queries, k)[1], exact) < _WANTED_RECALL:
        search._index.nprobe = probes = int(np.ceil(probes * 1.15))
    return search, probes
