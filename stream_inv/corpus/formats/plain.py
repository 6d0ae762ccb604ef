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


def read_plain(path: Path) -> Table:
    sheet = Sheet(path, _is_header)
    if not sheet.header:
        raise InputError("no header has a 'time' column and a channel such as tongue_tip_x or TT_x")
    wanted, scales = {}, []
    for index, title in enumerate(sheet.header):
        name, unit = _UNIT.sub("", title).strip(), _UNIT.search(title)
        if clock := _TIME.fullmatch(plain(title)):
            name, scale = "time", _SECONDS[clock[1] or "s"]
        elif (parts := split_axis(name)) and (articulator(parts[0]) or parts[0][-1:].isdigit()):
            scale = MILLIMETRES[unit[1].lower() if unit else "mm"]
        else:
            continue
        if name in wanted:
            raise InputError(f"the column {name} appears twice")
        wanted[name] = index
        scales.append(scale)

    columns = dict(zip(wanted, (sheet.numbers(list(wanted.values())) * scales).T, strict=True))
    flat = not any(plain(name).endswith("z") for name in columns)
    return Table("plain CSV", columns.pop("time"), columns, ("forward", "up") if flat else None)


def _is_header(cells: list[str]) -> bool:
    timed = any(_TIME.fullmatch(plain(cell)) for cell in cells)
    return timed and any(split_axis(_UNIT.sub("", cell)) for cell in cells)
