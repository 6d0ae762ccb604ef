"""From a file's own sensors, axes and units to the product's."""

import re
from dataclasses import dataclass, field

import numpy as np

from stream_inv.anatomy import ARTICULATORS, CHANNELS
from stream_inv.arrays import Array
from stream_inv.corpus.formats.table import MILLIMETRES, Table
from stream_inv.corpus.names import articulator, plain, split_axis
from stream_inv.errors import InputError

_DIRECTIONS = {"forward": ("x", 1), "back": ("x", -1), "up": ("y", 1), "down": ("y", -1)}
_SIDEWAYS = ("left", "right")


@dataclass(frozen=True)
class Layout:
    """What the user says of their files. Each part overrides what the format implies."""

    sensors: dict[str, str] = field(default_factory=dict)  # the file's name to an articulator
    axes: tuple[str, ...] | None = None
    units: str | None = None

    @classmethod
    def parse(cls, sensors: str | None, axes: str | None, units: str | None) -> "Layout":
        named: dict[str, str] = {}
        for pair in filter(str.strip, (sensors or "").split(",")):
            name, _, sensor = pair.partition("=")
            known, sensor = articulator(name), _sensor_key(sensor)
            if not (known and sensor) or sensor in named or known in named.values():
                raise InputError(
                    f"--sensors takes distinct pairs such as tongue_tip=7, not {pair!r}; "
                    f"the articulators are {', '.join(ARTICULATORS)}"
                )
            named[sensor] = known
        if axes is None:
            return cls(named, None, units)
        directions = tuple(re.split(r"[,\s]+", axes.strip().lower()))
        planes = sorted(_DIRECTIONS.get(d, ("?",))[0] for d in directions if d not in _SIDEWAYS)
        if planes != ["x", "y"] or len(directions) > 3:
            raise InputError(
                "--axes says where the file's x, y and z point, such as forward,left,up or back,up"
            )
        return cls(named, directions, units)

    def describe(self, table: Table) -> str:
        axes = zip("xyz", self.axes or table.axes or (), strict=False)
        pointing = ", ".join(f"{axis} {direction}" for axis, direction in axes)
        return f"{table.kind} in {self.units or table.units} with {pointing}"

    def channels(self, table: Table) -> dict[str, Array]:
        """Millimetres, x forward and y up, under the product's names."""
        axes, channels = self.axes or table.axes, {}
        found = [(split_axis(name), values) for name, values in table.columns.items()]
        named = [
            (name, parts[1], values)
            for parts, values in found
            if parts and (name := self._articulator(parts[0]))
        ]
        if not named:
            raise InputError(
                f"say which {table.kind} sensor is which, as in --sensors tongue_tip=7,jaw=4"
            )
        if not axes:
            raise InputError(
                f"say where the {table.kind} file's x, y and z point, as in --axes forward,left,up"
            )
        if unknown := set(self.sensors) - {_sensor_key(parts[0]) for parts, _ in found if parts}:
            raise InputError(f"it has no sensor {min(unknown)}")
        for name, axis, values in named:
            if axis < len(axes) and axes[axis] in _DIRECTIONS:
                letter, sign = _DIRECTIONS[axes[axis]]
                if f"{name}_{letter}" in channels:
                    raise InputError(f"two columns are both {name}_{letter}")
                scale = sign * MILLIMETRES[self.units or table.units]
                channels[f"{name}_{letter}"] = scale * np.asarray(values, np.float64)
        return {name: channels[name] for name in CHANNELS if name in channels}

    def _articulator(self, sensor: str) -> str | None:
        if own := self.sensors.get(_sensor_key(sensor)):
            return own
        usual = articulator(sensor)
        return None if usual in self.sensors.values() else usual


def check_anatomy(middle: dict[str, float], movement: float) -> None:
    """Refuse positions that no mouth has: their units or axes are not what was assumed."""
    if not 0.15 < movement < 30:
        raise InputError(
            f"the sensors would move by {movement:.2g} mm, which no mouth does; "
            f"give the files' --units ({', '.join(MILLIMETRES)})"
        )
    # Zero-mean tracks, and points only a few millimetres apart, say nothing about the axes.
    for high, low, relation in [
        ("tongue_tip_x", "tongue_dorsum_x", "behind"),
        ("upper_lip_x", "tongue_body_x", "behind"),
        ("upper_lip_y", "lower_lip_y", "below"),
    ]:
        if high in middle and low in middle and middle[high] < middle[low] - 5:
            raise InputError(
                f"{high[:-2]} would lie {relation} {low[:-2]}; "
                "say where the files' x, y and z point, as in --axes back,up"
            )
    front, back = middle.get("tongue_tip_x"), middle.get("tongue_dorsum_x")
    if front is not None and back is not None and movement < 0.7 and 1 < front - back < 6:
        raise InputError("the tongue would be under 6 mm long; give the files' --units, such as cm")


def _sensor_key(name: str) -> str:
    """ "Ch07", "sensor 7" and "7" are one sensor."""
    return re.sub(r"^(?:ch|channel|sensor|s)?0*(\d+)$", r"\1", plain(name))
