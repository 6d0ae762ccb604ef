"""NumPy, MATLAB, EST and SSFF. Their headers depend on the rows, which wait in a scratch file.

Each marks a result in a way that its readers pass over: see `formats`.
"""

import struct
import tempfile
import zipfile
from collections.abc import Iterator
from typing import IO

import numpy as np

from stream_inv.arrays import Array
from stream_inv.sinks.columns import Columns
from stream_inv.sinks.protocol import Movement

NUMPY_RESULT = rb"\x93NUMPY.*\} {128,}\n"  # twice the padding that the header needs
MAT_RESULT = rb"\A.{16}\x08\0\0\0time\0\0\0\0"  # the first name is padded to eight bytes
EST_RESULT = rb"\AEST_File Track\nCreator stream-inv invert\n"
SSFF_RESULT = rb"\ASSFF -- \(c\) SHLRC\n.*\nComment CHAR stream-inv invert\n-{17}\n"
_BLOCK_ROWS = 8192
_LONGEST_FILL = 2**16  # frames


class _SpooledTable:
    def __init__(self, file: IO[bytes], columns: Columns, result: bool) -> None:
        self._file, self._columns, self._result = file, columns, result
        self.needs_shapes, self._names = columns.shapes, columns.names
        self._spool, self._rows = tempfile.SpooledTemporaryFile(2**22), 0

    def write(self, movement: Movement) -> None:
        self._spool.write(self._columns.rows(movement).data)
        self._rows += len(movement.time_us)

    def close(self) -> None:
        with self._spool:
            self._finish()

    def _finish(self) -> None:
        raise NotImplementedError

    def _blocks(self) -> Iterator[Array]:
        self._spool.seek(0)
        return read_rows(self._spool, len(self._names))

    def _column(self, index: int) -> Iterator[bytes]:
        return (block[:, index].tobytes() for block in self._blocks())


class NpyTable(_SpooledTable):
    def _finish(self) -> None:
        self._file.write(npy_header(self._names, self._rows, self._result))
        self._file.writelines(block.tobytes() for block in self._blocks())


class NpzTable(_SpooledTable):
    def _finish(self) -> None:
        with zipfile.ZipFile(self._file, "w") as archive:
            for index, name in enumerate(self._names):
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    member.write(npy_header(None, self._rows, self._result))
                    member.writelines(self._column(index))


class MatTable(_SpooledTable):
    """Level 4: one column vector for each name."""

    def _finish(self) -> None:
        for index, name in enumerate(self._names):
            label = name.encode() + bytes(4 if self._result and not index else 1)
            self._file.write(struct.pack("<5i", 0, self._rows, 1, 0, len(label)) + label)
            self._file.writelines(self._column(index))


class EstTable(_SpooledTable):
    def _finish(self) -> None:
        channels = self._names[1:]
        header = ["EST_File Track", *["Creator stream-inv invert"] * self._result]
        header += ["DataType binary", "ByteOrder 01", f"NumFrames {self._rows}"]
        header += [f"NumChannels {len(channels)}", "EqualSpace 1", "BreaksPresent true"]
        header += [f"Channel_{index} {name}" for index, name in enumerate(channels)]
        self._file.write("\n".join([*header, "EST_Header_End\n"]).encode())
        for block in self._blocks():
            self._file.write(np.insert(block, 1, 1, axis=1).astype("<f4").tobytes())


class SsffTable(_SpooledTable):
    """Its readers count frames to tell the time, so NaN stands in for those that a take lost."""

    def _finish(self) -> None:
        time = np.frombuffer(b"".join(self._column(0)), "<f8")
        steps = np.diff(time).round(6)
        step = float(steps[steps > 0].min()) if (steps > 0).any() else 0.01
        header = ["SSFF -- (c) SHLRC", "Machine IBM-PC", f"Record_Freq {1 / step:.10f}"]
        header += [f"Start_Time {time[0] if len(time) else 0:.6f}"]
        header += [f"Column {name} DOUBLE 1" for name in self._names]
        header += ["Comment CHAR stream-inv invert"] * self._result
        self._file.write("\n".join([*header, "-" * 17, ""]).encode())
        lost = np.append(0, np.rint(steps / step) - 1).clip(0, _LONGEST_FILL).astype(int)
        blank = np.full(len(self._names), np.nan, "<f8").tobytes()
        for block in self._blocks():
            here, lost = lost[: len(block)], lost[len(block) :]
            gaps = np.flatnonzero(here)
            for count, rows in zip([0, *here[gaps]], np.split(block, gaps), strict=True):
                self._file.write(blank * count + rows.tobytes())


def npy_header(fields: list[str] | None, rows: int, result: bool = False) -> bytes:
    """For a vector of float64, or of records of them. Its length does not depend on `rows`."""
    kind = [(name, "<f8") for name in fields] if fields else "<f8"
    text = f"{{'descr': {kind!a}, 'fortran_order': False, 'shape': ({rows},), }}"
    least = len(text) - len(str(rows)) + 20 + 128 * result
    text = text.ljust(least + -(least + 11) % 64) + "\n"
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text.encode()


def read_rows(file: IO[bytes], width: int) -> Iterator[Array]:
    """The float64 rows from here to the file's end, in blocks."""
    while data := file.read(8 * width * _BLOCK_ROWS):
        yield np.frombuffer(data, "<f8").reshape(-1, width)
