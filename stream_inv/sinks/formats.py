"""The one table of output formats."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

from stream_inv.errors import InputError
from stream_inv.sinks import binary_tables, csv_table
from stream_inv.sinks.columns import Columns
from stream_inv.sinks.protocol import Sink


class Format(NamedTuple):
    """A result, which `invert` can make again, is marked. A live take in the same format is not."""

    open: Callable[[IO[bytes], Columns, bool], Sink]  # the file, its columns, whether to mark it
    mark: bytes  # a pattern for the start of a result


FORMATS = {
    "csv": Format(csv_table.CsvTable, csv_table.RESULT),
    "npy": Format(binary_tables.NpyTable, binary_tables.NUMPY_RESULT),
    "npz": Format(binary_tables.NpzTable, binary_tables.NUMPY_RESULT),
    "mat": Format(binary_tables.MatTable, binary_tables.MAT_RESULT),
    "est": Format(binary_tables.EstTable, binary_tables.EST_RESULT),
    "ssff": Format(binary_tables.SsffTable, binary_tables.SSFF_RESULT),
}


def format_of(path: Path, chosen: str | None = None) -> str:
    named = path.suffix[1:].lower().replace("ema", "est")
    if named in FORMATS and chosen not in (None, named):
        raise InputError(f"{path} is named as {named}, but --format says {chosen}")
    if named and named not in FORMATS and not chosen:
        raise InputError(f"{path} must end in .{', .'.join(FORMATS)}")
    return named if named in FORMATS else chosen or "csv"


def is_result(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(16_384)
    return any(re.search(mark, start, re.DOTALL) for _, mark in FORMATS.values())
