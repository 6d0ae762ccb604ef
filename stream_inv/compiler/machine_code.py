"""Optimises, caches and loads machine code.

Numba's own cache needs Numba loaded, which takes most of a second and 130 MB. LLVM alone is enough.
"""

import hashlib
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm

_PACKAGE = Path(__file__).parents[1]
# An edit in any of these folders may change what is compiled.
_SOURCES = ("anatomy", "arrays", "compiler", "engine", "estimators", "frontend")
SYMBOL = "entry"
_engines: list[llvm.ExecutionEngine] = []  # each owns the memory of one function


def load(name: str, translate: Callable[[], list[str]]) -> int:
    """The address of a function, compiled only if need be. `translate` gives its IR."""
    setting = (name, _PACKAGE, *processor(), os.environ.get("NUMBA_BOUNDSCHECK"))
    file = f"{name}-{_digest(repr(setting).encode()).hex()[:16]}.bin"
    code = _read(file)
    if code is None:
        code = _optimise(translate())
        _write(file, code)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _engines.append(engine)
    return int(engine.get_function_address(SYMBOL))


@cache
def processor() -> tuple[str, str]:
    """The name and features to compile for: this machine's, unless Numba's variables say others."""
    name = os.environ.get("NUMBA_CPU_NAME")
    features = "" if name else llvm.get_host_cpu_features().flatten()
    return name or llvm.get_host_cpu_name(), os.environ.get("NUMBA_CPU_FEATURES", features)


def _machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(*processor(), opt=3, reloc=relocation, jit=True)


def _optimise(sources: list[str]) -> bytes:
    module, machine = llvm.parse_assembly(sources[0]), _machine()
    for source in sources[1:]:
        module.link_in(llvm.parse_assembly(source))
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != SYMBOL:
            value.linkage = "internal"
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


def _folders() -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen)
        return
    yield _PACKAGE / "__pycache__"
    from platformdirs import user_cache_path

    yield user_cache_path("stream-inv", appauthor=False)


def _read(file: str) -> bytes | None:
    for folder in _folders():
        with suppress(OSError):
            content = (folder / file).read_bytes()
            if content[:32] == _seal(content[32:]):
                return content[32:]
    return None


def _write(file: str, code: bytes) -> None:
    """In the first folder that takes it. If none does, the next start compiles again."""
    for folder in _folders():
        partial = folder / f"{secrets.token_hex(4)}.part"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(_seal(code) + code)
            partial.replace(folder / file)
            return
        except OSError:
            with suppress(OSError):
                partial.unlink()


def _seal(code: bytes) -> bytes:
    """Matches only if the code is whole, and was made from today's source by today's LLVM."""
    return _digest(_source_digest() + code)


@cache
def _source_digest() -> bytes:
    paths = sorted(path for folder in _SOURCES for path in (_PACKAGE / folder).glob("*.py"))
    return _digest(b"".join([llvmlite.__version__.encode(), *map(Path.read_bytes, paths)]))


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
