"""Columns of numbers that need have no header."""

import re
from pathlib import Path

import numpy as np

from stream_inv.arrays import Array
from stream_inv.corpus.formats.delimited import read_text

_SPACED = str.maketrans(',;"#', "    ")
_NUMBER = re.compile(r"[-+]?([.\d]+(e[-+]?\d+)?|nan)", re.IGNORECASE)
_UNIT = re.compile(r"[(\[]\w+[)\]]")


def to_columns(rows: list[list[str]]) -> tuple[list[str], Array]:
    """Any header, and (columns, rows). Raises ValueError unless the rest is rows of one width."""
    start = next((at for at, row in enumerate(rows) if all(map(_NUMBER.fullmatch, row))), len(rows))
    columns = np.array(rows[start:], float, ndmin=2).T
    above = ([cell for cell in row if not _UNIT.fullmatch(cell)] for row in rows[:start][::-1])
    headers = [row for row in above if len(row) == len(columns)]
    return max(headers, key=lambda row: len(set(row)), default=[]), columns  # not a row of units


def read_rows(path: Path) -> list[list[str]]:
    lines = [line for line in read_text(path).splitlines() if line.translate(_SPACED).strip()]
    if lines and re.search(r'\d"?[\t; ]+"?-?\d', lines[len(lines) // 2]):  # commas are decimal
        lines = [line.replace(",", ".") for line in lines]
    return [line.replace("\N{MINUS SIGN}", "-").translate(_SPACED).split() for line in lines]
