"""Cuts a stream at any rate into overlapping windows at 16 kHz."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stream_inv.arrays.basics import Doubles, Floats, copy
from stream_inv.compiler import Struct, compiled
from stream_inv.frontend.resampler import RATE, Resampler, reach_of, resample_into


class Framing(NamedTuple):
    """When a stream's windows are whole. Window k is centred on the instant (k - lead) × hop."""

    rate: int
    window: int  # samples at 16 kHz, as are the hop and the offset
    hop: int
    lead: int = 0  # windows
    offset: int = 0  # the instant of the stream's first sample

    @property
    def silence(self) -> int:
        """How much of it stands before the stream."""
        return self.window // 2 + self.lead * self.hop + self.offset

    def whole(self, received: int) -> int:
        """How many windows that many samples complete."""
        rate, window, hop, _, _ = self
        resampled = -((reach_of(rate) - received) * RATE // rate)
        return max(0, (self.silence + max(resampled, 0) - window) // hop + 1) if received else 0

    def total(self, received: int) -> int:
        """How many frames lie within a stream that ends after that many samples."""
        resampled = -(-received * RATE // self.rate)
        return (self.offset + resampled) // self.hop + 1 if received else 0

    def samples_for(self, windows: int) -> int:
        """The fewest samples that complete that many windows."""
        resampled = (windows - 1) * self.hop + self.window - self.silence
        return (resampled - 1) * self.rate // RATE + reach_of(self.rate) + 1 if resampled > 0 else 1


@dataclass(eq=False)
class Framer(Struct):
    """One stream's next window, as far as it has come."""

    resampler: Resampler
    hop: int
    window: Floats
    filled: int  # the rest of the window is zeros; more than a window of them may lead the stream

    def __init__(self, framing: Framing) -> None:
        self.resampler, self.hop = Resampler(framing.rate), framing.hop
        self.window, self.filled = np.zeros(framing.window, np.float32), framing.silence


@compiled
def fill(framer: Framer, samples: Doubles) -> int:
    """Takes samples until the window is whole or they run out, and returns how many."""
    taken, made = resample_into(framer.resampler, samples, framer.window[framer.filled :])
    framer.filled += made
    return taken


@compiled
def move_on(framer: Framer) -> None:
    """Slides the window along by a hop. One that was not whole counts as ending in silence."""
    window, hop = framer.window, framer.hop
    copy(window[hop:], window)
    for index in range(len(window) - hop, len(window)):
        window[index] = 0
    framer.filled = max(framer.filled, len(window)) - hop
