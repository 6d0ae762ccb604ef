"""Array types and small operations."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from stream_inv.compiler import compiled
from stream_inv.compiler.structs import ArrayKind

Array = NDArray[Any]

# The contiguous arrays that compiled code can take.
Floats = Annotated[Array, ArrayKind("f4", 1)]
FloatRows = Annotated[Array, ArrayKind("f4", 2)]
FloatPanels = Annotated[Array, ArrayKind("f4", 3)]
Doubles = Annotated[Array, ArrayKind("f8", 1)]
DoubleRows = Annotated[Array, ArrayKind("f8", 2)]
Matrices = Annotated[Array, ArrayKind("f8", 3)]
Booleans = Annotated[Array, ArrayKind("?", 1)]
Integers = Annotated[Array, ArrayKind("i8", 1)]
IntegerRows = Annotated[Array, ArrayKind("i8", 2)]

BLOCK = 64  # the most frames, of one stream or many, that pass through the stages together


def known_rows(rows: Array) -> Array:
    """Which rows hold no NaN."""
    return np.asarray(np.isfinite(rows).all(axis=1))


def softmax(logits: Array) -> Array:
    """Probabilities from (n, classes) logits."""
    odds = np.exp(logits - np.maximum.reduce(logits, axis=1, keepdims=True))
    return odds / np.add.reduce(odds, axis=1, keepdims=True)


def require(condition: object, what: str) -> None:
    """Parameters may come from a file that anyone wrote, so each record checks itself."""
    if not condition:
        raise ValueError(f"inconsistent {what}")


@compiled
def copy(source: Array, target: Array) -> None:
    """Into the start of `target`. Numba takes seconds to compile an assignment to a slice."""
    for index in range(len(source)):
        target[index] = source[index]


@compiled
def dot(first: Array, second: Array) -> float:
    """Over the length of `first`, which must not be empty."""
    total = first.dtype.type(0)
    for index in range(len(first)):
        total += first[index] * second[index]
    return total
