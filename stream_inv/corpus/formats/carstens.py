"""Carstens AG500 and AG501 position files, and their exports as text."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from stream_inv.arrays import Array
from stream_inv.corpus.formats.cells import read_rows, split_header
from stream_inv.corpus.formats.table import Table
from stream_inv.errors import InputError

_FIELDS = ("X", "Y", "Z", "phi", "theta", "RMS", "Extra")
_RATES = {8: (250, 1250), 12: (200,), 16: (250, 1250), 24: (250, 1250)}  # by number of sensors


def read_carstens(path: Path) -> Table:
    content = path.read_bytes()
    kind, start, sensors, rate = "AG500", 0, 12, 200.0  # it has no header
    if content.startswith(b"AG50xDATA"):
        kind, start = "AG501", int(content.split(b"\n", 2)[1])
        pairs = (line.partition("=") for line in content[:start].decode("latin-1").splitlines())
        header = {key: value for key, _, value in pairs}
        sensors, rate = int(header["NumberOfChannels"]), float(header["SamplingFrequencyHz"])
    if not (0 <= start and 0 < sensors <= 64 and rate > 0):
        raise InputError("the AG501 header is damaged")
    size = len(content) - start
    if size <= 0 or size % (4 * len(_FIELDS) * sensors):
        raise InputError(f"it is cut short, or not an {kind} file with {sensors} sensors")
    rows = np.frombuffer(content, "<f4", offset=start).reshape(-1, len(_FIELDS) * sensors)
    return _table(kind, _names(sensors), rows, rate)


def read_carstens_text(path: Path, seconds: Callable[[], float | None]) -> Table | None:
    """None if it is some other text. It states no rate, so that comes from the audio's length."""
    lines = read_rows(path)
    sensors, spare = divmod(len(lines[len(lines) // 2]) if lines else 0, len(_FIELDS))
    if spare or sensors not in _RATES:
        return None
    header, lines = split_header(lines)
    try:
        rows = np.array(lines, float)
    except ValueError:
        raise InputError("it is cut short, or not all its lines are numbers of one count") from None
    names, (rate, *others) = header or _names(sensors), _RATES[sensors]
    if not rows.size or sorted(map(str.lower, names)) != sorted(map(str.lower, _names(sensors))):
        return None
    if others and (length := seconds()):
        rate = min(rate, *others, key=lambda rate: abs(np.log(len(rows) / rate / length)))
    return _table(f"Carstens text at {rate} Hz", names, rows, rate)


def _names(sensors: int) -> list[str]:
    return [f"Ch{sensor}_{field}" for sensor in range(1, sensors + 1) for field in _FIELDS]


def _table(kind: str, names: list[str], rows: Array, rate: float) -> Table:
    return Table(kind, np.arange(len(rows)) / rate, dict(zip(names, rows.T, strict=True)), None)
