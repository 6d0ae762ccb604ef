"""Carstens AG500 and AG501 position files."""

from pathlib import Path

import numpy as np

from stream_inv.corpus.formats.table import Table
from stream_inv.errors import InputError

_FIELDS = ("X", "Y", "Z", "phi", "theta", "RMS", "Extra")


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
    names = [f"Ch{sensor}_{field}" for sensor in range(1, sensors + 1) for field in _FIELDS]
    rows = np.frombuffer(content, "<f4", offset=start).reshape(-1, len(names))
    return Table(kind, np.arange(len(rows)) / rate, dict(zip(names, rows.T, strict=True)), None)
