"""Dataclasses whose fields compiled code can read by name."""

import dataclasses
import struct
import types
import typing
from functools import cache, cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np


class ArrayKind(NamedTuple):
    """Annotates an array type with what compiled code needs to know of it."""

    dtype: str
    ndim: int


class Several(NamedTuple):
    """`tuple[item, ...]` or `list[item]`, which compiled code sees as an array of records."""

    item: type


class Member(NamedTuple):
    kind: Any  # int, float, bool, a Struct's class, an ArrayKind or a Several
    offset: int  # in 64-bit words


class Struct:
    """A base for dataclasses that compiled code takes by address.

    It sees each field and cached property that is annotated as a number, an array of a known kind,
    another record, `record | None` or a tuple of records. Numbers that it sets do not show in
    Python, but copies and pickles have them.
    """

    @classmethod
    def _members(cls: Any) -> dict[str, Member]:
        return members(cls)

    @cached_property
    def address(self) -> int:
        return self._table[0].ctypes.data

    @cached_property
    def _table(self) -> tuple[np.ndarray, list[Any]]:
        """The members as words, and the arrays that those point into."""
        words, arrays = bytearray(), []
        for name, (kind, _) in self._members().items():
            value = getattr(self, name)
            if isinstance(kind, ArrayKind | Several):
                array = addresses(value) if isinstance(kind, Several) else value
                array = np.ascontiguousarray(array, getattr(kind, "dtype", None))
                if array.ndim != getattr(kind, "ndim", 1):
                    raise ValueError(f"inconsistent {name}")
                arrays.append(array)
                words += struct.pack(f"{1 + array.ndim}q", array.ctypes.data, *array.shape)
            elif issubclass(kind, Struct):
                words += struct.pack("q", value.address if value else 0)
            else:
                words += struct.pack("d" if kind is float else "q", value)
        return np.frombuffer(words, np.int64), arrays

    def __getstate__(self) -> dict[str, Any]:
        fields = dataclasses.fields(typing.cast(Any, self))
        state = {field.name: getattr(self, field.name) for field in fields}
        if "_table" in vars(self):
            for name, (kind, offset) in self._members().items():
                if name in state and kind in (int, float, bool):
                    state[name] = kind(self._table[0].view("f8" if kind is float else "i8")[offset])
        return state


def slots(count: int) -> list[Any]:
    """A list of records that compiled code will fill in."""
    return [None] * count


def addresses(records: typing.Iterable[Struct | None]) -> np.ndarray:
    return np.array([record.address if record else 0 for record in records], np.int64)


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
            offset += 2 if isinstance(kind, Several) else 1 + getattr(kind, "ndim", 0)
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
