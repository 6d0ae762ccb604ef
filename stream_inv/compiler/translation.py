"""Teaches Numba our records, and has it translate an entry into LLVM's IR."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime.context import NRTContext
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)
from numba.np.arrayobj import populate_array

from stream_inv.compiler import simd  # noqa: F401 (it registers the matrix product)
from stream_inv.compiler.functions import STAGES
from stream_inv.compiler.structs import ArrayKind, Several, members

_WORD = ir.IntType(64)
_NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean}
# NumPy's array object: Python's header, then the data, the number of axes and the shape.
_DATA, _SHAPE = object.__basicsize__ // 8, object.__basicsize__ // 8 + 2


class Record(types.Type):
    """A `Struct`, held as the address of its table. Zero stands for None."""

    def __init__(self, record: type) -> None:
        self.members = members(record)
        super().__init__(record.__qualname__)


class _Collector(JITCodeLibrary):
    """Keeps the IR of every function as it comes.

    Numba would optimise and compile each one again within each of its callers.
    """

    sources: list[str] = []

    def add_ir_module(self, module: Any) -> None:
        self.sources.append(cgutils.normalize_ir_text(str(module)))

    def add_linking_library(self, library: Any) -> None:
        if (source := library.get_llvm_str()) not in self.sources:
            self.sources.append(source)


class _NoRuntime(NRTContext):
    """Refuses to allocate. No array is then Numba's to free, so no references are counted."""

    def incref(self, *_: Any) -> None:
        pass

    decref = incref


@global_compiler_lock
def translate(function: Callable[..., None], kinds: Sequence[Any]) -> tuple[list[str], str]:
    """IR modules that hold a function of one word for each argument, and its symbol."""
    while STAGES:
        _register(STAGES.pop())

    body = _lowered(function, tuple(map(_type, kinds)))

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        words = cgutils.unpack_tuple(builder, arguments[0])
        values = [_argument(context, builder, *pair) for pair in zip(kinds, words, strict=True)]
        return context.call_internal(builder, body.fndesc, body.signature, values)

    call: Any = intrinsic(lambda _, words: (types.none(words), generate))
    words = types.UniTuple(types.int64, len(kinds))
    symbol = _lowered(lambda words: call(words), (words,)).fndesc.mangled_name
    return _Collector.sources, symbol


def _register(stage: Callable[..., Any]) -> None:
    @infer_global(stage)
    class Call(AbstractTemplate):
        def generic(self, arguments: Any, _: Any) -> Any:
            return _lowered(stage, tuple(map(types.unliteral, arguments))).signature

    @lower_builtin(stage, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        description = _lowered(stage, signature.args).fndesc
        return context.call_internal(builder, description, signature, arguments)


@cache
def _lowered(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    flags: Any = Flags()
    typing, target = cpu_target.typing_context, cpu_target.target_context.subtarget()
    target.nrt = _NoRuntime(target, enabled=False)
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.nrt = True
    flags.error_model = "numpy"
    flags.fastmath = {"reassoc", "contract", "nsz"}  # NaN and infinity keep their meaning
    library = _Collector(target.codegen(), function.__name__)
    return compile_extra(typing, target, function, arguments, None, flags, {}, library)


@register_model(Record)
class _RecordModel(models.PrimitiveModel):
    def __init__(self, manager: Any, record: Record) -> None:
        super().__init__(manager, record, _WORD)


@infer_getattr
class _Members(AttributeTemplate):
    key = Record

    def generic_resolve(self, record: Record, name: str) -> Any:  # type: ignore[override]
        if name == "address":
            return types.int64
        return _type(record.members[name].kind) if name in record.members else None


@lower_getattr_generic(Record)
def _get(context: Any, builder: Any, record: Record, address: Any, name: str) -> Any:
    if name == "address":
        return address
    kind, offset = record.members[name]
    if isinstance(kind, ArrayKind | Several):
        data = builder.load(_slot(builder, address, offset))
        return _array(context, builder, kind, data, address, offset + 1)
    value = builder.load(_slot(builder, address, offset, kind))
    return builder.trunc(value, ir.IntType(1)) if kind is bool else value


@lower_setattr_generic(Record)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (record, given), (address, value) = signature.args, arguments
    kind, offset = record.members[name]
    value = context.cast(builder, value, given, _NUMBERS[float if kind is float else int])
    builder.store(value, _slot(builder, address, offset, kind))


@type_callable(bool)
def _truth(_: Any) -> Any:
    return lambda value: types.boolean if isinstance(value, Record) else None


@lower_builtin(bool, Record)
def _present(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.icmp_unsigned("!=", arguments[0], _WORD(0))


def _type(kind: Any) -> Any:
    if isinstance(kind, ArrayKind):
        return types.Array(numba.from_dtype(np.dtype(kind.dtype)), kind.ndim, "C")
    if isinstance(kind, Several):
        return types.Array(Record(kind.item), 1, "C")
    return _NUMBERS.get(kind) or Record(kind)


def _slot(builder: Any, address: Any, offset: int, kind: Any = int) -> Any:
    content = ir.DoubleType() if kind is float else _WORD
    return builder.gep(builder.inttoptr(address, content.as_pointer()), [_WORD(offset)])


def _argument(context: Any, builder: Any, kind: Any, word: Any) -> Any:
    if not isinstance(kind, ArrayKind | Several):
        return word
    data, shape = (builder.load(_slot(builder, word, offset)) for offset in (_DATA, _SHAPE))
    return _array(context, builder, kind, data, shape, 0)


def _array(context: Any, builder: Any, kind: Any, data: Any, table: Any, offset: int) -> Any:
    """A contiguous view of `data`, whose shape stands in a table from word `offset`."""
    array = _type(kind)
    view = context.make_array(array)(context, builder)
    shape = [builder.load(_slot(builder, table, offset + axis)) for axis in range(array.ndim)]
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(array.dtype)))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    populate_array(view, builder.inttoptr(data, view.data.type), shape, strides, strides[-1], None)
    return view._getvalue()
