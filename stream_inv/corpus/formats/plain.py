"""The plain corpus's CSV, however a person or a spreadsheet saved it."""

import csv
import re
from pathlib import Path

import numpy as np

from stream_inv.arrays import Array
from stream_inv.corpus.formats.table import MILLIMETRES, Table
from stream_inv.corpus.names import articulator, plain, split_axis
from stream_inv.errors import InputError

_SECONDS = {"s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 1e-3}
_TIME = re.compile(rf"(?:time|t|timestamp)({'|'.join(_SECONDS)})?")
_UNIT = re.compile(r"[\s_(\[]+(mm|cm|m)[)\]]?\s*$", re.IGNORECASE)
_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-", "--"}
_TITLE_LINES = 100


def read_plain(path: Path) -> Table:
    lines = path.read_text("utf-8-sig", "replace").splitlines()
    start, delimiter, header = _find_header(lines)
    wanted, scales = {}, []
    for index, title in enumerate(header):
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

    numbers, rows = [], []
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=delimiter == " ")
    for row in reader:
        number = start + 1 + reader.line_num
        if row == header or not "".join(row).strip() or row[0].startswith("#"):
            continue
        if "".join(row[len(header) :]).strip():
            raise InputError(f"line {number} has {len(row)} cells but the header has {len(header)}")
        row += [""] * (len(header) - len(row))
        rows.append([row[index] for index in wanted.values()])
        numbers.append(number)
    if not rows:
        raise InputError("there are no rows under the header")
    columns = dict(zip(wanted, (_to_numbers(rows, numbers) * scales).T, strict=True))
    flat = not any(plain(name).endswith("z") for name in columns)
    return Table("plain CSV", columns.pop("time"), columns, ("forward", "up") if flat else None)


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_TITLE_LINES]):
        for delimiter in "\t;,| ":
            reader = csv.reader(
                [line[:10_000]], delimiter=delimiter, skipinitialspace=delimiter == " "
            )
            cells = next(reader, [])
            timed = any(_TIME.fullmatch(plain(cell)) for cell in cells)
            if timed and sum(bool(split_axis(_UNIT.sub("", cell))) for cell in cells):
                return number, delimiter, cells
    if "\0" in "".join(lines[:2]):
        raise InputError("it is not UTF-8 text; save it as CSV UTF-8")
    raise InputError("no header has a 'time' column and a channel such as tongue_tip_x or TT_x")


def _to_numbers(rows: list[list[str]], numbers: list[int]) -> Array:
    try:
        return np.array(rows, float)
    except ValueError:
        points = any("." in cell for row in rows for cell in row)
    values = np.full((len(rows), len(rows[0])), np.nan)
    for row, cells, number in zip(values, rows, numbers, strict=True):
        for index, cell in enumerate(cells):
            if "," in cell and points:
                raise InputError(
                    f"line {number}: {cell!r} has a comma, but other cells have points"
                )
            try:
                if cell.strip().casefold() not in _MISSING:
                    row[index] = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
            except ValueError:
                raise InputError(f"line {number}: {cell[:30]!r} is not a number") from None
    return values
