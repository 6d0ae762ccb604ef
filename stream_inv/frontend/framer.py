"""Cuts a stream at any rate into overlapping windows at 16 kHz."""

import numpy as np

from stream_inv.arrays import Array, sliding
from stream_inv.frontend.resampler import RATE, Resampler


class Framer:
    """Window k is centred on the instant (k - lead) × hop, with silence before the stream."""

    def __init__(self, rate: int, window: int, hop: int, lead: int = 0) -> None:
        self._resampler = Resampler(rate) if rate != RATE else None
        self._inputs_for = self._resampler.inputs_needed if self._resampler else int
        self._window, self._hop, self._lead = window, hop, lead
        self._waiting: list[Array] = []  # input that cannot complete a window yet
        self._held = np.zeros(window // 2 + lead * hop)
        self.received = 0
        self.needed = self._inputs_for(window - len(self._held))  # until a window is whole

    def push(self, samples: Array) -> Array | None:
        """The (frames, 1, window) windows now whole, if any. Keeps `samples`."""
        self._waiting.append(samples)
        self.received += len(samples)
        self.needed -= len(samples)
        return self._cut() if self.needed <= 0 else None

    def pad(self, samples: int) -> None:
        """Put silence in, to be cut with the next push."""
        self._waiting.append(np.zeros(samples))
        self.needed -= samples

    def flush(self) -> Array | None:
        """The remaining windows whose frames lie within the stream, as if silence followed."""
        if not self.received:
            return None
        self._resample()
        if self._resampler:
            self._waiting.append(self._resampler.flush())
            self._resampler = None
        held = np.concatenate((self._held, *self._waiting, np.zeros(self._window // 2)))
        self._held, self._waiting = held[: len(held) - self._lead * self._hop], []
        return self._cut() if len(self._held) >= self._window else None

    def _cut(self) -> Array:
        if self._resampler:
            self._resample()
        held = np.concatenate((self._held, *self._waiting))
        count = (len(held) - self._window) // self._hop + 1
        self._held, self._waiting = held[count * self._hop :], []
        self.needed = self._inputs_for(self._window - len(self._held))
        if count == 1:
            return held[None, None, : self._window]
        return sliding(held, count, self._window, self._hop)[:, None]

    def _resample(self) -> None:
        if self._resampler and self._waiting:
            self._waiting = [self._resampler.push(np.concatenate(self._waiting))]
