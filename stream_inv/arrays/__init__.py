"""Array helpers. Stages pass blocks shaped (frames, streams, dims), for one stream or many."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def project(block: Array, matrix: Array) -> Array:
    """`block @ matrix` as one BLAS call, which NumPy's stacked product is not."""
    frames, streams, dims = block.shape
    return block.reshape(-1, dims).dot(matrix).reshape(frames, streams, matrix.shape[1])


def stack_history(block: Array, width: int) -> Array:
    """Each run of `width` frames side by side, oldest first: (frames - width + 1, streams, -1)."""
    frames = len(block) - width + 1
    if frames == 1:
        return block.swapaxes(0, 1).reshape(1, block.shape[1], -1)
    return np.concatenate([block[offset : offset + frames] for offset in range(width)], axis=2)


def sliding(samples: Array, count: int, width: int, step: int) -> Array:
    """A (count, width) view of a contiguous vector, far cheaper to make than NumPy's own."""
    size = samples.itemsize
    return np.ndarray((count, width), samples.dtype, samples, 0, (step * size, size))


def known_rows(rows: Array) -> Array:
    """Which rows hold no NaN."""
    return np.asarray(np.isfinite(rows).all(axis=1))


def require(condition: object, what: str) -> None:
    """Parameters may come from a file that anyone wrote, so each record checks itself."""
    if not condition:
        raise ValueError(f"inconsistent {what}")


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

    def __call__(self, block: Array) -> Array:
        if block.ndim == 3 and len(block) == 1:  # the live case: matching shapes skip broadcasting
            result = block[0].dot(self.weights)
            result += self._bias_row
            return result[None]
        result = project(block, self.weights) if block.ndim == 3 else block.dot(self.weights)
        result += self.bias
        return result

    @cached_property
    def _bias_row(self) -> Array:
        return self.bias[None]

    def beside(self, other: "Affine") -> "Affine":
        """Both maps' outputs from one product."""
        return Affine(np.hstack([self.weights, other.weights]), np.append(self.bias, other.bias))

    def then(self, other: "Affine") -> "Affine":
        return Affine(self.weights @ other.weights, other(self.bias))
