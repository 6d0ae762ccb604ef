"""The marks for compiled functions, and the calls into them."""

import ctypes
import logging
import typing
from collections.abc import Callable
from functools import cache, cached_property, partial, update_wrapper
from typing import Any, TypeVar

import numpy as np

from stream_inv.compiler.structs import ArrayKind, Several, addresses, kind_of

Function = TypeVar("Function", bound=Callable[..., Any])
STAGES: list[Callable[..., Any]] = []
ENTRIES: list["entry"] = []
_UNREAD = (ctypes.c_int64 * 8)()  # where Numba's calling convention leaves a result or exception


def compiled(function: Function) -> Function:
    """Lets compiled code call the function. To Python it stays as it is."""
    STAGES.append(function)
    return function


class entry:
    """A function that Python calls and that runs compiled. It gives its results in arrays."""

    def __init__(self, function: Callable[..., None]) -> None:
        self._function = function
        update_wrapper(self, function)
        ENTRIES.append(self)

    def __call__(self, *arguments: Any) -> None:
        pairs = zip(self._kinds, arguments, strict=True)
        if self.unchecked(*(_passable(kind, argument) for kind, argument in pairs)):
            raise RuntimeError(f"a check failed in the compiled {self._function.__name__}")

    @cached_property
    def unchecked(self) -> Callable[..., int]:
        """The bare call, which returns 0 for success.

        It takes records by `address`, tuples of them as arrays of addresses, and trusts every
        array to be contiguous and of its annotated kind.
        """
        from stream_inv.compiler import machine_code  # loads LLVM

        name = f"{self._function.__module__.rpartition('.')[2]}.{self._function.__name__}"
        address = machine_code.load(name, self._compile)
        by_object = (isinstance(kind, ArrayKind | Several) for kind in self._kinds)
        kinds = (ctypes.py_object if array else ctypes.c_int64 for array in by_object)
        prototype = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int64, ctypes.c_int64, *kinds)
        return partial(prototype(address), ctypes.addressof(_UNREAD), ctypes.addressof(_UNREAD))

    @cached_property
    def _kinds(self) -> list[Any]:
        hints = typing.get_type_hints(self._function, include_extras=True)
        return [kind_of(hint) for name, hint in hints.items() if name != "return"]

    def _compile(self) -> tuple[list[str], str]:
        _announce()
        from stream_inv.compiler.translation import translate  # loads Numba, which is slow

        return translate(self._function, self._kinds)


@cache
def _announce() -> None:
    logging.getLogger("stream_inv").warning(
        "stream-inv: compiling for this processor; that takes some seconds, the first time only"
    )


def _passable(kind: Any, argument: Any) -> Any:
    if isinstance(kind, Several):
        return addresses(argument)
    if isinstance(kind, ArrayKind):
        fits = (argument.dtype, argument.ndim) == (np.dtype(kind.dtype), kind.ndim)
        if not (fits and argument.flags.c_contiguous):
            raise TypeError(f"{argument.dtype} shaped {argument.shape} is not a contiguous {kind}")
        return argument
    return argument if kind is int else argument.address
