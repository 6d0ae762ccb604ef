"""A second pass over audio that came early, with look-ahead that subscribers cannot wait for."""

from collections.abc import Callable

from stream_inv.animation.shapes import Blendshapes
from stream_inv.arrays import Array
from stream_inv.engine.frames import Frames
from stream_inv.engine.inverter import Inverter

LAG_MS = 100  # with more, the shapes are the same


class LookAhead:
    """For one stream, run after run. `make_inverter` takes a rate and `lag_ms`."""

    def __init__(self, make_inverter: Callable[..., Inverter], shapes: Blendshapes) -> None:
        self._make_inverter, self._shapes = make_inverter, shapes.fresh()
        self._inverter: Inverter | None = None
        self._heard: list[tuple[Array, int, int]] = []

    def hear(self, samples: Array, rate: int, position: int) -> None:
        """The work is left until the subscribers have their frames."""
        self._heard.append((samples, rate, position))

    def shapes(self, ending: bool) -> list[tuple[list[int], Array]]:
        """The instants and weights that have become known."""
        parts: list[Frames] = []
        for samples, rate, position in self._heard:
            if not self._inverter:
                self._inverter = self._make_inverter(rate, lag_ms=LAG_MS)
            if (lost := position - self._inverter.samples_taken) > 0:
                parts.append(self._inverter.skip(lost))
            parts.append(self._inverter.push(samples))
        self._heard.clear()
        if ending and self._inverter:
            parts.append(self._inverter.flush())
            self._inverter = None
        return [
            ([round(1e6 * time) for time in frames.time.tolist()], self._shapes(frames))
            for frames in parts
            if len(frames)
        ]
