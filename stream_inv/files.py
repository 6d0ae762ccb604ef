"""Writing files so that nothing is lost."""

import os
import secrets
import shutil
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedWriter, FileIO
from pathlib import Path
from typing import BinaryIO

from stream_inv.errors import InputError


def check_outputs(
    outputs: Iterable[Path],
    inputs: Iterable[Path | None],
    command: str,
    is_result: Callable[[Path], bool],
    force: bool,
) -> None:
    """Refuse to replace anything but a writable result of `command`; by force, only an input."""
    protected = {_identity(path) for path in inputs if path and os.path.exists(path)}
    for path in outputs:
        if not os.path.exists(path) or is_pipe(path):
            continue
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file")
        if _identity(path) in protected:
            raise InputError(f"{path} is an input; choose another output")
        if force:
            continue
        status, advice = path.stat(), "choose another output, or add --force"
        if not (status.st_mode & 0o222 and os.access(path, os.W_OK)):
            raise InputError(f"{path} is read-only; {advice}")
        if not path.is_file() or status.st_size and not is_result(path):
            raise InputError(
                f"{path} exists, and is not a result that {command} can make again; {advice}"
            )


def check_writable(path: Path) -> None:
    """Fail before long work, not after it."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if is_pipe(path):
        return
    probe = _partial_name(real_path(path))  # tempfile, on Windows, retries for hours
    try:
        probe.parent.mkdir(parents=True, exist_ok=True)
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def is_pipe(path: Path) -> bool:
    """Or a device such as a terminal: something to write into, not to replace."""
    return path.is_fifo() or path.is_char_device()


def real_path(path: Path) -> Path:
    """Where a link leads, so that the link itself stays."""
    return Path(os.path.realpath(path)) if path.is_symlink() else path


def open_private(path: Path) -> FileIO:
    """A new file that only its owner can read."""
    return FileIO(path, "x+", opener=lambda name, flags: os.open(name, flags, 0o600))


class Target:
    """A place for a new file. Whatever is there now may be replaced; what comes later may not."""

    def __init__(self, path: Path) -> None:
        self.path = real_path(path)
        self._version = self._current_version()

    def create(self, partial: Path) -> FileIO:
        """A new file that has, before it holds anything, the permissions of the one to go."""
        file = open_private(partial) if self._version else FileIO(partial, "x+")
        if self._version and os.name == "posix":  # on Windows they come from the folder
            for owner in (True, False):  # only root may give a file away, but a group can be kept
                with suppress(OSError):
                    status = self.path.stat()
                    os.chown(partial, status.st_uid if owner else -1, status.st_gid)
                    break
            with suppress(OSError):
                shutil.copystat(self.path, partial)
        return file

    def commit(self, partial: Path) -> None:
        """Move `partial` into place. If that fails, both are as they were."""
        if not self.path.exists():
            self.path.touch(exist_ok=False)  # of two that finish at once, one fails here
            try:
                os.replace(partial, self.path)
            except OSError:
                self.path.unlink()
                raise
        elif self._current_version() != self._version:
            raise FileExistsError(0, "something else has written it meanwhile", str(self.path))
        else:
            mode = self.path.stat().st_mode
            locked = os.name == "nt" and not mode & stat.S_IWRITE  # which stops the move
            if locked:
                self.path.chmod(mode | stat.S_IWRITE)
            try:
                os.replace(partial, self.path)
            finally:
                if locked:
                    self.path.chmod(mode)

    def _current_version(self) -> tuple[int, int, int] | None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, and its permissions, only once it is whole."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if is_pipe(path):
        with _buffered(FileIO(path, "w")) as file:
            yield file
        return
    target = Target(path)
    target.path.parent.mkdir(parents=True, exist_ok=True)
    partial = _partial_name(target.path)
    try:
        with _buffered(target.create(partial)) as file:
            yield file
        target.commit(partial)
    except BaseException as error:
        with suppress(OSError):
            partial.unlink()
        if isinstance(error, OSError) and error.filename in (None, partial, str(partial)):
            error.filename = str(path)  # the name that the user knows
        raise


def remove_partial_files(paths: Iterable[Path]) -> None:
    """Clear up after processes that were killed while they were `replacing` these paths."""
    ours = {(path.parent, _tag(path)) for path in map(real_path, paths)}
    for folder in {folder for folder, _ in ours}:
        for partial in folder.glob(".*-*-*.part"):
            if (folder, partial.name.split("-")[1]) in ours:
                with suppress(OSError):
                    partial.unlink()


def visible_files(folder: Path) -> list[Path]:
    """Every file below `folder`, in order, without hidden ones such as macOS's `._` shadows."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    )


@contextmanager
def _buffered(raw: FileIO) -> Iterator[BinaryIO]:
    """It is flushed only on success: after a signal, a full pipe must not hold up the exit."""
    with raw:
        file = BufferedWriter(raw)
        yield file
        file.close()


def _partial_name(path: Path) -> Path:
    return path.with_name(f".{os.getpid()}-{_tag(path)}-{secrets.token_hex(4)}.part")


def _tag(path: Path) -> str:
    """Short, since the name itself may be as long as the system allows."""
    return f"{zlib.crc32(os.fsencode(path.name)):08x}"


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
