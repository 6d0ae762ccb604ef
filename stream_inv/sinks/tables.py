"""Writes named columns as CSV, NumPy, MATLAB or EST, in memory that does not grow with the rows."""

import struct
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from stream_inv.arrays import Array
from stream_inv.errors import InputError
from stream_inv.files import replacing

FORMATS = ("csv", "npy", "npz", "mat", "est")
_ROWS = 8192


def frame_columns(channels: Sequence[str]) -> list[str]:
    return ["time", *channels, *(f"{name}_std" for name in channels), "speech"]


def format_of(path: Path, chosen: str | None) -> str:
    named = path.suffix[1:].lower().replace("ema", "est")
    if named in FORMATS and chosen not in (None, named):
        raise InputError(f"{path} is named as {named}, but --format says {chosen}")
    if named and named not in FORMATS and not chosen:
        raise InputError(f"{path} must end in .{', .'.join(FORMATS)}")
    return named if named in FORMATS else chosen or "csv"


def write_table(path: Path, kind: str, names: Sequence[str], blocks: Iterable[Array]) -> None:
    """The first column is time. The file appears only when it is whole."""
    with replacing(path) as file:
        if kind == "csv":
            return write_csv(file, names, blocks)
        with tempfile.TemporaryFile() as scratch:  # the other formats begin with the row count
            _WRITERS[kind](file, names, _Spool(scratch, len(names), blocks))


def write_csv(file: IO[bytes], names: Sequence[str], blocks: Iterable[Array]) -> None:
    file.write(",".join(names).encode() + b"\n")
    line = b",".join(b"%d" if name == "speech" else b"%.4f" for name in names) + b"\n"
    for block in blocks:
        file.write(line * len(block) % tuple(block.ravel().tolist()))
        file.flush()


class _Spool:
    """Rows kept on disk as float64, to be read back any number of times."""

    def __init__(self, file: IO[bytes], width: int, blocks: Iterable[Array]) -> None:
        self._file, self._width = file, width
        self.rows = sum(file.write(block.astype("<f8").tobytes()) for block in blocks) // (
            8 * width
        )

    def __iter__(self) -> Iterator[Array]:
        self._file.seek(0)
        while data := self._file.read(8 * self._width * _ROWS):
            yield np.frombuffer(data, "<f8").reshape(-1, self._width)

    def column(self, index: int) -> Iterator[bytes]:
        return (block[:, index].tobytes() for block in self)


def _npy_header(file: IO[bytes], kind: object, rows: int) -> None:
    np.lib.format.write_array_header_1_0(
        file, {"descr": kind, "fortran_order": False, "shape": (rows,)}
    )


def _write_npy(file: IO[bytes], names: Sequence[str], spool: _Spool) -> None:
    _npy_header(file, [(name, "<f8") for name in names], spool.rows)
    file.writelines(block.tobytes() for block in spool)


def _write_npz(file: IO[bytes], names: Sequence[str], spool: _Spool) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for index, name in enumerate(names):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                _npy_header(member, "<f8", spool.rows)
                member.writelines(spool.column(index))


def _write_mat(file: IO[bytes], names: Sequence[str], spool: _Spool) -> None:
    """Level 4, which can be written as it is read: one column vector for each name."""
    for index, name in enumerate(names):
        file.write(struct.pack("<5i", 0, spool.rows, 1, 0, len(name) + 1) + name.encode() + b"\0")
        file.writelines(spool.column(index))


def _write_est(file: IO[bytes], names: Sequence[str], spool: _Spool) -> None:
    header = ["EST_File Track", "DataType binary", "ByteOrder 01", f"NumFrames {spool.rows}"]
    header += [f"NumChannels {len(names) - 1}", "EqualSpace 1", "BreaksPresent true"]
    header += [f"Channel_{index} {name}" for index, name in enumerate(names[1:])]
    file.write("\n".join([*header, "EST_Header_End\n"]).encode())
    file.writelines(np.insert(block, 1, 1, axis=1).astype("<f4").tobytes() for block in spool)


_WRITERS = {"npy": _write_npy, "npz": _write_npz, "mat": _write_mat, "est": _write_est}
