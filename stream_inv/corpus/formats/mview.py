"""MVIEW's MATLAB files, as in Haskins' HPRC and in USC-TIMIT."""

from pathlib import Path
from typing import Any

import numpy as np

from stream_inv.arrays import Array
from stream_inv.corpus.formats.matlab import matlab_start, read_matlab
from stream_inv.corpus.formats.table import Intervals, Table
from stream_inv.errors import InputError


def is_mview(path: Path) -> bool:
    """By the names of its first struct's fields, without reading the rest."""
    start = matlab_start(path)
    return b"SRATE\0" in start and b"SIGNAL\0" in start


def read_mview_audio(path: Path) -> tuple[Array, float]:
    """The samples and their rate."""
    return _audio(_entries(path))


def read_mview_tiers(path: Path) -> dict[str, Intervals]:
    audio = _entries(path).get("AUDIO", {})
    tiers = {name.lower(): _labels(audio.get(name)) for name in ("PHONES", "WORDS")}
    return {name: intervals for name, intervals in tiers.items() if intervals}


def read_mview(path: Path) -> Table:
    entries = _entries(path)
    sensors = {name: entry for name, entry in entries.items() if np.ndim(entry["SIGNAL"]) == 2}
    sensors.pop("AUDIO", None)
    if "AUDIO" not in entries or not sensors:
        raise InputError("it holds no MVIEW struct with AUDIO and sensors")
    rates = {float(entry["SRATE"]) for entry in sensors.values()}
    if len(rates) > 1:
        raise InputError("its sensors have different rates")
    length = min(len(entry["SIGNAL"]) for entry in sensors.values())
    columns = {
        f"{name}_{axis}": values[:length]
        for name, entry in sensors.items()
        for axis, values in zip("xyz", entry["SIGNAL"].T, strict=False)
    }
    kind, axes = "MVIEW", None
    if "TR" in sensors and sensors["TR"]["SIGNAL"].shape[1] == 6:
        kind, axes = "HPRC", ("forward", "left", "up")
    elif "TD" in sensors and sensors["TD"]["SIGNAL"].shape[1] == 3:
        kind, axes = "USC-TIMIT", ("forward", "up", "left")
    time, phones = np.arange(length) / rates.pop(), _labels(entries["AUDIO"].get("PHONES", []))
    return Table(kind, time, columns, axes, "mm", _audio(entries), phones or None)


def _entries(path: Path) -> dict[str, dict[str, Any]]:
    return {
        str(entry["NAME"]).upper(): entry
        for value in read_matlab(path).values()
        for entry in _structs(value)
        if {"NAME", "SRATE", "SIGNAL"} <= set(entry)
    }


def _structs(value: Any) -> list[dict[str, Any]]:
    """An array of one is loaded as that one."""
    return [each for each in (value if type(value) is list else [value]) if type(each) is dict]


def _labels(value: Any) -> Intervals:
    """An empty label is loaded as an empty array."""
    found = ((each["OFFS"], each["LABEL"]) for each in _structs(value))
    return [(float(at[0]), float(at[1]), str(text) if np.size(text) else "") for at, text in found]


def _audio(entries: dict[str, dict[str, Any]]) -> tuple[Array, float]:
    try:
        samples, rate = np.asarray(entries["AUDIO"]["SIGNAL"]), float(entries["AUDIO"]["SRATE"])
        if samples.dtype.kind in "fiu" and samples.ndim in (1, 2) and samples.size:
            return samples, rate
    except KeyError, TypeError, ValueError:
        pass
    raise InputError("it holds no MVIEW struct with AUDIO")
