"""Edinburgh Speech Tools tracks, and MOCHA-TIMIT's and mngu0's use of them."""

import re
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
    if {"T1_py", "T1_pz"} <= set(names):  # the other channels are orientations and errors
        found = (re.fullmatch(r"(T\d|jaw|\w+lip)_p([xyz])", name) for name in names)
        columns = {f"{name[1]}_{name[2]}": columns[name[0]] for name in found if name}
        return Table("mngu0", time, columns, ("left", "back", "up"), "cm")
    return Table("EST", time, columns, None)


def _parse(content: bytes) -> tuple[list[str], Array]:
    head, found, body = content.partition(b"EST_Header_End")
    pairs = (line.strip().partition(" ") for line in head.decode("latin-1").splitlines())
    header = {key: value.strip() for key, _, value in pairs}
    frames, channels = int(header["NumFrames"]), int(header["NumChannels"])
    if not (found and frames > 0 and 0 < channels <= 1024):
        raise InputError("the EST header is damaged")
    names = [header.get(f"Channel_{index}", f"track{index}") for index in range(channels)]
    body = body.partition(b"\n")[2]
    if header.get("DataType") == "ascii":
        values = _text_rows(body, channels + 1, channels + 2).ravel()
    else:
        values = np.frombuffer(
            body, "<f4" if header["ByteOrder"] == "01" else ">f4", len(body) // 4
        )
    # Writers disagree on whether frames have a flag when the header does not say true.
    bare = header.get("BreaksPresent") != "true" and len(values) == frames * (channels + 1)
    if len(values) < frames * (width := channels + 2 - bare):
        raise InputError("the track is cut short")
    return names, values[: frames * width].reshape(frames, width)


def _text_rows(content: bytes, *widths: int) -> Array:
    rows = [row for row in map(bytes.split, content.splitlines()) if row]
    if not rows or len(rows[0]) not in widths or any(len(row) != len(rows[0]) for row in rows):
        raise InputError(f"it is neither an EST track nor text with {widths[-1]} numbers a line")
    return np.array(rows, float)
