"""Curves as text: JSON, and the CSV that Live Link Face records."""

import json
import re
from collections.abc import Iterator, Mapping

import numpy as np

from stream_inv.animation.baked.clip import MARK, Clip
from stream_inv.animation.vocabulary import ARKIT, LIVE_LINK

_HEADER = ",".join(["Timecode", "BlendShapeCount", *LIVE_LINK]) + "\n"
_MOUTH = [name[0].lower() + name[1:] in ARKIT for name in LIVE_LINK]
_VALUES = f",{len(LIVE_LINK)}," + ",".join("%.4f" if mouth else "0.0000" for mouth in _MOUTH) + "\n"
_BLOCK = 4_096  # rows
# A phone's own recording starts at the time of day, moves the eyes, and has ten decimals.
LIVE_LINK_RESULT = re.escape(f"{_HEADER}00:00:00:00.000{_VALUES.partition('%')[0]}").encode()


def named_curves(clip: Clip, shapes: Mapping[str, str]) -> Iterator[bytes]:
    """`shapes` maps each curve's name to ours."""
    head = {"generator": MARK, "soundFile": clip.name, "duration": clip.duration, "fps": clip.fps}
    yield json.dumps(head | {"frames": len(clip.weights)})[:-1].encode() + b', "curves": {'
    for index, (name, ours) in enumerate(shapes.items()):
        values = clip.curves(ours)[:, 0].astype(float).round(4).tolist()
        yield f"{',' * (index > 0)}\n{json.dumps(name)}: {json.dumps(values)}".encode()
    yield b"\n}}\n"


def live_link_csv(clip: Clip) -> Iterator[bytes]:
    """Timecodes count sixtieths, whatever the frame rate.

    Unreal takes them for thirtieths unless one is over 30, so such a row is added if need be.
    """
    ticks, weights = np.rint(60_000 * clip.times).astype(np.int64), clip.curves(*ARKIT)
    if not (ticks % 60_000 >= 31_000).any():
        ticks = np.append(ticks, ticks[-1] // 60_000 * 60_000 + 31_000)
        weights = np.vstack([weights, weights[-1]])
    seconds = ticks // 60_000
    fields = (seconds // 3600, seconds // 60 % 60, seconds % 60, ticks // 1000 % 60, ticks % 1000)
    row = "%02d:%02d:%02d:%02d.%03d" + _VALUES
    yield _HEADER.encode()
    for start in range(0, len(ticks), _BLOCK):
        block = np.column_stack([part[start : start + _BLOCK] for part in (*fields, weights)])
        yield "".join(row % tuple(values) for values in block.tolist()).encode()
