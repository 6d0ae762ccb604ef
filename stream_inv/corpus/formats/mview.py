"""MVIEW's MATLAB files, as in Haskins' HPRC and in USC-TIMIT."""

from pathlib import Path

import numpy as np

from stream_inv.corpus.formats.matlab import read_matlab
from stream_inv.corpus.formats.table import Table
from stream_inv.errors import InputError


def read_mview(path: Path) -> Table:
    entries = {
        str(entry["NAME"]).upper(): entry
        for value in read_matlab(path).values()
        if isinstance(value, list)
        for entry in value
        if isinstance(entry, dict) and {"NAME", "SRATE", "SIGNAL"} <= set(entry)
    }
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
    audio = entries["AUDIO"]
    phones = [(p["OFFS"][0], p["OFFS"][1], str(p["LABEL"])) for p in audio.get("PHONES", [])]
    sound = np.atleast_1d(audio["SIGNAL"]), float(audio["SRATE"])
    return Table(kind, np.arange(length) / rates.pop(), columns, axes, "mm", sound, phones or None)
