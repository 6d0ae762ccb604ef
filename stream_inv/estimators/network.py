"""A small dense network with rectified hidden layers, and its training in NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stream_inv.arrays import Affine, Array, require

_BATCH, _LEARNING_RATE = 256, 2e-3


@dataclass(frozen=True, eq=False)
class Network:
    layers: tuple[Affine, ...]

    def __post_init__(self) -> None:
        joined = all(a.outputs == b.inputs for a, b in pairwise(self.layers))
        require(self.layers and joined, "network")

    @property
    def shape(self) -> tuple[int, int]:
        return self.layers[0].inputs, self.layers[-1].outputs

    def __call__(self, rows: Array) -> Array:
        for layer in self.layers[:-1]:
            rows = np.maximum(layer(rows), 0)
        return self.layers[-1](rows)

    def after(self, before: Affine) -> "Network":
        """The same network with a map folded into its first layer."""
        return Network((before.then(self.layers[0]), *self.layers[1:]))


def fit_network(
    inputs: Array,
    targets: Array,
    rows: Array,
    hidden: Sequence[int],
    *,
    steps: int,
    decay: float,
    noise: float = 0.0,
    clip: float = np.inf,
    seed: int = 0,
) -> Network:
    """AdamW on the chosen `rows` of standardised data, with `noise` added to the inputs.

    The loss is squared error, turning linear past `clip`.
    """
    random = np.random.default_rng(seed)
    sizes = pairwise([inputs.shape[1], *hidden, targets.shape[1]])
    # Row 0 of each table is the layer's bias.
    tables = [random.normal(0, 0.6 / a**0.5, (a + 1, b)).astype(np.float32) for a, b in sizes]
    means, squares = ([np.zeros_like(table) for table in tables] for _ in range(2))
    noises = noise * random.standard_normal((16 * _BATCH, inputs.shape[1]), np.float32)
    for step in range(1, steps + 1):
        batch, offset = rows[random.integers(len(rows), size=_BATCH)], random.integers(15 * _BATCH)
        layers = [inputs[batch] + noises[offset : offset + _BATCH]]
        for table in tables[:-1]:
            layers.append(np.maximum(layers[-1] @ table[1:] + table[0], 0))
        slope = (layers[-1] @ tables[-1][1:] + tables[-1][0] - targets[batch]).clip(-clip, clip)
        rate = _LEARNING_RATE * min(step / 30, 1 - step / steps)
        for depth in reversed(range(len(tables))):
            table, mean, square = tables[depth], means[depth], squares[depth]
            gradient = np.vstack([slope.sum(axis=0), layers[depth].T @ slope])
            if depth:
                slope = slope @ table[1:].T * (layers[depth] > 0)
            # The small constants keep a dead unit's numbers out of the slow subnormal range.
            mean += 0.1 * (gradient - mean + 1e-12)
            square += max(0.01, 1 / step) * (gradient * gradient - square + 1e-12)
            table -= rate * (mean / np.sqrt(square) + decay * table)
    return Network(tuple(Affine(table[1:], table[0]) for table in tables))
