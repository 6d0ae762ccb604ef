"""MATLAB files. SciPy's reader crashes the process on some damage, so the structure is checked."""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stream_inv.errors import InputError

_VALUES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}  # the types of element that hold values
_MATRIX, _COMPRESSED = 14, 15
_CELL_STRUCT_OR_OBJECT, _SPARSE, _PLAIN = range(1, 4), 5, range(4, 16)  # classes of matrix
_COMPLEX = 0x800


def read_matlab(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    content = path.read_bytes()
    if content.startswith(b"MATLAB 7.3"):
        raise InputError("it is a MATLAB 7.3 file; save it with save(..., '-v7')")
    try:
        if 0 not in content[:4]:  # else it is level 4, which has no elements
            order = "<" if content[126:128] == b"IM" else ">"
            for kind, body in _elements(memoryview(content)[128:], order):
                if kind == _COMPRESSED:
                    kind, body = next(_elements(memoryview(zlib.decompress(body)), order))
                _check_matrix(body, order)
        return loadmat(io.BytesIO(content), simplify_cells=True)
    except Exception:  # SciPy raises many kinds for a damaged file
        raise InputError("it is damaged, or not a MATLAB file") from None


def matlab_start(path: Path) -> bytes:
    """The beginning of its first variable, unpacked."""
    try:
        with path.open("rb") as file:
            start = file.read(4096)[128:]
        packed = _COMPRESSED in start[:4]  # in either byte order
        return zlib.decompressobj().decompress(start[8:], 4096) if packed else start
    except OSError, zlib.error:
        return b""


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    while data:
        kind, size = struct.unpack_from(f"{order}II", data)
        if kind >> 16:  # a small element, which shares its tag's eight bytes
            kind, body, data = kind & 0xFFFF, data[4 : 4 + (kind >> 16)], data[8:]
        else:
            body, data = data[8 : 8 + size], data[8 + size + (kind != _COMPRESSED) * (-size % 8) :]
        if kind not in _VALUES | {_MATRIX, _COMPRESSED}:
            raise ValueError(kind)
        yield kind, body


def _check_matrix(body: memoryview, order: str) -> None:
    if not body:
        return
    elements = list(_elements(body, order))
    flags, _ = struct.unpack(f"{order}II", elements[0][1])
    form, values = flags & 0xFF, sum(kind in _VALUES for kind, _ in elements)
    if form in _PLAIN:  # flags, shape, name, any indices, then the real and any imaginary part
        if not values == len(elements) == 4 + 2 * (form == _SPARSE) + bool(flags & _COMPLEX):
            raise ValueError(form)
    elif form in _CELL_STRUCT_OR_OBJECT:
        if math.prod(size for (size,) in struct.iter_unpack(f"{order}I", elements[1][1])) > len(
            body
        ):
            raise ValueError(form)
    for kind, inner in elements:
        if kind == _MATRIX:
            _check_matrix(inner, order)
