"""The model file: a signature, a format version, a checksum, then msgpack. Never a pickle."""

import struct
import zlib
from functools import cache
from os import PathLike
from pathlib import Path

import msgpack
import numpy as np

from stream_inv.arrays import Array, require
from stream_inv.errors import InputError
from stream_inv.files import replacing
from stream_inv.model import schema
from stream_inv.model.migrations import MIGRATIONS, Document
from stream_inv.model.parameters import Model

FORMAT_VERSION = 1 + len(MIGRATIONS)
BUILTIN = Path(__file__).with_name("builtin.model")
_SIGNATURE = b"stream-inv model"
_HEADER = struct.Struct("<16sII")
_LARGEST = 2**31
_TYPES = ("|i1", "<f2", "<f4", "<f8")
_ARRAY = 1  # the msgpack extension that holds an array's index


def save_model(model: Model, path: str | PathLike[str]) -> None:
    """Writes the newest format, for `load_model` and `--model`. It appears only once it is whole.

    >>> save_model(load_model(), "copy.model")
    >>> load_model("copy.model").rest.shape
    (14,)
    """
    with replacing(Path(path)) as file:
        file.write(pack(schema.MODEL.write(model)))


def load_model(path: str | PathLike[str] | None = None) -> Model:
    """The model in a file of any released format, or the built-in one.

    >>> model = load_model()
    >>> model.channels[:2], model.rest.shape, model.hop_ms
    (('upper_lip_x', 'upper_lip_y'), (14,), 10.0)
    """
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
    if zlib.crc32(body) != checksum or not version:
        raise InputError(f"the model {path} is damaged or cut short")
    if version > FORMAT_VERSION:
        raise InputError(f"the model {path} has format {version}: it needs a newer stream-inv")
    try:
        return schema.MODEL.read(unpack(body, version))
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise InputError(f"the model {path} is malformed: {error}") from None


def is_model(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def pack(document: Document) -> bytes:
    """A whole file: the header, the document, and then its arrays, equal ones stored once."""
    arrays: dict[tuple[str, tuple[int, ...], bytes], int] = {}

    def refer(array: Array) -> msgpack.ExtType:
        index = arrays.setdefault(_pack_array(array), len(arrays))
        return msgpack.ExtType(_ARRAY, index.to_bytes(4, "little"))

    body = msgpack.packb(document, default=refer) + msgpack.packb(list(arrays))
    return _HEADER.pack(_SIGNATURE, FORMAT_VERSION, zlib.crc32(body)) + body


def unpack(body: bytes, version: int) -> Document:
    """The document in a file's body, brought up to the newest format."""
    limits = {"max_buffer_size": len(body), "max_array_len": 4096, "max_map_len": 64}
    unpacker = msgpack.Unpacker(**limits)
    unpacker.feed(body)
    _, packed = unpacker
    arrays = [_unpack_array(*array) for array in packed]
    unpacker = msgpack.Unpacker(
        ext_hook=lambda _, index: arrays[int.from_bytes(index, "little")], **limits
    )
    unpacker.feed(body)
    document = next(unpacker)
    for migrate in MIGRATIONS[version - 1 :]:
        document = migrate(document, arrays)
    return document


@cache
def _builtin() -> Model:
    return load_model(BUILTIN)


def _pack_array(array: Array) -> tuple[str, tuple[int, ...], bytes]:
    if array.dtype == np.float32 and np.abs(array).max(initial=0) < 6e4:
        half = array.astype(np.float16)
        array = half if np.array_equal(half, array) else array  # smaller, with nothing lost
    array = array.astype(array.dtype.newbyteorder("<"), copy=False)
    return array.dtype.str, array.shape, array.tobytes()


def _unpack_array(kind: str, shape: list[int], data: bytes) -> Array:
    require(kind in _TYPES and (data or shape == [0]), "array type")
    array = np.frombuffer(data, kind).reshape(shape)
    with np.errstate(invalid="ignore"):
        array = array.astype(np.float32 if kind == "<f2" else array.dtype)
        require(-1e9 < float(array.min(initial=0)) <= float(array.max(initial=0)) < 1e9, "values")
    return array
