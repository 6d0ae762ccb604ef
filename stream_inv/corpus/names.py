"""The names that labs give to sensors."""

import re
from collections.abc import Iterable

from stream_inv.anatomy import ARTICULATORS

_SHORT = {
    "upper_lip": "ul ulip",
    "lower_lip": "ll llip",
    "jaw": "li lowerincisor",
    "tongue_tip": "tt ttip",
    "tongue_body": "tb tbo tbody",
    "tongue_dorsum": "td tr tdor tdorsum tback",
    "velum": "v vel",
}
_NAMES = {
    spelling: name
    for name in ARTICULATORS
    for spelling in (name.replace("_", ""), *_SHORT[name].split())
}
_MIDDLE = ("tm", "tmid", "tonguemid", "tonguemiddle")
# These yield to a sensor with a plainer name.
_BY_PLACE = {"t1": "tongue_tip", "t2": "tongue_body", "t3": "tongue_dorsum"}
_BY_PLACE |= dict.fromkeys(_MIDDLE, "tongue_body") | {"tongueback": "tongue_dorsum"}
REFERENCES = ("ui", "bn")  # MOCHA's sensors on the head


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def articulator(name: str) -> str | None:
    """The product's name for "TT", "Tongue tip", "T1" and the like."""
    return (_BY_PLACE | _NAMES).get(plain(name))


def articulators(sensors: Iterable[str]) -> dict[str, str]:
    """The product's names for those of one file's `plain` sensor names that it knows."""
    sensors = list(sensors)
    known = {sensor: _NAMES[sensor] for sensor in sensors if sensor in _NAMES}
    if "tb" in known and set(_MIDDLE) & set(sensors) and "tongue_dorsum" not in known.values():
        known["tb"] = "tongue_dorsum"  # tip, middle, back
    for sensor in sensors:
        if sensor in _BY_PLACE and _BY_PLACE[sensor] not in known.values():
            known[sensor] = _BY_PLACE[sensor]
    return known


def is_guess(sensor: str, name: str) -> bool:
    """Whether labs differ on what this name means, so that the user should be told."""
    return _NAMES.get(sensor) != name


def split_axis(column: str) -> tuple[str, int] | None:
    """ "TT_x" as ("tt", 0)."""
    name = plain(column)
    return (name[:-1], "xyz".index(name[-1])) if name.endswith(("x", "y", "z")) else None


def by_sensor(channels: Iterable[str]) -> dict[str, list[int]]:
    """Each sensor's columns among the product's channels."""
    columns: dict[str, list[int]] = {}
    for index, channel in enumerate(channels):
        columns.setdefault(channel[:-2], []).append(index)
    return columns
