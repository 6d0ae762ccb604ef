"""One audio file's shapes, in one of the baked formats."""

import hashlib
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from stream_inv.animation.baked import cues, curves
from stream_inv.animation.baked.clip import MARK, Clip
from stream_inv.animation.shapes import Blendshapes
from stream_inv.drivers.batch import Job
from stream_inv.drivers.inverting import inverted
from stream_inv.drivers.ledger import cache_folder
from stream_inv.engine.inverter import Inverter

Encode = Callable[[Clip], Iterable[bytes]]
_RESULT = rb'\A(glTF.{16})?\{\s*("(asset|metadata)": ?\{)?"generator": ?"%b"' % MARK.encode()
_CUES = rb"\A0\.00\t[A-HX]\n"


@dataclass(frozen=True)
class Baker:
    make_inverter: Callable[[int], Inverter]
    channel: int | None
    shapes: Blendshapes
    fps: float
    encode: Encode

    def __call__(self, job: Job, file: BinaryIO) -> None:
        with inverted(job, self.make_inverter, self.channel) as (inverter, blocks):
            shapes = self.shapes.fresh()
            weights = np.concatenate([shapes(frames).astype(np.float32) for frames in blocks])
        duration = round((len(weights) - 1) / inverter.frame_rate, 6)
        clip = Clip(job.audio.name, duration, inverter.frame_rate, weights)
        file.writelines(self.encode(clip.at(self.fps)))


def cue_table(clip: Clip) -> list[bytes]:
    """It has no room for a mark, so its digest is noted. Edited cues then differ."""
    content = cues.tsv(clip)
    with suppress(OSError):
        _note_of(content).parent.mkdir(parents=True, exist_ok=True)
        _note_of(content).touch()
    return [content]


def is_baked(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4_096)
    if re.match(_CUES, start):
        return _note_of(path.read_bytes()).exists()
    return any(re.match(mark, start, re.DOTALL) for mark in (_RESULT, curves.LIVE_LINK_RESULT))


def _note_of(content: bytes) -> Path:
    return cache_folder() / "cues" / hashlib.sha256(content).hexdigest()[:32]
