"""A sensor file's content, before it is mapped to the product's channels."""

from dataclasses import dataclass

from stream_inv.arrays import Array

Intervals = list[tuple[float, float, str]]  # start and end in seconds, and a label
MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "0.01mm": 0.01}


@dataclass(frozen=True)
class Table:
    kind: str  # the format's name, for messages
    time: Array  # (samples,) seconds after the audio's start
    columns: dict[str, Array]  # under the file's own names; NaN where a sensor dropped out
    axes: tuple[str, ...] | None  # where x, y and z point, if the format settles it
    units: str = "mm"
    audio: tuple[Array, float] | None = None  # samples and their rate, if the file holds them
    phones: Intervals | None = None
    other_columns: tuple[str, ...] = ()  # titles that name no coordinate, and were not read
