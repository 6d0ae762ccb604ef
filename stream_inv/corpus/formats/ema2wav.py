"""The CSV of ema2wav: positions among velocities and distances, with y up and z to the side."""

import re
from pathlib import Path

from stream_inv.corpus.formats.delimited import Sheet
from stream_inv.corpus.formats.plain import read_plain
from stream_inv.corpus.formats.table import Table
from stream_inv.errors import InputError

_POSITION = re.compile(r"[^+]+_[xyz]")
_DERIVED = re.compile(r"\w+_([xyz]-(vel|acc)|tvel\w*)|\w+\+\w+")


def read_ema2wav(path: Path) -> Table:
    """Any CSV without its derived columns is read as a plain track."""
    sheet = Sheet(path, lambda cells: "Time" in cells and any(map(_DERIVED.fullmatch, cells)))
    if not sheet.header:
        return read_plain(path)
    names = [name for name in sheet.header if _POSITION.fullmatch(name)]
    if not names:
        raise InputError("it has no position such as ttip_y; export those from ema2wav too")
    time, *columns = sheet.numbers([sheet.header.index(name) for name in ["Time", *names]]).T
    return Table(
        "ema2wav CSV", time, dict(zip(names, columns, strict=True)), ("forward", "up", "left")
    )
