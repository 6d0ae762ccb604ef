"""The marks for compiled functions, and the calls into them."""

import ctypes
import typing
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from typing import Any

import numpy as np

from stream_inv.compiler.structs import Struct, kind_of
from stream_inv.errors import tell

STAGES: list[Callable[..., Any]] = []
ENTRIES: list[entry] = []
DECLINED = -1


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Lets compiled code call the function. To Python it stays as it is."""
    STAGES.append(function)
    return function


class entry:
    """A function that Python calls and that runs compiled.

    It takes records, arrays and integers, and may return a count. Other results go in arrays.
    """

    def __init__(self, function: Callable[..., int | None]) -> None:
        self._function = function
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        update_wrapper(self, function)
        ENTRIES.append(self)

    def __call__(self, *arguments: Any) -> int:
        result = self.bare(*(a.address if isinstance(a, Struct) else a for a in arguments))
        if result == DECLINED:
            raise TypeError(f"the compiled {self._name} declined its arguments")
        return result

    @cached_property
    def bare(self) -> Callable[..., int]:
        """The call with no Python in between, which takes records by their `address`.

        It returns DECLINED if an array is not contiguous and of its kind, or an `assert` fails.
        """
        from stream_inv.compiler import machine_code  # loads LLVM

        address = machine_code.load(self._name, self._translate)
        _definitions.append(definition := _MethodDef(self._name.encode(), address, _FASTCALL, None))
        return _new_builtin(definition, np.ndarray, None)

    def _translate(self) -> list[str]:
        _announce()
        from stream_inv.compiler.translation import translate  # loads Numba, which is slow

        hints = typing.get_type_hints(self._function, include_extras=True)
        del hints["return"]
        return translate(self._function, [kind_of(hint) for hint in hints.values()])


@cache
def _announce() -> None:
    tell("stream-inv: compiling for this processor; that takes some seconds, the first time only")


class _MethodDef(ctypes.Structure):
    """From Python's stable C interface. With cold caches, calls through ctypes cost 25 µs more."""

    _fields_ = [
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    ]


_FASTCALL = 0x80
_definitions: list[_MethodDef] = []  # each must outlive its function
_new_builtin = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.POINTER(_MethodDef), ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))
