"""A stream's last few frames."""

from dataclasses import dataclass

import numpy as np

from stream_inv.arrays.basics import Floats, copy, shift
from stream_inv.compiler import Struct, compiled


@dataclass(eq=False)
class History(Struct):
    frames: Floats  # side by side, oldest first
    started: bool

    def __init__(self, frames: int, dims: int) -> None:
        self.frames, self.started = np.zeros(frames * dims, np.float32), False


@compiled
def remember(history: History, frame: Floats) -> Floats:
    """The last frames, ending with this one. A stream's first stands in for those before it."""
    frames = history.frames
    for _ in range(1 if history.started else len(frames) // len(frame)):
        shift(frames, len(frame))
        copy(frame, frames[len(frames) - len(frame) :])
    history.started = True
    return frames
