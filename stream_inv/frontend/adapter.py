"""What turns the speaker-independent encoder into one speaker's millimetres."""

from dataclasses import dataclass

import numpy as np

from stream_inv.arrays.basics import FloatRows, Floats, copy, require
from stream_inv.compiler import Struct, compiled
from stream_inv.estimators.network import Network, forward


@dataclass(frozen=True, eq=False)
class Trends(Struct):
    """The level-relative cepstra, and running averages of the first few.

    The encoder has learned to ignore voice quality and manner of speaking, but within one speaker
    they tell of posture, so these go to the adapter beside it.
    """

    centre: Floats  # (coefficients,)
    rates: Floats  # (averages,) the share of each new frame
    smoothed: int  # coefficients

    def __post_init__(self) -> None:
        require(self.centre.ndim == self.rates.ndim == 1 and len(self.rates) <= 16, "trends")
        require(0 < self.smoothed <= len(self.centre), "trends")
        require(0 < self.rates.min() and self.rates.max() <= 1, "trend rates")

    @property
    def outputs(self) -> int:
        return len(self.centre) + len(self.rates) * self.smoothed


@dataclass(eq=False)
class TrendState(Struct):
    averages: FloatRows  # (rates, smoothed)

    def __init__(self, trends: Trends) -> None:
        self.averages = np.zeros((len(trends.rates), trends.smoothed), np.float32)


@dataclass(frozen=True, eq=False)
class Adapter(Struct):
    """From the encoder's three layers and the trends to standardised positions, a set for each lag.

    With no networks, as while they are being trained, it passes on its inputs.
    """

    trends: Trends
    networks: tuple[Network, ...]  # their outputs are averaged

    def __post_init__(self) -> None:
        shapes = {network.shape for network in self.networks}
        require(len(shapes) <= 1 and len(self.networks) <= 16, "adapter")


@compiled
def follow_trends(trends: Trends, state: TrendState, cepstra: Floats, out: Floats) -> None:
    for index in range(len(cepstra)):
        out[index] = cepstra[index] - trends.centre[index]
    for which in range(len(trends.rates)):
        average = state.averages[which]
        for index in range(len(average)):
            average[index] += trends.rates[which] * (out[index] - average[index])
        copy(average, out[len(cepstra) + which * len(average) :])


@compiled
def adapt(adapter: Adapter, rows: FloatRows, start: int) -> None:
    """Writes the networks' mean over the rows of their inputs, from column `start`."""
    networks = adapter.networks
    for which in range(len(networks)):
        forward(networks[which], rows)
    for row in range(len(rows) if len(networks) else 0):
        for index in range(networks[0].layers[-1].outputs):
            total = np.float32(0)
            for which in range(len(networks)):
                total += networks[which].layers[-1].result[row, index]
            rows[row, start + index] = total / len(networks)
