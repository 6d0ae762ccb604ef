"""What turns the speaker-independent encoder into one speaker's millimetres."""

from dataclasses import dataclass

import numpy as np

from stream_inv.arrays import Array, require
from stream_inv.estimators.network import Network
from stream_inv.frontend.level import NO_PEAK, relative_level


@dataclass(frozen=True, eq=False)
class Trends:
    """The cepstra, and running averages of the first few.

    The encoder has learned to ignore voice quality and manner of speaking, but within one speaker
    they tell of posture, so these go to the adapter beside it.
    """

    centre: Array  # (coefficients,)
    rates: Array  # (averages,) the share of each new frame
    smoothed: int  # coefficients

    def __post_init__(self) -> None:
        require(self.centre.ndim == self.rates.ndim == 1 and len(self.rates) <= 16, "trends")
        require(0 < self.smoothed <= len(self.centre), "trends")
        require(0 < self.rates.min() and self.rates.max() <= 1, "trend rates")

    @property
    def outputs(self) -> int:
        return len(self.centre) + len(self.rates) * self.smoothed

    def __call__(self, cepstra: Array, memory: list[Array]) -> tuple[Array, list[Array]]:
        streams, rates = cepstra.shape[1], self.rates.repeat(self.smoothed)
        peak, last = memory or (
            np.full((1, streams, 1), NO_PEAK),
            np.zeros((1, streams, len(rates))),
        )
        rows = cepstra - self.centre
        level, peak = relative_level(cepstra[..., :1], peak, cepstra.shape[2])
        rows[..., :1] = level - self.centre[0]
        averages, average = np.tile(rows[..., : self.smoothed], len(self.rates)) * rates, last[0]
        kept = 1 - rates
        for row in averages:
            row += kept * average
            average = row
        return np.concatenate((rows, averages), axis=2, dtype=np.float32), [peak, averages[-1:]]


@dataclass(frozen=True, eq=False)
class Adapter:
    """The mean of several networks' standardised positions, one set for each lag."""

    trends: Trends
    members: tuple[Network, ...]

    def __post_init__(self) -> None:
        require(len({member.shape for member in self.members}) == 1, "adapter")

    def __call__(
        self, cepstra: Array, encoded: Array, memory: list[Array]
    ) -> tuple[Array, list[Array]]:
        trends, memory = self.trends(cepstra, memory)
        inputs = np.concatenate((encoded, trends), axis=2)
        return np.mean([member(inputs) for member in self.members], axis=0), memory
