"""Edinburgh Speech Tools tracks, and MOCHA-TIMIT's use of them."""

from pathlib import Path

import numpy as np

from stream_inv.arrays import Array
from stream_inv.corpus.formats.table import Table
from stream_inv.errors import InputError

_MOCHA_ORDER = (
    "ui_x li_x ul_x ll_x tt_x ui_y li_y ul_y ll_y tt_y "
    "tb_x td_x v_x **** bn_x tb_y td_y v_y **** bn_y"
).split()


def read_est(path: Path) -> Table:
    content = path.read_bytes()
    if content.startswith(b"EST_File"):
        names, rows = _parse(content)
    else:  # MOCHA as others have dumped it to text, with no header
        names, rows = _MOCHA_ORDER, _text_rows(content, len(_MOCHA_ORDER) + 2)
    values = rows[:, -len(names) :].astype(np.float64)
    if rows.shape[1] > len(names) + 1:
        values[rows[:, 1] == 0] = np.nan  # the frame is marked absent
    time, columns = rows[:, 0].astype(np.float64), dict(zip(names, values.T, strict=True))
    if {"ui_x", "li_x"} <= set(names):
        return Table("MOCHA", time, columns, ("back", "up"), "0.01mm")
    return Table("EST", time, columns, None)


def _parse(content: bytes) -> tuple[list[str], Array]:
    head, found, body = content.partition(b"EST_Header_End")
    pairs = (line.strip().partition(" ") for line in head.decode("latin-1").splitlines())
    header = {key: value.strip() for key, _, value in pairs}
    frames, channels = int(header["NumFrames"]), int(header["NumChannels"])
    if not (found and frames > 0 and 0 < channels <= 1024):
        raise InputError("the EST header is damaged")
    names = [header.get(f"Channel_{index}", f"track{index}") for index in range(channels)]
    width = channels + 1 + (header.get("BreaksPresent", "true") == "true")
    body = body.partition(b"\n")[2]
    if header.get("DataType") == "ascii":
        values = _text_rows(body, width).ravel()
    else:
        values = np.frombuffer(
            body, "<f4" if header["ByteOrder"] == "01" else ">f4", len(body) // 4
        )
    if len(values) < frames * width:
        raise InputError("the track is cut short")
    return names, values[: frames * width].reshape(frames, width)


def _text_rows(content: bytes, width: int) -> Array:
    rows = [row for row in map(bytes.split, content.splitlines()) if row]
    if not rows or any(len(row) != width for row in rows):
        raise InputError(f"it is neither an EST track nor text with {width} numbers a line")
    return np.array(rows, float)
