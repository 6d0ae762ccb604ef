"""Has Numba translate an entry and its stages into LLVM's IR, wrapped as a Python built-in."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime.context import NRTContext
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from stream_inv.compiler import simd  # noqa: F401 (it registers the matrix product)
from stream_inv.compiler.functions import DECLINED, STAGES
from stream_inv.compiler.machine_code import SYMBOL
from stream_inv.compiler.records import WORD, array_at, numba_type, place
from stream_inv.compiler.structs import ArrayKind

_BYTE, _INT = ir.IntType(8), ir.IntType(32)
# Offsets in NumPy 2's C interface: of any object, of an array, and of its dtype.
_HEAD = object.__basicsize__
_CLASS = _HEAD - 8
_DATA, _NDIM, _SHAPE, _DTYPE, _FLAGS = (_HEAD + offset for offset in (0, 8, 16, 40, 48))
_CHARACTER, _BYTE_ORDER = _HEAD + 9, _HEAD + 10
_CONTIGUOUS_AND_ALIGNED = 0x101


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
def translate(function: Callable[..., Any], kinds: Sequence[Any]) -> list[str]:
    """IR modules that together define SYMBOL: a C function of `np.ndarray` and the arguments."""
    while STAGES:
        _register(STAGES.pop())
    body, context = _lowered(function, tuple(map(numba_type, kinds))), cpu_target.target_context
    module = context.create_module(SYMBOL)
    to_int, from_int = (
        ir.Function(module, ir.FunctionType(WORD, [WORD]), name)
        for name in ("PyLong_AsLongLong", "PyLong_FromLongLong")
    )
    wrapper = ir.Function(module, ir.FunctionType(WORD, [WORD] * 3), SYMBOL)
    builder, (ndarray, objects, count) = ir.IRBuilder(wrapper.append_basic_block()), wrapper.args

    def expect(value: Any, relation: str, wanted: Any) -> None:
        with builder.if_then(builder.not_(builder.icmp_signed(relation, value, wanted))):
            builder.ret(builder.call(from_int, [WORD(DECLINED)]))

    def read(address: Any, offset: int, content: Any = WORD) -> Any:
        return builder.load(place(builder, address, offset, content))

    def unpack(kind: Any, argument: Any) -> Any:
        if not isinstance(kind, ArrayKind):
            return builder.call(to_int, [argument])
        layout = _INT(_CONTIGUOUS_AND_ALIGNED)
        expect(read(argument, _CLASS), "==", ndarray)
        expect(read(argument, _NDIM, _INT), "==", _INT(kind.ndim))
        expect(builder.and_(read(argument, _FLAGS, _INT), layout), "==", layout)
        dtype = read(argument, _DTYPE)
        expect(read(dtype, _CHARACTER, _BYTE), "==", _BYTE(ord(np.dtype(kind.dtype).char)))
        expect(read(dtype, _BYTE_ORDER, _BYTE), "!=", _BYTE(ord(">")))
        return array_at(context, builder, kind, read(argument, _DATA), read(argument, _SHAPE), 0)

    expect(count, "==", WORD(len(kinds)))
    values = [unpack(kind, read(objects, 8 * index)) for index, kind in enumerate(kinds)]
    status, result = context.call_internal_no_propagate(
        builder, body.fndesc, body.signature, values
    )
    expect(status.is_error, "==", cgutils.false_bit)
    builder.ret(builder.call(from_int, [result if result.type == WORD else WORD(0)]))
    return [str(module), *_Collector.sources]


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
