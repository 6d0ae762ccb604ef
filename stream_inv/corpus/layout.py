"""From a file's own sensors, axes, units and clock to the product's."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stream_inv.anatomy import ARTICULATORS, MOST_CHANNELS
from stream_inv.arrays import Array
from stream_inv.corpus.formats.table import MILLIMETRES, Table
from stream_inv.corpus.names import (
    REFERENCES,
    articulator,
    articulators,
    is_guess,
    plain,
    split_axis,
)
from stream_inv.errors import InputError

DIRECTIONS = {
    "forward": ("x", 1),
    "back": ("x", -1),
    "up": ("y", 1),
    "down": ("y", -1),
    "left": ("z", 1),
    "right": ("z", -1),
}
_OWN_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")


@dataclass(frozen=True)
class Layout:
    """What the user says of their files. Each part overrides what the format implies."""

    sensors: dict[str, str] = field(default_factory=dict)  # the file's name to the product's
    axes: tuple[str, ...] | None = None
    units: str | None = None
    lateral: bool = False  # keep the sideways coordinate, as `_z`
    offset_ms: float = 0  # added to the tracks' times
    sensor_rate: float | None = None  # in Hz, whatever the files say
    leave_out: tuple[str, ...] = ()  # sensors, channels and recordings

    def __post_init__(self) -> None:
        if self.units not in (None, *MILLIMETRES):
            raise InputError(f"the units are {', '.join(MILLIMETRES)}, not {self.units!r}")

    @classmethod
    def parse(
        cls,
        sensors: str | None = None,
        axes: str | None = None,
        units: str | None = None,
        leave_out: str | Iterable[str] = (),
        **others: Any,
    ) -> Layout:
        listed = leave_out.split(",") if isinstance(leave_out, str) else leave_out
        others["leave_out"] = tuple(name.strip() for name in listed if name.strip())
        return cls(_parse_sensors(sensors or ""), _parse_axes(axes), units, **others)

    def words_against(self, recording: str) -> list[str]:
        """Those of `leave_out` that name it."""
        path = f"/{recording}".casefold()
        return [word for word in self.leave_out if path.endswith(f"/{word}".casefold())]

    def check_left_out(self, used: Collection[str]) -> None:
        if unknown := [word for word in self.leave_out if word not in used]:
            raise InputError(f"--leave-out: there is no sensor or recording {unknown[0]}")

    def describe(self, table: Table) -> str:
        axes = zip("xyz", self.axes or table.axes or (), strict=False)
        pointing = ", ".join(f"{axis} {direction}" for axis, direction in axes)
        guesses = "".join(
            f", {sensor.upper()} as {name}"
            for sensor, name in self._names(table).items()
            if _sensor_key(sensor) not in self.sensors and is_guess(sensor, name)
        )
        return f"{table.kind} in {self.units or table.units} with {pointing}{guesses}"

    def channels(self, table: Table) -> dict[str, Array]:
        """Millimetres, x forward, y up and z left, under the product's names."""
        axes, names, channels = self.axes or table.axes, self._names(table), {}
        if unknown := set(self.sensors) - {_sensor_key(sensor) for sensor in names}:
            has = ", ".join(_sensors(table))
            raise InputError(f"it has no sensor {min(unknown)}; its sensors are {has}")
        if not names:
            raise InputError(
                f"say which {table.kind} sensor is which, as in --sensors tongue_tip=7,jaw=4; "
                f"its sensors are {', '.join(_sensors(table))}"
            )
        if not axes:
            raise InputError(
                f"say where the {table.kind} file's x, y and z point, as in --axes forward,left,up"
            )
        if self.lateral and len(axes) < 3:
            raise InputError("--lateral needs three axes, as in --axes forward,left,up")
        for sensor, axis, values in _coordinates(table):
            if sensor in names and axis < len(axes):
                letter, sign = DIRECTIONS[axes[axis]]
                if (channel := f"{names[sensor]}_{letter}") in channels:
                    raise InputError(f"two columns are both {channel}")
                scale = sign * MILLIMETRES[self.units or table.units]
                channels[channel] = scale * np.asarray(values, np.float64)
        kept = in_order(name for name in channels if self.lateral or name[-1] != "z")
        if len(kept) > MOST_CHANNELS:
            raise InputError(f"it has {len(kept)} channels; a model takes {MOST_CHANNELS}")
        return {name: channels[name] for name in kept}

    def unused(self, table: Table) -> list[str]:
        """The sensors and other columns that become no channel."""
        names = self._names(table)
        sensors = [s.upper() for s in _sensors(table) if s not in (*names, *REFERENCES)]
        return [*sensors, *table.other_columns]

    def _names(self, table: Table) -> dict[str, str]:
        sensors = _sensors(table)
        given = {s: self.sensors[key] for s in sensors if (key := _sensor_key(s)) in self.sensors}
        usual = articulators(sensor for sensor in sensors if sensor not in given)
        return {s: name for s, name in usual.items() if name not in given.values()} | given


def names_channel(name: str, channel: str) -> bool:
    """Whether a user's word, such as "TT" or "tongue_tip_y", covers the channel."""
    return plain(articulator(name) or name) in (plain(channel), plain(channel[:-2]))


def in_order(channels: Iterable[str]) -> tuple[str, ...]:
    """The usual sensors from front to back, and then the user's own by name."""
    rank = {name: index for index, name in enumerate(ARTICULATORS)}
    return tuple(sorted(set(channels), key=lambda name: (rank.get(name[:-2], len(rank)), name)))


def check_anatomy(middle: dict[str, float], movement: float) -> None:
    """Refuse positions that no mouth has: their units or axes are not what was assumed."""
    check_units(middle, movement)
    if problem := misplaced(middle):
        raise InputError(f"{problem}; say where the files' x, y and z point, as in --axes back,up")


def check_units(middle: dict[str, float], movement: float) -> None:
    if not 0.15 < movement < 30:
        raise InputError(
            f"the sensors would move by {movement:.2g} mm, which no mouth does; "
            f"give the files' --units ({', '.join(MILLIMETRES)})"
        )
    front, back = middle.get("tongue_tip_x"), middle.get("tongue_dorsum_x")
    if front is not None and back is not None and movement < 0.7 and 1 < front - back < 6:
        raise InputError("the tongue would be under 6 mm long; give the files' --units, such as cm")


def misplaced(middle: dict[str, float]) -> str | None:
    """What is impossible about these positions. Zero-mean tracks say nothing about the axes."""
    for high, low, relation in [
        ("tongue_tip_x", "tongue_dorsum_x", "behind"),
        ("upper_lip_x", "tongue_body_x", "behind"),
        ("upper_lip_y", "lower_lip_y", "below"),
    ]:
        if high in middle and low in middle and middle[high] < middle[low] - 5:
            return f"{high[:-2]} would lie {relation} {low[:-2]}"
    return None


def _parse_sensors(text: str) -> dict[str, str]:
    named: dict[str, str] = {}
    for pair in filter(str.strip, text.split(",")):
        given, paired, sensor = pair.partition("=")
        name = articulator(given) or re.sub(r"[\s-]+", "_", given.strip().lower())
        sensor = _sensor_key(sensor if paired else given)
        if not (_OWN_NAME.fullmatch(name) and sensor) or sensor in named or name in named.values():
            raise InputError(
                f"--sensors takes distinct pairs such as tongue_tip=7 or tongue_root=T4, not "
                f"{pair!r}; the usual names are {', '.join(ARTICULATORS)}"
            )
        named[sensor] = name
    return named


def _parse_axes(text: str | None) -> tuple[str, ...] | None:
    if text is None:
        return None
    directions = tuple(re.split(r"[,\s]+", text.strip().lower()))
    if "".join(sorted(DIRECTIONS.get(each, "?")[0] for each in directions)) not in ("xy", "xyz"):
        raise InputError(
            "--axes says where the file's x, y and z point, such as forward,left,up or back,up"
        )
    return directions


def _coordinates(table: Table) -> Iterator[tuple[str, int, Array]]:
    for column, values in table.columns.items():
        if (parts := split_axis(column)) and parts[0]:
            yield *parts, values


def _sensors(table: Table) -> list[str]:
    return list(dict.fromkeys(sensor for sensor, _, _ in _coordinates(table)))


def _sensor_key(name: str) -> str:
    """ "Ch07", "sensor 7" and "7" are one sensor."""
    return re.sub(r"^(?:ch|channel|sensor|s)?0*(\d+)$", r"\1", plain(name))
