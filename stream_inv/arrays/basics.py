"""Array types and small operations."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from stream_inv.compiler import compiled, entry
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
def clear(values: Array) -> None:
    for index in range(len(values)):
        values[index] = 0


@compiled
def shift(values: Array, by: int) -> None:
    """Towards the start. In pieces that do not overlap, since only those are copied in vectors."""
    for start in range(by, len(values), by):
        copy(values[start : start + by], values[start - by :])


@compiled
def total_of(values: Doubles) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@compiled
def softmax(values: Doubles) -> float:
    """In place. Returns the logarithm of what they were divided by."""
    highest = values[0]
    for value in values:
        highest = max(highest, value)
    for index in range(len(values)):
        values[index] = math.exp(values[index] - highest)
    total = total_of(values)
    for index in range(len(values)):
        values[index] /= total
    return highest + math.log(total)


@entry
def softmax_rows(rows: DoubleRows) -> None:
    for row in range(len(rows)):
        softmax(rows[row])


@compiled
def dot(first: Array, second: Array) -> float:
    """Over the length of `first`, which must not be empty."""
    total = first.dtype.type(0)
    for index in range(len(first)):
        total += first[index] * second[index]
    return total
