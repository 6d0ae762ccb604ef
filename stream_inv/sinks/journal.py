"""A table that can be read at every moment of its writing: CSV, or a NumPy record array."""

import os
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO, FileIO
from pathlib import Path

from stream_inv.sinks.binary_tables import npy_header, read_rows
from stream_inv.sinks.columns import Columns
from stream_inv.sinks.csv_table import CsvTable
from stream_inv.sinks.protocol import Movement

_PART = 2**20


class Journal:
    """A write that fails leaves it as it was."""

    def __init__(self, file: FileIO, kind: str, columns: Columns) -> None:
        self.path, self.rows = Path(file.name), 0
        self._file, self._columns, self._size = file, columns, 0
        self._text = BytesIO()
        self._csv = CsvTable(self._text, columns, False) if kind == "csv" else None
        self._header = self._text.getvalue() if self._csv else npy_header(columns.names, 0)

    def write(self, movement: Movement) -> None:
        if self._csv:
            self._text.seek(0)
            self._text.truncate()
            self._csv.write(movement)
        data = self._text.getvalue() if self._csv else self._columns.rows(movement).tobytes()
        data, rows = data if self._size else self._header + data, self.rows + len(movement.time_us)
        try:
            self._write_at(self._size, data)
            if not self._csv:
                self._write_at(0, npy_header(self._columns.names, rows))
        except OSError:
            with suppress(OSError):
                self._file.truncate(self._size)
            raise
        self._size, self.rows = self._size + len(data), rows

    def resume(self, other: Journal) -> None:
        """Begin with all that `other` holds."""
        for part in other.content():
            self._write_at(self._size, part)
            self._size += len(part)
        self.rows = other.rows

    def is_in_place(self) -> bool:
        """It may have been deleted or renamed, and its name given to another."""
        try:
            return os.path.samestat(self.path.stat(), os.fstat(self._file.fileno()))
        except OSError:
            return False

    def content(self) -> Iterator[bytes]:
        self._file.seek(0)
        for start in range(0, self._size, _PART):
            yield self._file.read(min(_PART, self._size - start))

    def replay(self) -> Iterator[Movement]:
        """What a NumPy journal holds."""
        self._file.seek(len(self._header))
        return map(self._columns.movement, read_rows(self._file, len(self._columns.names)))

    def close(self) -> None:
        with suppress(OSError):  # each write has been answered already
            self._file.close()

    def remove(self) -> None:
        ours = self.is_in_place()
        self.close()
        if ours:
            with suppress(OSError):
                self.path.unlink()

    def _write_at(self, offset: int, data: bytes) -> None:
        self._file.seek(offset)
        while data:
            data = data[self._file.write(data) :]
