"""What every sink takes, whether the frames come from the engine or from the wire."""

from collections.abc import Callable, Iterable, Sequence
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
    phones: Array | None = None  # (n,) the likeliest, in `anatomy.PHONES`; made with `weights`
    variables: Array | None = None  # (n, variables) mm, if they were worked out elsewhere


class Sink(Protocol):
    """Takes one stream. In `live` and `serve` it is on the audio's thread, so it must not wait.

    A sink may also have any of these:

    `hear(samples, rate, position)`: the mono audio that the engine gets, just before its frames.
        `position` counts the stream's samples, and jumps where audio was lost.
    `status(fields)`: what the wire's `status` says.
    `interrupt()`: drop whatever has not been shown yet. It may come after `close`.
    `backlog`: the seconds for which it will go on showing what it has, even after `close`.
    `followed`: whether someone is there to receive it.
    """

    @property
    def needs_shapes(self) -> bool:
        """`weights` are worked out only while some sink needs them."""

    def write(self, movement: Movement) -> None: ...

    def close(self) -> None:
        """The stream has ended."""


def methods(sinks: Iterable[Sink], name: str) -> list[Callable[..., None]]:
    """One of the optional methods, of each sink that has it."""
    return [getattr(sink, name) for sink in sinks if hasattr(sink, name)]


def interrupt(sinks: Iterable[Sink]) -> None:
    for method in methods(sinks, "interrupt"):
        method()


def backlog(sinks: Iterable[Sink]) -> float:
    return max((getattr(sink, "backlog", 0) for sink in sinks), default=0)


def followed(sinks: Iterable[Sink]) -> bool:
    return any(getattr(sink, "followed", False) for sink in sinks)
