"""Labelled stretches of a recording, from a TextGrid, a .lab or an MVIEW file."""

import math
import unicodedata
from pathlib import Path

from stream_inv.corpus.formats.delimited import read_text
from stream_inv.corpus.formats.mview import read_mview_tiers
from stream_inv.corpus.formats.table import Intervals
from stream_inv.corpus.formats.textgrid import Tier, parse_textgrid
from stream_inv.errors import InputError

LABEL_SUFFIXES = (".textgrid", ".lab")  # by preference: beside a TextGrid, a .lab is a transcript
_SILENCE = {"", "sil", "sp", "spn", "pau", "breath", "silence", "h#", "#", "<p:>", "<sil>", "_"}


def read_tiers(path: Path) -> list[Tier]:
    """A .lab has one, with no name."""
    try:
        if path.suffix.lower() == ".mat":
            tiers = [Tier(*tier) for tier in read_mview_tiers(path).items()]
        elif path.suffix.lower() == ".lab":
            tiers = [Tier("", _parse_lab(read_text(path)))]
        else:
            tiers = parse_textgrid(read_text(path))
        for start, end, _ in (interval for tier in tiers for interval in tier.intervals):
            if not (math.isfinite(start + end) and start <= end):
                raise InputError(f"an interval runs from {start:g} to {end:g} s")
    except (InputError, OSError) as error:
        raise InputError(f"{path.name}: {getattr(error, 'strerror', error)}") from None
    except ValueError, LookupError, TypeError:
        raise InputError(
            f"{path.name} is not 'start end label' lines, xlabel or a TextGrid"
        ) from None
    return tiers


def read_labels(path: Path) -> Intervals:
    """The tier named for phones, or else the interval tier with the most labels."""
    tiers = [(tier.name, labelled(tier)) for tier in read_tiers(path) if not tier.points]
    return max(tiers, key=lambda t: ("phon" in t[0].casefold(), len(t[1])), default=("", []))[1]


def choose_tier(tiers: list[Tier], name: str | None) -> Tier:
    """By its name, in any letter case unless that is all that tells two apart."""
    if len(tiers) == 1 and not (name and tiers[0].name):
        return tiers[0]
    found = [tier for tier in tiers if tier.name == name]
    found = found or [tier for tier in tiers if name and _loose(tier.name) == _loose(name)]
    if len(found) != 1:
        fault = f"{len(found) or 'no'} tier{'s' * bool(found)} named {name!r}"
        names = ", ".join(repr(tier.name) for tier in tiers) or "none"
        raise InputError(f"{f'it has {fault}' if name else 'say which --tier'}; there are {names}")
    return found[0]


def labelled(tier: Tier) -> Intervals:
    return [(start, end, label.strip()) for start, end, label in tier.intervals if label.strip()]


def is_silence(label: str) -> bool:
    return label.strip().casefold() in _SILENCE


def speech_only(phones: Intervals) -> Intervals:
    return [phone for phone in phones if not is_silence(phone[2])]


def _loose(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def _parse_lab(text: str) -> Intervals:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if "#" in lines:  # which ends xlabel's header. Its lines are: end, colour, label; other fields
        rows = [line.partition(";")[0].split(None, 2) for line in lines[lines.index("#") + 1 :]]
        ends = [float(row[0]) for row in rows]
        return list(
            zip([0.0, *ends], ends, ("".join(row[2:]).strip() for row in rows), strict=False)
        )
    rows = [line.split() for line in lines if line[0] != "#"]
    if len(rows) > 1 and len({row[1] for row in rows}) == 1:  # one colour: its header is gone
        return _parse_lab(f"#\n{text}")
    scale = 1e7 if float(rows[-1][1]) > 1e5 else 1  # HTK counts in units of 100 ns
    return [(float(row[0]) / scale, float(row[1]) / scale, "".join(row[2:3])) for row in rows]
