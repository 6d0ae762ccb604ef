"""Frames as rows of named numbers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from stream_inv.animation.vocabulary import NAMES
from stream_inv.arrays import Array
from stream_inv.sinks.protocol import Movement

if TYPE_CHECKING:  # `listen` must start before the frames do
    from stream_inv.phonetics.variables import Tract


class Columns:
    """Time, each channel, each channel's std, speech, and if wanted each shape and variable."""

    def __init__(
        self,
        channels: Sequence[str],
        shapes: bool = False,
        tract: Tract | None = None,
        variables: Sequence[str] = (),
    ) -> None:
        """A `tract` works the variables out. Those named in `variables` come with each movement."""
        stds = [f"{name}_std" for name in channels]
        self.names = ["time", *channels, *stds, "speech", *(NAMES if shapes else ())]
        self.shapes, self._channels, self._tract = shapes, len(channels), tract
        self._variables = len(self.names)  # where they begin
        self.names += tract.names if tract else variables

    def rows(self, movement: Movement) -> Array:
        """(n, columns) little-endian float64."""
        rows = np.empty((len(movement.time_us), len(self.names)), "<f8")
        time, position, std, speech, weights, variables = self._parts(rows)
        np.divide(movement.time_us, 1e6, out=time)
        position[:], std[:], speech[:] = movement.position, movement.std, movement.speech
        if self.shapes:
            weights[:] = movement.weights
        if variables.size:
            variables[:] = self._tract(movement.position) if self._tract else movement.variables
        return rows

    def movement(self, rows: Array) -> Movement:
        time, position, std, speech, weights, variables = self._parts(rows)
        instants = [round(1e6 * each) for each in time.tolist()]
        return Movement(instants, position, std, speech > 0, weights, variables=variables)

    def _parts(self, rows: Array) -> tuple[Array, ...]:
        std, speech = 1 + self._channels, 1 + 2 * self._channels
        return (
            rows[:, 0],
            rows[:, 1:std],
            rows[:, std:speech],
            rows[:, speech],
            rows[:, speech + 1 : self._variables],
            rows[:, self._variables :],
        )
