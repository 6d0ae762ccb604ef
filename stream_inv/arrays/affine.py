"""An affine map in NumPy, for fitting and for composing."""

from dataclasses import dataclass

import numpy as np

from stream_inv.arrays.basics import Array, require


@dataclass(frozen=True, eq=False)
class Affine:
    weights: Array  # (inputs, outputs)
    bias: Array  # (outputs,)

    def __post_init__(self) -> None:
        require(self.weights.ndim == 2 and self.bias.shape == self.weights.shape[1:], "weights")

    @property
    def inputs(self) -> int:
        return self.weights.shape[0]

    @property
    def outputs(self) -> int:
        return self.weights.shape[1]

    def __call__(self, rows: Array) -> Array:
        result = rows.dot(self.weights)
        result += self.bias
        return result

    def beside(self, other: Affine) -> Affine:
        """Both maps' outputs from one product."""
        return Affine(np.hstack([self.weights, other.weights]), np.append(self.bias, other.bias))

    def then(self, other: Affine) -> Affine:
        return Affine(self.weights @ other.weights, other(self.bias))
