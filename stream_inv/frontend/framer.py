"""Cuts a stream at any rate into overlapping windows at 16 kHz."""

from dataclasses import dataclass

import numpy as np

from stream_inv.arrays.basics import Doubles, Floats, clear, shift
from stream_inv.compiler import Struct, compiled
from stream_inv.frontend.resampler import RATE, Resampler, reach_of, resample_into


@dataclass(eq=False)
class Framing(Struct):
    """When a stream's windows are whole. Window k is centred on the instant (k - lead) × hop."""

    rate: int
    window: int  # these four are samples at 16 kHz
    hop: int
    offset: int  # the instant of the stream's first sample
    silence: int  # before the stream
    head_start: int  # in ticks of 1 / (rate × RATE) s, which measure samples at both rates

    def __init__(self, rate: int, window: int, hop: int, lead: int = 0, offset: int = 0) -> None:
        self.rate, self.window, self.hop, self.offset = rate, window, hop, offset
        self.silence = window // 2 + lead * hop + offset
        self.head_start = (self.silence - window + hop + 1) * rate - reach_of(rate) * RATE - 1


@compiled
def windows_whole(framing: Framing, received: int) -> int:
    """How many windows that many samples complete."""
    ticks = received * RATE + framing.head_start
    return ticks // (framing.hop * framing.rate) if received and ticks > 0 else 0


def samples_for(framing: Framing, windows: int) -> int:
    """The fewest samples that complete that many windows."""
    return max(-((framing.head_start - windows * framing.hop * framing.rate) // RATE), 1)


@compiled
def frames_within(framing: Framing, received: int) -> int:
    """How many frames a stream has if it ends after that many samples."""
    resampled = -(-received * RATE // framing.rate)
    return (framing.offset + resampled) // framing.hop + 1 if received else 0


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
    shift(window, hop)
    clear(window[len(window) - hop :])
    framer.filled = max(framer.filled, len(window)) - hop
