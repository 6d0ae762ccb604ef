"""Numbers as the wire has them. With cold caches, NumPy's conversion costs as much as a send."""

from typing import Annotated

import numpy as np

from stream_inv.arrays.basics import Array, DoubleRows
from stream_inv.compiler import entry
from stream_inv.compiler.structs import ArrayKind


@entry
def store_floats(
    values: DoubleRows, rows: Annotated[Array, ArrayKind("u1", 2)], start: int, step: int
) -> None:
    """Each row's values as big-endian float32, `step` bytes apart from `start`."""
    assert len(values) <= len(rows) and start + step * (values.shape[1] - 1) + 4 <= rows.shape[1]
    for row in range(len(values)):
        for column in range(values.shape[1]):
            bits = np.float32(values[row, column]).view(np.uint32)
            for byte in range(4):
                rows[row, start + step * column + byte] = bits >> (24 - 8 * byte)
