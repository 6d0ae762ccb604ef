"""The roof of the mouth: nominal, traced, or as far as the sensors reach."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from stream_inv.anatomy import PALATE_X, PALATE_Y
from stream_inv.arrays import Array
from stream_inv.corpus.formats.cells import read_rows, split_header
from stream_inv.corpus.formats.table import MILLIMETRES
from stream_inv.errors import InputError

TONGUE = ("tongue_tip", "tongue_body", "tongue_dorsum")
_LENGTH_MM = 15, 140  # of any trace. No two units can both fit
_GAP_MM = -3, 35  # from a tongue sensor's usual place up to its palate
_MOST_POINTS = 150
_DIRECTIONS = np.exp(1j * np.radians(np.arange(30, 151, 10)))  # from forward and up to back and up
_REACHED, _MOST_SAMPLES = 0.998, 20_000


@dataclass(frozen=True)
class Palate:
    """A line in mm, from back to front."""

    x: tuple[float, ...]
    y: tuple[float, ...]
    solid: bool = False  # it is exact, so nothing lies beyond it

    @staticmethod
    def through(points: ArrayLike) -> Palate:
        """From (points, 2) in any order. Of a dense sweep, the highest in each millimetre count."""
        points = np.asarray(points, float)
        if points.ndim != 2 or points.shape[1] != 2:
            raise InputError(f"a palate is (points, 2), x and y in mm, not {points.shape}")
        x, y = points[np.isfinite(points).all(axis=1)].T
        places = x if len(x) <= _MOST_POINTS else x.round()
        order = np.argsort(-y)
        kept = order[np.unique(places[order], return_index=True)[1]]
        if not 2 <= len(kept) <= _MOST_POINTS:
            raise InputError(f"a palate needs two points or more, within {_MOST_POINTS} mm")
        return Palate(tuple(x[kept].tolist()), tuple(y[kept].tolist()))

    def distance(self, points: Array) -> Array:
        """The least, from each x + iy. It is negative above the line."""
        line = np.add(self.x, np.multiply(1j, self.y))
        steps, offsets = np.diff(line), points[..., None] - line[:-1]
        along = np.clip((offsets * steps.conj()).real / np.abs(steps) ** 2, 0, 1)
        distance = np.abs(offsets - along * steps).min(axis=-1)
        above = points.imag > np.interp(points.real, self.x, self.y, np.inf, np.inf)
        return self._signed(np.where(above, -distance, distance))

    def depth(self, height: Array) -> Array:
        """Below its rear end."""
        return self._signed(self.y[0] - height)

    def covers(self, usual: Mapping[str, float]) -> bool:
        """Whether it could be the palate of a tongue whose channels usually lie there."""
        points = [(usual.get(f"{s}_x", np.nan), usual.get(f"{s}_y", np.nan)) for s in TONGUE]
        x, y = np.transpose(points)
        gaps = np.interp(x, self.x, self.y, np.nan, np.nan) - y
        gaps = gaps[np.isfinite(gaps)]
        return bool(len(gaps) and _GAP_MM[0] < gaps.min() and gaps.max() < _GAP_MM[1])

    def _signed(self, distance: Array) -> Array:
        return np.maximum(distance, 0) if self.solid else distance


NOMINAL = Palate(tuple(PALATE_X.tolist()), tuple(PALATE_Y.tolist()), solid=True)


def reach(channels: Sequence[str], position: Array) -> Palate | None:
    """The outline of where the tongue and the velum got to, less their rarest excursions."""
    position, farthest = position[:: max(1, len(position) // _MOST_SAMPLES)], []
    for sensor in (*TONGUE, "velum"):
        if {f"{sensor}_x", f"{sensor}_y"} <= set(channels):
            x, y = (position[:, channels.index(f"{sensor}_{axis}")] for axis in "xy")
            if len(points := (x + 1j * y)[np.isfinite(x + y)]):
                extents = (points[:, None] / _DIRECTIONS).real
                rank = round(_REACHED * (len(points) - 1))
                farthest.append(points[np.argpartition(extents, rank, axis=0)[rank]])
    if not farthest:
        return None
    outline = np.choose((farthest / _DIRECTIONS).real.argmax(axis=0), farthest)
    if len(set(outline.real)) < 2:
        return None
    return Palate.through(np.column_stack([outline.real, outline.imag]))


def read_palate(path: Path, usual: Mapping[str, float], axes: Sequence[str] = ()) -> Palate:
    """A trace as text, which must lie over the tongue whose channels are `usual`ly there.

    Its units show in its length. `axes` are those of the speaker's tracks, if they are known.
    """
    try:
        x, y = _plane(_columns(path), axes)
        length = np.nanmax(x) - np.nanmin(x)
        for scale in MILLIMETRES.values():
            if _LENGTH_MM[0] < scale * length < _LENGTH_MM[1]:
                for forward in (x, -x):
                    palate = Palate.through(scale * np.column_stack([forward, y]))
                    if palate.covers(usual):
                        return palate
        raise InputError("it does not lie over the tongue; is it in the same coordinates?")
    except (InputError, OSError) as error:
        raise InputError(f"the palate {path}: {getattr(error, 'strerror', error)}") from None


def _columns(path: Path) -> Array:
    header, rows = split_header(read_rows(path))
    titles = [re.sub(r"palate|mm|cm|[\W_]", "", cell.casefold()) for cell in header]
    try:
        if {"x", "y"} <= set(titles):
            named = [titles.index(axis) for axis in "xyz" if axis in titles]
            rows = [[row[index] for index in named] for row in rows]
        columns = np.array(rows, float, ndmin=2).T
    except ValueError, IndexError:
        columns = np.empty((0, 0))
    columns[~(np.abs(columns) < 1e7)] = np.nan
    if len(columns) not in (2, 3) or np.isnan(columns).all(axis=1).any():
        raise InputError("it must have x and y on each line, or x, y and z")
    return columns


def _plane(columns: Array, axes: Sequence[str]) -> tuple[Array, Array]:
    """Forward and up."""
    if len(columns) == 2:
        axes = [axis for axis in axes if axis not in ("left", "right")] or ["forward", "up"]
    if len(axes) != len(columns):
        raise InputError("it has three axes; keep only the forward and the upward one")
    found = dict(zip(axes, columns, strict=True))
    x = found["forward"] if "forward" in found else -found["back"]
    return x, found["up"] if "up" in found else -found["down"]
