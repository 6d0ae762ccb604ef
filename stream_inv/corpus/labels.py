"""Phone labels, which say where the speech is."""

from pathlib import Path

from stream_inv.corpus.formats.table import Intervals
from stream_inv.errors import InputError

LABEL_SUFFIXES = (".lab", ".textgrid")
_SILENCE = {"", "sil", "sp", "spn", "pau", "breath", "silence", "h#", "#", "<p:>", "<sil>", "_"}


def read_labels(path: Path) -> Intervals:
    try:
        return _read_lab(path) if path.suffix.lower() == ".lab" else _read_textgrid(path)
    except Exception:  # praatio raises many kinds for a damaged file
        raise InputError(f"{path.name} is not 'start end phone' lines or a TextGrid") from None


def speech_only(phones: Intervals) -> Intervals:
    return [phone for phone in phones if phone[2].strip().casefold() not in _SILENCE]


def _read_lab(path: Path) -> Intervals:
    rows = [line.split() for line in path.read_text("utf-8-sig", "replace").splitlines()]
    phones = [(float(row[0]), float(row[1]), "".join(row[2:3])) for row in rows if row]
    scale = 1e-7 if phones[-1][1] > 1e5 else 1  # HTK counts in units of 100 ns
    return [(start * scale, end * scale, label) for start, end, label in phones]


def _read_textgrid(path: Path) -> Intervals:
    """The tier named for phones, or else the interval tier with the most labels."""
    from praatio import textgrid

    grid = textgrid.openTextgrid(str(path), False, "silence", "rename")
    tiers = [tier for tier in grid.tiers if tier.tierType == textgrid.INTERVAL_TIER]
    tier = max(tiers, key=lambda tier: ("phon" in tier.name.casefold(), len(tier.entries)))
    return [(start, end, label) for start, end, label in tier.entries]
