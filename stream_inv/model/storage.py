"""The model file: a signature, a format version, a checksum, then msgpack. Never a pickle."""

import dataclasses
import struct
import types
import typing
import zlib
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from stream_inv.arrays import Array, require
from stream_inv.errors import InputError
from stream_inv.files import replacing
from stream_inv.model.parameters import Model

FORMAT_VERSION = 1
BUILTIN = Path(__file__).with_name("builtin.model")
_SIGNATURE = b"stream-inv model"
_HEADER = struct.Struct("<16sII")
_LARGEST, _HUGE_PAGE = 2**31, 2**21
_TYPES = ("<f2", "<f4", "<f8")


def save_model(model: Model, path: str | PathLike[str]) -> None:
    arrays: dict[tuple[str, tuple[int, ...], bytes], int] = {}  # equal arrays are stored once

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return arrays.setdefault(_pack_array(value), len(arrays))
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}

    tree = msgpack.packb(model, default=encode)
    body = tree + msgpack.packb(list(arrays))
    with replacing(Path(path)) as file:
        file.write(_HEADER.pack(_SIGNATURE, FORMAT_VERSION, zlib.crc32(body)))
        file.write(body)


def load_model(path: str | PathLike[str] | None = None) -> Model:
    """The model in a file, or the built-in one."""
    if path is None:
        return _builtin()
    try:
        with open(path, "rb") as file:
            signature, version, checksum = _HEADER.unpack(file.read(_HEADER.size).ljust(24))
            if signature != _SIGNATURE or Path(path).stat().st_size > _LARGEST:
                raise InputError(f"{path} is not a stream-inv model")
            body = file.read()
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from None
    if zlib.crc32(body) != checksum:
        raise InputError(f"the model {path} is damaged or cut short")
    if version != FORMAT_VERSION:
        raise InputError(f"the model {path} has format {version}: it needs a newer stream-inv")
    try:
        unpacker = msgpack.Unpacker(max_buffer_size=len(body), max_array_len=4096, max_map_len=64)
        unpacker.feed(body)
        tree, arrays = unpacker
        return _decode(Model, tree, _side_by_side([_unpack_array(*array) for array in arrays]))
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise InputError(f"the model {path} is malformed: {error}") from None


def is_model(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


@cache
def _builtin() -> Model:
    return load_model(BUILTIN)


def _pack_array(array: Array) -> tuple[str, tuple[int, ...], bytes]:
    if array.dtype == np.float32 and np.abs(array).max() < 6e4:
        half = array.astype(np.float16)
        array = half if np.array_equal(half, array) else array  # smaller, with nothing lost
    array = array.astype(array.dtype.newbyteorder("<"), copy=False)
    return array.dtype.str, array.shape, array.tobytes()


def _unpack_array(kind: str, shape: list[int], data: bytes) -> Array:
    require(kind in _TYPES, "array type")
    array = np.frombuffer(data, kind).reshape(shape)
    with np.errstate(invalid="ignore"):
        require(-1e9 < float(array.min()) <= float(array.max()) < 1e9, "array values")
    return array


def _side_by_side(arrays: list[Array]) -> list[Array]:
    """Copies in one aligned block, which can lie on huge pages: every frame reads the weights."""
    kinds = [np.result_type(array.dtype, np.float32) for array in arrays]
    sizes = [array.size * kind.itemsize for array, kind in zip(arrays, kinds, strict=True)]
    block = np.empty(sum(sizes) + 64 * len(arrays) + _HUGE_PAGE, np.uint8)
    start, copies = -block.ctypes.data % _HUGE_PAGE, []
    for array, kind, size in zip(arrays, kinds, sizes, strict=True):
        copies.append(block[start : start + size].view(kind).reshape(array.shape))
        copies[-1][...] = array
        start += size + -size % 64
    return copies


def _decode(kind: Any, value: Any, arrays: list[Array]) -> Any:
    """Rebuild a value from the annotation that says what it must be."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if kind == Array:
        return arrays[value]
    if origin is types.UnionType:
        return None if value is None else _decode(parts[0], value, arrays)
    if origin is tuple:
        return tuple(_decode(parts[0], item, arrays) for item in value)
    if origin is dict:
        return {key: _decode(parts[1], item, arrays) for key, item in value.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        fields = dataclasses.fields(kind)
        return kind(*(_decode(field.type, value[field.name], arrays) for field in fields))
    require(type(value) is kind, "field type")
    return value
