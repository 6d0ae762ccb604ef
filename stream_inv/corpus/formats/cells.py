"""Rows of numbers that need have no header."""

import re
from pathlib import Path

from stream_inv.corpus.formats.delimited import read_text

_SPACED = str.maketrans(',;"#', "    ")
_NUMBER = re.compile(r"[-+]?([.\d]+(e[-+]?\d+)?|nan)", re.IGNORECASE)
_UNIT = re.compile(r"[(\[]\w+[)\]]")


def split_header(rows: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """Any header, and the rows from the first that is mostly numbers."""
    numeric = (2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in row) > len(row) for row in rows)
    start = next((at for at, mostly in enumerate(numeric) if mostly), len(rows))
    above = ([cell for cell in row if not _UNIT.fullmatch(cell)] for row in rows[:start][::-1])
    headers = [row for row in above if len(row) == len(rows[-1])]
    return max(headers, key=lambda row: len(set(row)), default=[]), rows[start:]  # not its units


def read_rows(path: Path) -> list[list[str]]:
    lines = [line for line in read_text(path).splitlines() if line.translate(_SPACED).strip()]
    if lines and re.search(r'\d"?[\t; ]+"?-?\d', lines[len(lines) // 2]):  # commas are decimal
        lines = [line.replace(",", ".") for line in lines]
    return [line.replace("\N{MINUS SIGN}", "-").translate(_SPACED).split() for line in lines]
