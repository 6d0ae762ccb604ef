"""Teaches Numba to read and write the members of a `Struct`."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)
from numba.np.arrayobj import populate_array

from stream_inv.compiler.structs import ArrayKind, Several, members

WORD = ir.IntType(64)
_NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean}


class Record(types.Type):
    """A `Struct`, held as the address of its table. Zero stands for None."""

    def __init__(self, record: type) -> None:
        self.members = members(record)
        super().__init__(f"{record.__module__}.{record.__qualname__}")


def numba_type(kind: Any) -> Any:
    if isinstance(kind, ArrayKind):
        return types.Array(numba.from_dtype(np.dtype(kind.dtype)), kind.ndim, "C")
    if isinstance(kind, Several):
        return types.Array(Record(kind.item), 1, "C")
    return _NUMBERS.get(kind) or Record(kind)


def place(builder: Any, address: Any, offset: int, content: Any = WORD) -> Any:
    """A pointer to what lies `offset` bytes after an address."""
    return builder.inttoptr(builder.add(address, WORD(offset)), content.as_pointer())


def array_at(context: Any, builder: Any, kind: Any, data: Any, table: Any, offset: int) -> Any:
    """A contiguous view of `data`, whose shape stands `offset` bytes into a table."""
    array = numba_type(kind)
    view = context.make_array(array)(context, builder)
    shape = [builder.load(place(builder, table, offset + 8 * axis)) for axis in range(array.ndim)]
    strides = [WORD(context.get_abi_sizeof(context.get_data_type(array.dtype)))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    populate_array(view, builder.inttoptr(data, view.data.type), shape, strides, strides[-1], None)
    return view._getvalue()


@register_model(Record)
class _RecordModel(models.PrimitiveModel):
    def __init__(self, manager: Any, record: Record) -> None:
        super().__init__(manager, record, WORD)


@infer_getattr
class _Members(AttributeTemplate):
    key = Record

    def generic_resolve(self, record: Record, name: str) -> Any:  # type: ignore[override]
        if name == "address":
            return types.int64
        return numba_type(record.members[name].kind) if name in record.members else None


@lower_getattr_generic(Record)
def _get(context: Any, builder: Any, record: Record, address: Any, name: str) -> Any:
    if name == "address":
        return address
    kind, offset = record.members[name]
    value = builder.load(
        place(builder, address, offset, ir.DoubleType() if kind is float else WORD)
    )
    if isinstance(kind, ArrayKind | Several):
        return array_at(context, builder, kind, value, address, offset + 8)
    return builder.trunc(value, ir.IntType(1)) if kind is bool else value


@lower_setattr_generic(Record)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (record, given), (address, value) = signature.args, arguments
    kind, offset = record.members[name]
    value = context.cast(builder, value, given, _NUMBERS[float if kind is float else int])
    builder.store(value, place(builder, address, offset, value.type))


@type_callable(bool)
def _truth(_: Any) -> Any:
    return lambda value: types.boolean if isinstance(value, Record) else None


@lower_builtin(bool, Record)
def _present(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.icmp_unsigned("!=", arguments[0], WORD(0))
