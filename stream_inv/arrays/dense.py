"""A dense layer for compiled code, with float or int8 weights."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

import numpy as np

from stream_inv.arrays.affine import Affine
from stream_inv.arrays.basics import BLOCK, Array, FloatPanels, FloatRows, Floats, require
from stream_inv.compiler import Struct, compiled
from stream_inv.compiler.panels import PANEL, aligned_zeros, multiply, to_panels
from stream_inv.compiler.structs import ArrayKind

_WIDEST = 8192
_LONGEST_ROW = 32_000  # an int16 row's Euclidean length; no sum of its products can overflow


@dataclass(frozen=True, eq=False)
class Dense(Struct):
    """`rows @ weights + bias`. Int8 weights are scaled along both axes:

    `input_scale[:, None] * weights * output_scale`
    """

    weights: Array  # (inputs, outputs)
    bias: Floats  # (outputs,)
    input_scale: Floats = field(default_factory=lambda: np.zeros(0))  # empty for float weights
    output_scale: Floats = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        require(self.weights.ndim == 2 and self.bias.shape == self.weights.shape[1:], "weights")
        require(0 < min(self.weights.shape) and max(self.weights.shape) <= _WIDEST, "layer size")
        scales = self.input_scale.shape + self.output_scale.shape
        expected = self.weights.shape if self.int8 else (0, 0)
        require(scales == expected and self.input_scale.ndim == 1, "scales")

    @classmethod
    def of(cls, affine: Affine) -> Dense:
        return cls(affine.weights.astype(np.float32), affine.bias.astype(np.float32))

    def affine(self) -> Affine:
        """The same map with float weights."""
        if not self.int8:
            return Affine(self.weights, self.bias)
        return Affine(self.input_scale[:, None] * self.weights * self.output_scale, self.bias)

    def quantised(self) -> Dense:
        """The same layer with int8 weights: a quarter of the bytes to fetch for each frame."""
        if self.int8:
            return self
        weights, tiny = self.weights.astype(np.float32), np.float32(1e-12)
        # Evening out the rows keeps an input of large range and small weights from rounding away.
        columns = np.sqrt(np.mean(weights**2, axis=0)) + tiny
        rows = np.sqrt(np.mean((weights / columns) ** 2, axis=1)) + tiny
        even = weights / rows[:, None]
        steps = np.abs(even).max(axis=0) / 127 + tiny
        return Dense(np.rint(even / steps).astype(np.int8), self.bias, rows, steps)

    @cached_property
    def inputs(self) -> int:
        return self.weights.shape[0]

    @cached_property
    def outputs(self) -> int:
        return self.weights.shape[1]

    @cached_property
    def int8(self) -> bool:
        return self.weights.dtype == np.int8

    @cached_property
    def scale(self) -> Floats:
        return self.output_scale if self.int8 else np.ones(self.outputs)

    @cached_property
    def float_panels(self) -> FloatPanels:
        return np.zeros((0, 0, 0)) if self.int8 else to_panels(self.weights.astype(np.float32))

    @cached_property
    def int8_panels(self) -> Annotated[Array, ArrayKind("i1", 3)]:
        return to_panels(self.weights) if self.int8 else np.zeros((0, 0, 0))

    @cached_property
    def rounded(self) -> Annotated[Array, ArrayKind("i2", 2)]:
        return np.zeros((BLOCK * self.int8, self.inputs + self.inputs % 2), np.int16)

    @cached_property
    def units(self) -> Floats:
        """What 1 stands for in each of the `rounded` rows."""
        return np.ones(BLOCK, np.float32)

    @cached_property
    def result(self) -> FloatRows:
        return aligned_zeros((BLOCK, self.outputs + -self.outputs % PANEL))


@compiled
def apply(layer: Dense, rows: FloatRows, rectify: bool) -> FloatRows:
    """Up to BLOCK rows through the layer. They, and the result, may have spare columns.

    The result lies in the layer's own buffer, so it lasts until the layer is next applied.
    """
    result, floor = layer.result[: len(rows)], np.float32(0 if rectify else -math.inf)
    bias, scale = layer.bias, layer.scale
    if layer.int8:
        for row in range(len(rows)):
            layer.units[row] = _round(rows[row], layer.input_scale, layer.rounded[row])
        multiply(layer.rounded[: len(rows)], layer.int8_panels, result)
    else:
        multiply(rows, layer.float_panels, result)
    for row in range(len(rows)):
        sums, unit = result[row], layer.units[row]
        for index in range(len(bias)):
            value = sums[index] * (unit * scale[index]) + bias[index]
            sums[index] = floor if value < floor else value
    return result


@compiled
def _round(row: Floats, scale: Floats, rounded: Array) -> np.float32:
    """Rounds `row * scale` to int16, and returns the unit."""
    squares = np.float32(1e-20)
    for index in range(len(scale)):
        value = row[index] * scale[index]
        squares += value * value
    gain = np.float32(_LONGEST_ROW) / math.sqrt(squares)
    for index in range(len(scale)):
        rounded[index] = np.int32(np.rint(row[index] * scale[index] * gain))
    return 1 / gain
