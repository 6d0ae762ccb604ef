"""NDI Wave's tab-separated export."""

import re
from pathlib import Path

import numpy as np

from stream_inv.corpus.formats.plain import read_plain
from stream_inv.corpus.formats.table import Table
from stream_inv.errors import InputError


def read_ndi(path: Path) -> Table:
    """Sensors keep the numbers in the header. Any other TSV is read as a plain track."""
    header, *lines = path.read_text("utf-8-sig", "replace").splitlines() or [""]
    titles = header.split("\t")
    starts = {
        int(found[1]): index + 2  # after the sensor's id and status
        for index, title in enumerate(titles)
        if (found := re.fullmatch(r"Sensor (\d+) Id", title.strip(), re.IGNORECASE))
    }
    if not starts:
        return read_plain(path)
    wanted = {f"Ch{n}_{axis}": at + i for n, at in starts.items() for i, axis in enumerate("XYZ")}
    rows = [line.replace(",", ".").split("\t") for line in lines if line.strip()]
    if not rows or any(len(row) <= max(starts.values()) - 1 for row in rows):
        raise InputError("the track is cut short")
    padded = (row + [""] * 3 for row in rows)
    values = [[row[index].strip() or "nan" for index in (0, *wanted.values())] for row in padded]
    time, *columns = np.array(values, float).T
    return Table("NDI Wave", time, dict(zip(wanted, columns, strict=True)), None)
