"""The bytes of a file or a pipe, in which several audio files may lie end to end."""

import io
import os
import re
import stat
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, Any

_READ = 1 << 17
_LONGEST_MARK = 48


class Mark:
    """How a kind of file begins: with one of `words`, as the whole of `pattern` confirms."""

    def __init__(self, pattern: bytes, *words: bytes) -> None:
        self.pattern = re.compile(pattern, re.DOTALL)
        beginnings = [re.escape(word[:size]) for word in words for size in range(1, len(word))]
        whole = [re.escape(word) + b".*" for word in words]
        self._unfinished = re.compile(rb"(?:%b)\Z" % b"|".join(beginnings + whole), re.DOTALL)

    def clear_until(self, data: bytes) -> int:
        """Where the end of `data` could be the beginning of a mark, or else its length."""
        found = self._unfinished.search(data, max(0, len(data) - _LONGEST_MARK + 1))
        return found.start() if found else len(data)


class Reader:
    """Gives bytes as soon as they come. It closes its file, which must be unbuffered."""

    def __init__(self, file: IO[bytes] | Forward) -> None:
        self._file: Any = file
        self._held = b""
        self.on_disk = not isinstance(file, Forward) and stat.S_ISREG(
            os.fstat(file.fileno()).st_mode
        )

    def close(self) -> None:
        self._file.close()

    def peek(self, size: int) -> bytes:
        """Fewer than `size` bytes only at the end."""
        while len(self._held) < size and (more := self._file.read(_READ)):
            self._held += more
        return self._held[:size]

    def take(self, size: int) -> bytes:
        return b"".join(self.until(None, size))

    def skip(self, mark: Mark | None, size: float = float("inf")) -> None:
        for _ in self.until(mark, size):
            pass

    def until(self, mark: Mark | None, size: float = float("inf")) -> Iterator[bytes]:
        """Pieces up to the next `mark` or the end, and `size` bytes at most."""
        ended = False
        while size > 0:
            end = len(self._held)
            if found := mark and mark.pattern.search(self._held):
                end = found.start()
            elif mark and not ended:
                end = mark.clear_until(self._held)
            if end := int(min(end, size)):
                piece, self._held, size = self._held[:end], self._held[end:], size - end
                yield piece
            if found or ended or size <= 0:
                return
            more = self._file.read(_READ)
            self._held, ended = self._held + more, not more

    def spool(self) -> None:
        """Move the rest of a pipe to a temporary file, for formats that are not read in order."""
        if not self.on_disk:
            copy = tempfile.TemporaryFile(buffering=0)
            copy.writelines(self.until(None))
            self.close()
            self._file, self.on_disk = copy, True
            self.seek(0)

    def tell(self) -> int:
        return self._file.tell() - len(self._held)

    def seek(self, position: int, whence: int = os.SEEK_SET) -> int:
        self._held = b""
        return self._file.seek(position, whence)


class Forward:
    """Pieces of bytes as a file that cannot seek."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces, self._piece = filter(None, pieces), io.BytesIO()
        self.exhausted = False

    def read(self, size: int) -> bytes:
        if data := self._piece.read(size):
            return data
        self._piece = io.BytesIO(piece := next(self._pieces, b""))
        self.exhausted = not piece
        return self._piece.read(size)

    def close(self) -> None:
        pass


class Excerpt:
    """A stretch of a file on disk, as a file of its own."""

    def __init__(self, reader: Reader, start: int, end: int) -> None:
        self._reader, self._start, self._size, self._at = reader, start, end - start, 0
        reader.seek(start)

    def read(self, size: int) -> bytes:
        data = self._reader.take(min(size, self._size - self._at))
        self._at += len(data)
        return data

    def tell(self) -> int:
        return self._at

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        self._reader.seek(self._start + min(self._at, self._size))
        return self._at
