"""Remembers which outputs were finished, from what and with which settings.

Each is one line in the user's cache: a digest of the program, the settings, and the state of the
inputs and the output. Whatever changes, or is forgotten, is therefore made again.
"""

import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parents[1]
_LARGEST = 2**25  # bytes, or a million lines. It then takes the place of the one before


class Ledger:
    def __init__(self, settings: Mapping[str, object]) -> None:
        """A setting that is a Path stands for that file as it is now."""
        states = {name: _state(v) if isinstance(v, Path) else v for name, v in settings.items()}
        self._settings = program_digest(), sorted(states.items())
        self._path, self._older = cache_folder() / "finished", cache_folder() / "finished.1"
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if self._path.stat().st_size > _LARGEST:
                self._path.replace(self._older)

    def work(self, inputs: Iterable[Path], *details: object) -> bytes:
        """What would be made of them now. Ask before they are read: they may change meanwhile."""
        return _digest(self._settings, [_state(path) for path in inputs], details)

    def has(self, work: bytes, output: Path) -> bool:
        return _line(work, output) in self._lines

    def add(self, work: bytes, output: Path) -> None:
        with suppress(OSError), self._path.open("ab", buffering=0) as file:
            file.write(b"\n" + _line(work, output))  # which also ends a line that was cut short

    @cached_property
    def _lines(self) -> set[bytes]:
        lines = set()
        for path in (self._path, self._older):
            with suppress(OSError):
                lines.update(path.read_bytes().split())
        return lines


def cache_folder() -> Path:
    return Path(os.environ.get("STREAM_INV_CACHE") or user_cache_path("stream-inv", False))


@cache
def program_digest() -> bytes:
    """Of the source, since the version number stays while main moves, and the built-in model."""
    digest = hashlib.sha256()
    for folder, folders, names in os.walk(_PACKAGE):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for name in sorted(name for name in names if name.endswith((".py", ".model"))):
            with open(os.path.join(folder, name), "rb", buffering=0) as file:
                digest.update(file.read(65_536))  # a model's header has its checksum
    return digest.digest()


def _line(work: bytes, output: Path) -> bytes:
    return _digest(work, _state(output))


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32].encode()


def _state(path: Path) -> object:
    """On POSIX the status time moves even if the modification time is put back."""
    try:
        status = os.stat(path)
    except OSError:
        return os.path.abspath(path)
    return os.path.abspath(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns
