"""NDI Wave's tab-separated export."""

import re
from pathlib import Path

from stream_inv.corpus.formats.delimited import Sheet
from stream_inv.corpus.formats.plain import read_plain
from stream_inv.corpus.formats.table import Table
from stream_inv.corpus.names import plain
from stream_inv.errors import InputError

_SENSOR = re.compile(r"sensor(\d+)id")


def is_corrected(path: Path) -> bool:
    """By a bite plate, after which x points forward and y up."""
    return path.name.lower().endswith("_bpc.tsv")


def read_ndi(path: Path) -> Table:
    """Sensors keep the numbers in the header. Any other TSV is read as a plain track."""
    sheet = Sheet(path, lambda cells: any(_SENSOR.fullmatch(plain(cell)) for cell in cells[1:]))
    if not sheet.header:
        return read_plain(path)
    titles, wanted = [plain(title) for title in sheet.header], dict[str, int]()
    for index, title in enumerate(titles):
        if sensor := _SENSOR.fullmatch(title):
            first = index + 2  # after the sensor's id and status
            axes = [name.removesuffix("mm") for name in titles[first : first + 3]]
            if "time" not in titles[0] or axes != ["x", "y", "z"]:
                raise InputError(
                    "its columns must run: time, then each sensor's id, status, X, Y, Z"
                )
            wanted |= {f"Ch{sensor[1]}_{axis}": first + i for i, axis in enumerate("XYZ")}
    time, *columns = sheet.numbers([0, *wanted.values()]).T
    pointing = ("forward", "up", "right") if is_corrected(path) else None
    return Table("NDI Wave", time, dict(zip(wanted, columns, strict=True)), pointing)
