"""A small dense network with rectified hidden layers, and its training in NumPy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stream_inv.arrays import Affine
from stream_inv.arrays.basics import BLOCK, Array, FloatRows, Floats, copy, require
from stream_inv.arrays.dense import Dense, apply
from stream_inv.compiler import Struct, compiled, entry

_BATCH, _LEARNING_RATE = 256, 2e-3


@dataclass(frozen=True, eq=False)
class Network(Struct):
    layers: tuple[Dense, ...]

    def __post_init__(self) -> None:
        joined = all(a.outputs == b.inputs for a, b in pairwise(self.layers))
        require(0 < len(self.layers) <= 16 and joined, "network")

    @property
    def shape(self) -> tuple[int, int]:
        return self.layers[0].inputs, self.layers[-1].outputs

    def __call__(self, rows: Array) -> Array:
        """(n, outputs) from (n, inputs)."""
        require(rows.shape[1:] == self.shape[:1], "inputs")
        out = np.empty((len(rows), self.shape[1]), np.float32)
        _all_rows(self, np.ascontiguousarray(rows, np.float32), out)
        return out

    def after(self, before: Affine) -> Network:
        """The same network with a map folded into its first layer."""
        return Network((Dense.of(before.then(self.layers[0].affine())), *self.layers[1:]))

    def quantised(self) -> Network:
        return Network(tuple(layer.quantised() for layer in self.layers))


@compiled
def forward(network: Network, rows: FloatRows) -> FloatRows:
    layers = network.layers
    for depth in range(len(layers)):
        rows = apply(layers[depth], rows, depth < len(layers) - 1)
    return rows


@entry
def _all_rows(network: Network, rows: FloatRows, out: FloatRows) -> None:
    for start in range(0, len(rows), BLOCK):
        result = forward(network, rows[start : start + BLOCK])
        for row in range(len(result)):
            copy(result[row][: out.shape[1]], out[start + row])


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
        settings = np.array([rate, max(0.01, 1 / step), decay], np.float32)
        for depth in reversed(range(len(tables))):
            table, mean, square = tables[depth], means[depth], squares[depth]
            gradient = np.vstack([slope.sum(axis=0), layers[depth].T @ slope])
            if depth:
                slope = slope @ table[1:].T * (layers[depth] > 0)
            _adamw(table, mean, square, gradient.astype(np.float32, copy=False), settings)
    return Network(tuple(Dense(table[1:], table[0]) for table in tables))


@entry
def _adamw(
    table: FloatRows, means: FloatRows, squares: FloatRows, gradients: FloatRows, settings: Floats
) -> None:
    """One update, in place. The settings are the rate, the share of each new square, the decay."""
    rate, share, decay = settings[0], settings[1], settings[2]
    tiny = np.float32(1e-12)  # keeps a dead unit's numbers out of the slow subnormal range
    for row in range(len(table)):
        weight, mean, square, gradient = table[row], means[row], squares[row], gradients[row]
        for index in range(len(weight)):
            mean[index] += np.float32(0.1) * (gradient[index] - mean[index] + tiny)
            square[index] += share * (gradient[index] * gradient[index] - square[index] + tiny)
            weight[index] -= rate * (mean[index] / math.sqrt(square[index]) + decay * weight[index])
