"""The Simple Signal File Format of EMU and wrassp."""

import re
from pathlib import Path

import numpy as np

from stream_inv.corpus.formats.table import Table
from stream_inv.errors import InputError

_TYPES = {"BYTE": "u1", "CHAR": "i1", "SHORT": "i2", "LONG": "i4", "FLOAT": "f4", "DOUBLE": "f8"}
_ORDERS = {"IBM-PC": "<", "SPARC": ">"}


def read_ssff(path: Path) -> Table:
    """A column of two or three values is a sensor's x, y and z."""
    head, body = re.split(rb"\n-{17}\r?\n", path.read_bytes(), maxsplit=1)
    lines = [
        words for line in head.decode(errors="replace").splitlines() if (words := line.split())
    ]
    header = {words[0]: words[-1] for words in lines}
    rate, order = float(header["Record_Freq"]), _ORDERS[header["Machine"]]
    fields = [(w[1], order + _TYPES[w[2]], (int(w[3]),)) for w in lines if w[0] == "Column"]
    if lines[0][0] != "SSFF" or not (rate > 0 and fields):
        raise InputError("the SSFF header is damaged")
    if not body or len(body) % np.dtype(fields).itemsize:
        raise InputError("the track is cut short")
    rows, columns = np.frombuffer(body, fields), {}
    for name, _, (size,) in fields:
        if size == 1:
            columns[re.sub(r"_pos(?=[xyz]$)", "_", name)] = rows[name][:, 0]
        elif size <= 3:
            columns |= {f"{name}_{axis}": v for axis, v in zip("xyz", rows[name].T, strict=False)}
    columns.pop("time", None)
    flat = not any(name.lower().endswith("z") for name in columns)
    time = float(header["Start_Time"]) + np.arange(len(rows)) / rate
    return Table("SSFF", time, columns, ("forward", "up") if flat else None)
