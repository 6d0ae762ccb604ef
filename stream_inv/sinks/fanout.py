"""Hands the engine's frames to a stream's sinks."""

from collections.abc import Sequence
from contextlib import ExitStack

from stream_inv.animation.shapes import Blendshapes
from stream_inv.engine.frames import Frames
from stream_inv.sinks.protocol import Movement, Sink


class Fanout:
    """The shapes are worked out here, once for all the sinks."""

    def __init__(self, sinks: Sequence[Sink], frame_rate: float, shapes: Blendshapes) -> None:
        self._sinks, self._shapes, self._hop_us = sinks, shapes, round(1e6 / frame_rate)
        self._next_us = 0

    def write(self, frames: Frames, gap: bool = False, stamps_us: list[int] | None = None) -> None:
        """`gap` marks the first frame as following lost audio, as a jump in time does by itself."""
        position, hop = frames.position, self._hop_us
        if not (count := len(position)):
            return
        start = frames.first * hop
        gap, self._next_us = gap or start != self._next_us, start + hop * count
        times = range(start, self._next_us, hop)
        movement = Movement(times, position, frames.std, frames.speech, None, gap, stamps_us)
        for sink in self._sinks:
            if sink.needs_shapes and movement.weights is None:
                movement.weights = self._shapes(frames)
            sink.write(movement)

    def close(self) -> None:
        with ExitStack() as stack:  # each is closed, whatever the others do
            for sink in self._sinks:
                stack.callback(sink.close)
