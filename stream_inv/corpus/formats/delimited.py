"""Tables of numbers as text, however a person or a spreadsheet saved them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import webencodings

from stream_inv.arrays import Array
from stream_inv.errors import InputError

_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-", "--"}
_UNITS = {"s", "sec", "secs", "seconds", "ms", "mm", "cm", "m", "deg", "rad"}
_TITLE_LINES = 100


def read_text(path: Path) -> str:
    """UTF-8, or UTF-16 with the byte-order mark that spreadsheets write."""
    return str(webencodings.decode(path.read_bytes(), "utf-8")[0])


class Sheet:
    """`header` is the first line's cells that `is_header` accepts, or empty if it accepts none."""

    def __init__(self, path: Path, is_header: Callable[[list[str]], bool]) -> None:
        self._lines = read_text(path).splitlines()
        self.header: list[str] = []
        for start, line in enumerate(self._lines[:_TITLE_LINES], 1):
            for delimiter in "\t;,| ":
                self._start, self._delimiter = start, delimiter
                if is_header(cells := next(self._split([line[:20_000]]), list[str]())):
                    self.header = self._titles = cells
                    self._take_units()
                    return

    def numbers(self, columns: Sequence[int]) -> Array:
        """(rows, columns), with NaN for missing cells."""
        line_numbers, rows, width = [], [], len(self.header)
        for number, row in enumerate(self._split(self._lines[self._start :]), self._start + 1):
            if row == self._titles or not "".join(row).strip() or _is_comment(row[0]):
                continue
            if "".join(row[width:]).strip():
                raise InputError(f"line {number} has {len(row)} cells but the header has {width}")
            row += [""] * (width - len(row))
            rows.append([row[index] for index in columns])
            line_numbers.append(number)
        if not rows:
            raise InputError("there are no rows under the header")
        return _to_numbers(rows, line_numbers)

    def _take_units(self) -> None:
        """A row of units under the header becomes part of it, as in "time (ms)"."""
        row = next(self._split(self._lines[self._start : self._start + 1]), list[str]())
        units = [cell.strip(" ()[]").casefold() for cell in row]
        worded = set(units) & _UNITS and not any(re.match(r"-?\d", unit) for unit in units)
        if worded or set(units) <= _MISSING:
            self._start += 1
            self.header = [
                f"{title} ({unit})"
                if unit not in _MISSING and not title.endswith(("]", ")"))
                else title
                for title, unit in zip(self.header, units + [""] * len(self.header), strict=False)
            ]

    def _split(self, lines: Iterable[str]) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self._delimiter, skipinitialspace=self._delimiter == " ")


def _is_comment(cell: str) -> bool:
    return cell.startswith("#") and cell.strip().casefold() not in _MISSING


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
