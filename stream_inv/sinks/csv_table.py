"""CSV, written as the frames come."""

from functools import cache
from typing import IO

import numpy as np

from stream_inv.arrays import Array
from stream_inv.sinks.columns import Columns
from stream_inv.sinks.protocol import Movement

# A result has its time to six places and the rest to four. A spreadsheet's copy of it has not.
RESULT = rb"\Atime,[\w,]+_std,speech[\w,]*\n\d+\.\d{6}(,-?\d+\.\d{4})+,[01](,-?\d+\.\d{4})*\n"
_BLOCK_ROWS = 512  # few enough to stay in the cache
_LOOKUP_ROWS, _LOOKUP_LIMIT = 16, 1000  # so many rows, of numbers under this, are looked up
_CELL = np.dtype([("whole", "u8"), ("fraction", "u4")])


class CsvTable:
    def __init__(self, file: IO[bytes], columns: Columns, result: bool) -> None:
        self._file, self._columns, self.needs_shapes = file, columns, columns.shapes
        self._places, self._speech = 6 if result else 4, columns.names.index("speech")
        file.write(",".join(columns.names).encode() + b"\n")

    def write(self, movement: Movement) -> None:
        rows = self._columns.rows(movement)
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = rows[start : start + _BLOCK_ROWS]
            quick = len(block) >= _LOOKUP_ROWS and np.abs(block[:, 1:]).max() < _LOOKUP_LIMIT - 1
            self._file.write(self._look_up(block) if quick else self._format(block))

    def close(self) -> None:
        pass

    def _format(self, rows: Array) -> bytes:
        cells = [b"%%.%df" % self._places, *[b"%.4f"] * (rows.shape[1] - 1)]
        cells[self._speech] = b"%d"
        return (b",".join(cells) + b"\n") * len(rows) % tuple(rows.ravel().tolist())

    def _look_up(self, rows: Array) -> bytes:
        """The same text, several times as fast: pieces of one width, and then no spaces."""
        values, (wholes, fractions) = rows[:, 1:], _pieces()
        steps = (np.abs(values) * 10_000 + 0.5).astype(np.int32)
        whole = steps // 10_000
        lines = np.empty(
            len(rows), [("time", "S20"), ("cells", _CELL, len(values.T)), ("end", "S1")]
        )
        cells, speech = lines["cells"], self._speech - 1
        cells["whole"] = wholes.take(2 * whole + np.signbit(values))
        cells["fraction"] = fractions.take(steps - 10_000 * whole)
        cells[:, speech] = np.frombuffer(b"%-12s%-12s" % (b",0", b",1"), _CELL)[whole[:, speech]]
        times = b"%%20.%df" % self._places * len(rows) % tuple(rows[:, 0].tolist())
        lines["time"], lines["end"] = np.frombuffer(times, "S20"), b"\n"
        return lines.tobytes().translate(None, b" ")


@cache
def _pieces() -> tuple[Array, Array]:
    """The text before the decimals, for 0, -0, 1, -1 and so on; and each four decimals."""
    wholes = b"".join(b",%6d.,%6d." % (n, -n) for n in range(1, _LOOKUP_LIMIT))
    fractions = b"%04d" * 10_000 % tuple(range(10_000))
    return np.frombuffer(b",     0.,    -0." + wholes, "u8"), np.frombuffer(fractions, "u4")
