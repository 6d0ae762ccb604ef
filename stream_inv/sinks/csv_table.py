"""CSV, written as the frames come."""

from typing import IO

from stream_inv.sinks.columns import Columns
from stream_inv.sinks.protocol import Movement

# A result has its time to six places and the rest to four. A spreadsheet's copy of it has not.
RESULT = rb"\Atime,[\w,]+_std,speech[\w,]*\n\d+\.\d{6}(,-?\d+\.\d{4})+,[01](,\d\.\d{4})*\n"


class CsvTable:
    def __init__(self, file: IO[bytes], columns: Columns, result: bool) -> None:
        self._file, self._columns, self.needs_shapes = file, columns, columns.shapes
        cells = {"time": b"%.6f" if result else b"%.4f", "speech": b"%d"}
        self._line = b",".join(cells.get(name, b"%.4f") for name in columns.names) + b"\n"
        file.write(",".join(columns.names).encode() + b"\n")

    def write(self, movement: Movement) -> None:
        rows = self._columns.rows(movement)
        self._file.write(self._line * len(rows) % tuple(rows.ravel().tolist()))

    def close(self) -> None:
        pass
