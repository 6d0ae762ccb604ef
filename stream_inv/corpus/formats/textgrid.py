"""Praat's TextGrids. The long and the short form hold the same numbers and strings, in order."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stream_inv.corpus.formats.table import Intervals
from stream_inv.errors import InputError

_NUMBER = r"(?<![^\s=])([-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)(?!\S)"
_VALUE = re.compile(rf'"([^"]*(?:""[^"]*)*)"(?!")|{_NUMBER}|!.*')  # or a comment
_HEAD = 'File type = "ooTextFile"\nObject class = "TextGrid"\n'
MARK = f"{_HEAD}   \n".encode()  # the start of ours. Praat saves that third line empty


class Tier(NamedTuple):
    name: str
    intervals: Intervals  # the unlabelled too. A point starts where it ends
    points: bool = False


def parse_textgrid(text: str) -> list[Tier]:
    if text.startswith(("ooBinaryFile", '"Praat chronological')):
        raise InputError("save it from Praat with 'Save as text file'")
    found = _VALUE.finditer(text.replace("\r\n", "\n"))
    values = (
        m[1].replace('""', '"') if m[2] is None else float(m[2]) for m in found if m.lastindex
    )
    if _text(values)[:10] != "ooTextFile" or _text(values) != "TextGrid":
        raise InputError("it is not a TextGrid")
    _number(values), _number(values)  # its start and end
    tiers = [_tier(values) for _ in range(int(_number(values)))]
    if next(values, None) is not None:
        raise InputError("it holds more than its sizes say")
    return tiers


def format_textgrid(tiers: Sequence[Tier]) -> bytes:
    """In the long form. Praat wants no gap between intervals, so empty ones fill them."""
    times = [time for tier in tiers for interval in tier.intervals for time in interval[:2]]
    start, end = float(min([0, *times])), float(max(times))
    lines = [f"xmin = {start}", f"xmax = {end}", "tiers? <exists>", f"size = {len(tiers)}"]
    lines.append("item []:")
    for number, (name, intervals, points) in enumerate(tiers, 1):
        kind, entry = ("TextTier", "points") if points else ("IntervalTier", "intervals")
        entries = intervals if points else list(_without_gaps(intervals, start, end))
        lines += [f"item [{number}]:", f'class = "{kind}"', f"name = {_quoted(name)}"]
        lines += [f"xmin = {start}", f"xmax = {end}", f"{entry}: size = {len(entries)}"]
        for index, (first, last, label) in enumerate(entries, 1):
            lines.append(f"{entry} [{index}]:")
            if points:
                lines += [f"number = {first}", f"mark = {_quoted(label)}"]
            else:
                lines += [f"xmin = {first}", f"xmax = {last}", f"text = {_quoted(label)}"]
    return MARK + "\n".join([*lines, ""]).encode()


def _tier(values: Iterator[str | float]) -> Tier:
    kind, name, _, _ = _text(values), _text(values), _number(values), _number(values)
    if kind not in ("IntervalTier", "TextTier"):
        raise InputError("it is damaged")
    points, intervals = kind == "TextTier", []
    for _ in range(int(_number(values))):
        start = _number(values)
        intervals.append((start, start if points else _number(values), _text(values)))
    return Tier(name, intervals, points)


def _text(values: Iterator[str | float]) -> str:
    if not isinstance(value := next(values, None), str):
        raise InputError("it is damaged, cut short, or not a TextGrid")
    return value


def _number(values: Iterator[str | float]) -> float:
    if not (isinstance(value := next(values, None), float) and math.isfinite(value)):
        raise InputError("it is damaged or cut short")
    return value


def _without_gaps(
    intervals: Intervals, time: float, end: float
) -> Iterator[tuple[float, float, str]]:
    for first, last, label in [*intervals, (end, end, "")]:
        for stop, text in ((first, ""), (last, label)):
            if stop > time:
                yield time, stop, text
                time = stop


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
