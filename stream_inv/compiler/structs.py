"""Dataclasses whose fields compiled code can read by name."""

import dataclasses
import struct
import threading
import types
import typing
from functools import cache, cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np

_BUILDING = threading.RLock()


class ArrayKind(NamedTuple):
    """Annotates an array type with what compiled code needs to know of it."""

    dtype: str
    ndim: int


class Several(NamedTuple):
    """`tuple[item, ...]` or `list[item]`, which compiled code sees as an array of records."""

    item: type


class Member(NamedTuple):
    kind: Any  # int, float, bool, a Struct's class, an ArrayKind or a Several
    offset: int  # in bytes


class Struct:
    """A base for dataclasses that compiled code takes by address.

    It sees each field and cached property that is annotated as a number, an array of a known kind,
    another record, `record | None` or a tuple of records. Numbers that it sets do not show in
    Python, but copies and pickles have them.
    """

    @cached_property
    def address(self) -> int:
        with _BUILDING:  # a second table, or buffer, would free the first while it is pointed to
            return np.frombuffer(self._table, np.int64).ctypes.data

    @cached_property
    def _table(self) -> bytearray:
        """The members as 64-bit words, in order."""
        words, arrays = bytearray(), vars(self).setdefault("_pointed_into", [])
        for name, (kind, _) in members(typing.cast(Any, type(self))).items():
            value = getattr(self, name)
            if isinstance(kind, ArrayKind | Several):
                if isinstance(kind, Several):
                    value = [record.address if record else 0 for record in value]
                array = np.ascontiguousarray(value, getattr(kind, "dtype", np.int64))
                if array.ndim != getattr(kind, "ndim", 1):
                    raise ValueError(f"inconsistent {name}")
                arrays.append(array)
                words += struct.pack(f"{1 + array.ndim}q", array.ctypes.data, *array.shape)
            elif issubclass(kind, Struct):
                words += struct.pack("q", value.address if value else 0)
            else:
                words += struct.pack("d" if kind is float else "q", value)
        return words

    def __getstate__(self) -> dict[str, Any]:
        fields = dataclasses.fields(typing.cast(Any, self))
        state = {field.name: getattr(self, field.name) for field in fields}
        if "_table" in vars(self):
            for name, (kind, offset) in members(typing.cast(Any, type(self))).items():
                if name in state and kind in (int, float, bool):
                    code = "d" if kind is float else "q"
                    state[name] = kind(struct.unpack_from(code, self._table, offset)[0])
        return state


def slots(count: int) -> list[Any]:
    """A list of records that compiled code will fill in."""
    return [None] * count


@cache
def members(record: Any) -> dict[str, Member]:
    hints = typing.get_type_hints(record, include_extras=True)
    for name, value in vars(record).items():
        if isinstance(value, cached_property):
            hints[name] = typing.get_type_hints(value.func, include_extras=True)["return"]
    found, offset = {}, 0
    for name, hint in hints.items():
        if kind := kind_of(hint):
            found[name] = Member(kind, offset)
            offset += 16 if isinstance(kind, Several) else 8 + 8 * getattr(kind, "ndim", 0)
    return found


def kind_of(hint: Any) -> Any:
    """How compiled code sees a type, or None if it cannot."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return parts[1]
    if origin is types.UnionType and _is_record(parts[0]):
        return parts[0]
    if origin in (tuple, list) and _is_record(parts[0]):
        return Several(parts[0])
    return hint if hint in (int, float, bool) or _is_record(hint) else None


def _is_record(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, Struct)
