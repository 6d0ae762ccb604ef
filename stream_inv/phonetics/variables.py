"""Tract variables, by one definition for estimates and for sensors."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from stream_inv.anatomy import CHANNELS, REST
from stream_inv.arrays import Array
from stream_inv.engine.frames import Frames
from stream_inv.engine.inverter import Inverter
from stream_inv.errors import InputError
from stream_inv.model.parameters import Model
from stream_inv.phonetics.palate import NOMINAL, TONGUE, Palate, reach, read_palate

Trace = str | PathLike[str] | ArrayLike | Palate | None
_Formula = tuple[Callable[..., Array], list[int]]  # and the columns that are its arguments
_BLOCK = 4096  # frames
_STILL = [CHANNELS.index(f"{name}_{axis}") for name in ("upper_lip", "velum") for axis in "xy"]


class Tract:
    """The variables that a set of channels allows: `names`, in mm."""

    def __init__(self, channels: Sequence[str], palate: Palate | None) -> None:
        self.channels, self.palate = tuple(channels), palate
        self._formulas: dict[str, _Formula] = {}
        for name, other in (("lip_aperture", "lower_lip"), ("jaw_opening", "jaw")):
            self._add(name, _distance, "upper_lip_y", f"{other}_y", "upper_lip_x", f"{other}_x")
            self._add(name, _distance, "upper_lip_y", f"{other}_y")
            self._add("lip_protrusion", _mean, "upper_lip_x", "lower_lip_x")
        for sensor in TONGUE:
            part = sensor.removeprefix("tongue_")
            if palate:
                self._add(f"{part}_constriction_degree", self._degree, f"{sensor}_x", f"{sensor}_y")
            self._add(f"{part}_constriction_location", _mean, f"{sensor}_x")
        if palate:
            self._add("velum_opening", palate.depth, "velum_y")
        self.names = list(self._formulas)

    @staticmethod
    def of(model: Model, trace: Trace = None) -> Tract:
        """Without a trace, the nominal palate, or the reach of the frames that a model holds."""
        if trace is None:
            return _own_tract(model)
        return Tract(model.channels, _traced(trace, model.channels, model.rest))

    def __call__(self, position: Array) -> Array:
        """(n, names) from (n, channels)."""
        values = np.empty((len(position), len(self.names)))
        for start in range(0, len(position), _BLOCK):
            block = np.asarray(position[start : start + _BLOCK], float)
            for index, (formula, columns) in enumerate(self._formulas.values()):
                values[start : start + _BLOCK, index] = formula(*block.T[columns])
        return values

    def std(self, position: Array, std: Array) -> Array:
        """Carried over from the channels' own, as if their errors were independent."""
        variance = np.zeros((len(position), len(self.names)))
        for column in np.eye(len(self.channels)):
            variance += (self(position + column * std / 2) - self(position - column * std / 2)) ** 2
        return np.sqrt(variance)

    def _add(self, name: str, formula: Callable[..., Array], *channels: str) -> None:
        if set(channels) <= set(self.channels):
            self._formulas.setdefault(name, (formula, list(map(self.channels.index, channels))))

    def _degree(self, x: Array, y: Array) -> Array:
        assert self.palate
        return self.palate.distance(x + 1j * y)


def tract_variables(
    position: Frames | ArrayLike,
    channels: Inverter | Model | Sequence[str] = CHANNELS,
    palate: Trace = None,
) -> dict[str, Array]:
    """Each variable that the channels allow, in mm.

    >>> inverter = Inverter()
    >>> tract_variables(inverter.invert(np.zeros(480)), inverter)["lip_aperture"].shape
    (4,)

    position: frames, or (..., channels) in mm with x forward and y up.
    channels: their names, or the inverter or model that made them.
    palate: a trace's file, or (points, 2). By default the model's, or the reach of the positions.
    """
    position = position.position if isinstance(position, Frames) else np.asarray(position, float)
    source = channels.model if isinstance(channels, Inverter) else channels
    names = source.channels if isinstance(source, Model) else tuple(source)
    if position.shape[-1:] != (len(names),):
        raise InputError(f"{len(names)} channels are named, but the positions are {position.shape}")
    rows = position.reshape(-1, len(names))
    if isinstance(source, Model):
        tract = Tract.of(source, palate)
    elif palate is not None:
        tract = Tract(names, _traced(palate, names, usual_position(rows)))
    else:
        tract = Tract(names, NOMINAL if _is_nominal(names, rows) else reach(names, rows))
    values = tract(rows).T.reshape(len(tract.names), *position.shape[:-1])
    return dict(zip(tract.names, values, strict=True))


def usual_position(position: Array) -> Array:
    """Each channel's median, or NaN if it is never known."""
    known = (column[np.isfinite(column)] for column in position.T)
    return np.array([np.median(each) if len(each) else np.nan for each in known])


@lru_cache(maxsize=8)
def _own_tract(model: Model) -> Tract:
    if model.nominal:
        return Tract(model.channels, NOMINAL)
    stored = model.readouts[-1].neighbours
    return Tract(model.channels, reach(model.channels, stored.values) if stored else None)


def _traced(trace: Trace, channels: Sequence[str], usual: Array) -> Palate:
    if isinstance(trace, str | PathLike):
        return read_palate(Path(trace), dict(zip(channels, usual, strict=True)))
    return trace if isinstance(trace, Palate) else Palate.through(np.asarray(trace))


def _is_nominal(channels: tuple[str, ...], position: Array) -> bool:
    """By the parts that move least, which no real sensors have just there."""
    if channels != CHANNELS:
        return False
    return not (np.abs(usual_position(position[:, _STILL]) - REST[_STILL]) > 8).any()


def _distance(y: Array, other_y: Array, x: Array | float = 0, other_x: Array | float = 0) -> Array:
    return np.hypot(y - other_y, x - other_x)


def _mean(*values: Array) -> Array:
    return np.add.reduce(values) / len(values)
