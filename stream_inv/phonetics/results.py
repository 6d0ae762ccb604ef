"""The table of tokens, and the landmarks' TextGrids."""

import codecs
import csv
import io
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from stream_inv.corpus.formats.textgrid import MARK, Tier, format_textgrid
from stream_inv.corpus.labels import read_tiers
from stream_inv.errors import InputError
from stream_inv.files import check_outputs, check_writable, is_pipe, replacing
from stream_inv.phonetics.landmarks import TIMES
from stream_inv.phonetics.recordings import Recording
from stream_inv.phonetics.tokens import Row

# A spreadsheet's copy has neither these quotes nor all these decimals.
_RESULT = re.compile(
    rb'(\xef\xbb\xbf)?file,label,start,end,[\w,.+-]+\n(("[^"]*")+,){2}-?\d+\.\d{6}'
    rb'(,(-?\d+\.\d{4,6}|"\w*"|\d+(?=,))?)+\n'
)
_RECORD = re.compile(rb'((?:"[^"]*")+),(?:"[^"]*"[^"\n]*)+\n')  # and its first cell
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_NOT_TEXT = re.compile(  # to a spreadsheet: a formula, a truth value, a number, a time or a date
    rf"\s*[-=+@].*|true|false|(?![1-9]\d{{0,10}}\Z|0\Z)[.,(]?\d[-+\d\s.,:/%)]*(e[-+]?\d+)?"
    rf"|\d+ [ap]m?|({_MONTHS})[-/ ]?\d+|\d+[-/ ]?({_MONTHS})",
    re.IGNORECASE | re.DOTALL,
)
_FORMATS = dict.fromkeys(["start", "end", "time", *TIMES], "{:.6f}") | {"token": "{:d}"}


def format_rows(header: Sequence[str], rows: Iterable[Row]) -> bytes:
    forms = [_FORMATS.get(name, "{:.4f}") for name in header]
    lines = (
        ",".join(
            _text(cell) if isinstance(cell, str) else "" if math.isnan(cell) else form.format(cell)
            for form, cell in zip(forms, row, strict=True)
        )
        for row in rows
    )
    return "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")


class Results:
    """OUT.csv, and with landmarks a TextGrid for each recording in the folder OUT_landmarks."""

    def __init__(self, table: Path, recordings: Sequence[Recording], landmarks: bool) -> None:
        if table.suffix.lower() not in ("", ".csv"):
            raise InputError(f"{table} must end in .csv")
        self.table, self._recordings = table, recordings
        self.folder = table.with_name(f"{table.stem}_landmarks")
        self.grids = {
            each.name: self.folder / Path(each.name).with_suffix(".landmarks.TextGrid")
            for each in (recordings if landmarks and not is_pipe(table) else ())
        }

    def check(self, inputs: Iterable[Path | None], force: bool) -> None:
        """Before any work."""
        read = [*inputs, *(path for each in self._recordings for path in each[1:])]
        check_outputs([self.table, *self.grids.values()], read, "measure", _is_result, force)
        check_writable(self.table)

    def earlier(self) -> dict[str, bytes]:
        """Each recording's rows in the table as it stands."""
        rows = defaultdict(list)
        if self.table.is_file():
            content = self.table.read_bytes()
            at = content.find(b"\n") + 1
            while record := _RECORD.match(content, at):
                rows[record[1]].append(record[0])
                at = record.end()
        cells = {each.name: format_rows(["file"], [[each.name]])[:-1] for each in self._recordings}
        return {name: b"".join(rows[cell]) for name, cell in cells.items() if cell in rows}

    def save(self, header: Sequence[str], rows: Mapping[str, bytes]) -> None:
        """`rows` has the text of each recording that was measured."""
        done = [each for each in self._recordings if rows.get(each.name)]
        body = b"".join(rows[each.name] for each in done)
        # Without the mark, Excel takes UTF-8 for a code page. With it, some scripts stumble.
        mark = b"" if body.isascii() else codecs.BOM_UTF8
        _update(self.table, mark + ",".join(header).encode() + b"\n" + body)
        for each in done if self.grids else ():
            tiers = [*read_tiers(each.labels), _landmark_tier(header, rows[each.name])]
            _update(self.grids[each.name], format_textgrid(tiers))


def _text(text: str) -> str:
    guard = "'" if _NOT_TEXT.fullmatch(text.lstrip("'")) else ""
    return '"' + guard + text.replace('"', '""') + '"'


def _landmark_tier(header: Sequence[str], rows: bytes) -> Tier:
    """Praat keeps one point at each time, so those that coincide share a mark."""
    marks: dict[float, dict[str, None]] = defaultdict(dict)
    csv.field_size_limit(max(csv.field_size_limit(), len(rows)))
    for row in csv.DictReader(io.StringIO(rows.decode(), newline=""), header):
        label = row["label"][bool(_NOT_TEXT.fullmatch(row["label"].lstrip("'"))) :]
        for name in filter(row.get, TIMES):
            marks[float(row[name])][f"{label} {name}"] = None
    return Tier("landmarks", [(time, time, "; ".join(marks[time])) for time in sorted(marks)], True)


def _is_result(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(2**20)
    return start.startswith(MARK) or bool(_RESULT.match(start))


def _update(path: Path, content: bytes) -> None:
    if not (
        path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content
    ):
        with replacing(path) as file:
            file.write(content)
