"""What every sink takes, whether the frames come from the engine or from the wire."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from stream_inv.arrays import Array


@dataclass(slots=True)
class Movement:
    """One or more frames of a stream, in order."""

    time_us: Sequence[int]  # (n,) the instants described, after the stream's first sample
    position: Array  # (n, channels) mm
    std: Array  # (n, channels) mm
    speech: Array  # (n,) booleans
    weights: Array | None = None  # (n, shapes), in the order of `vocabulary.NAMES`
    gap: bool = False  # audio was lost just before the first
    stamps_us: list[int] | None = None  # the stream's first sample and this block, on perf_counter


class Sink(Protocol):
    """Takes one stream. In `live` and `serve` it is on the audio's thread, so it must not wait."""

    needs_shapes: bool  # `weights` are worked out only while some sink needs them

    def write(self, movement: Movement) -> None: ...

    def close(self) -> None:
        """The stream has ended."""
