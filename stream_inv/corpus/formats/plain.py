"""The plain corpus's CSV: a time column, and any channels."""

import re
from pathlib import Path

from stream_inv.corpus.formats.delimited import Sheet
from stream_inv.corpus.formats.table import MILLIMETRES, Table
from stream_inv.corpus.names import articulator, plain, split_axis
from stream_inv.errors import InputError

_SECONDS = {"s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 1e-3}
_TIME = re.compile(rf"(?:time|t|timestamp)({'|'.join(_SECONDS)})?")
_UNIT = re.compile(r"[\s_(\[]+(mm|cm|m)[)\]]?\s*$", re.IGNORECASE)
_AXIS = re.compile(r"[\W\d_][xyz]$", re.IGNORECASE)  # which "index" and "velocity" lack


def read_plain(path: Path) -> Table:
    sheet = Sheet(path, _is_header)
    if not sheet.header:
        raise InputError("no header has a 'time' column and a channel such as tongue_tip_x or TT_x")
    names = [_UNIT.sub("", title).strip() for title in sheet.header]
    sensors = [parts[0] if (parts := split_axis(name)) else "" for name in names]
    wanted, scales, others = {}, [], []
    for index, (title, name, sensor) in enumerate(zip(sheet.header, names, sensors, strict=True)):
        if clock := _TIME.fullmatch(plain(title)):
            name, scale = "time", _SECONDS[clock[1] or "s"]
        elif sensor and (articulator(sensor) or sensors.count(sensor) > 1 or _AXIS.search(name)):
            unit = _UNIT.search(title)
            scale = MILLIMETRES[unit[1].lower() if unit else "mm"]
        else:
            others += [name] if name else []
            continue
        if name in wanted:
            raise InputError(f"the column {name} appears twice")
        wanted[name] = index
        scales.append(scale)

    if "time" not in wanted:
        raise InputError("its time is in neither s nor ms")
    columns = dict(zip(wanted, (sheet.numbers(list(wanted.values())) * scales).T, strict=True))
    known = [name for name, index in wanted.items() if articulator(sensors[index])]
    axes = None if any(plain(name)[-1] == "z" for name in known or columns) else ("forward", "up")
    return Table("plain CSV", columns.pop("time"), columns, axes, other_columns=tuple(others))


def _is_header(cells: list[str]) -> bool:
    timed = any(_TIME.fullmatch(plain(cell)) for cell in cells)
    return timed and any(split_axis(_UNIT.sub("", cell)) for cell in cells)
