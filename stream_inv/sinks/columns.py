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
        self, channels: Sequence[str], shapes: bool = False, tract: "Tract | None" = None
    ) -> None:
        stds = [f"{name}_std" for name in channels]
        self.names = ["time", *channels, *stds, "speech", *(NAMES if shapes else ())]
        self.shapes, self._channels, self._tract = shapes, len(channels), tract
        self._variables = len(self.names)  # where they begin
        self.names += tract.names if tract else []

    def rows(self, movement: Movement) -> Array:
        """(n, columns) little-endian float64."""
        rows = np.empty((len(movement.time_us), len(self.names)), "<f8")
        time, position, std, speech, weights = self._parts(rows)
        np.divide(movement.time_us, 1e6, out=time)
        position[:], std[:], speech[:] = movement.position, movement.std, movement.speech
        if self.shapes:
            weights[:] = movement.weights
        if self._tract:
            rows[:, self._variables :] = self._tract(movement.position)
        return rows

    def movement(self, rows: Array) -> Movement:
        time, position, std, speech, weights = self._parts(rows)
        return Movement([round(1e6 * t) for t in time.tolist()], position, std, speech > 0, weights)

    def _parts(self, rows: Array) -> tuple[Array, Array, Array, Array, Array]:
        std, speech = 1 + self._channels, 1 + 2 * self._channels
        return (
            rows[:, 0],
            rows[:, 1:std],
            rows[:, std:speech],
            rows[:, speech],
            rows[:, speech + 1 : self._variables],
        )
