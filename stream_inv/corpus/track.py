"""One file's sensors on the product's axes and the audio's clock."""

from typing import NamedTuple

import numpy as np

from stream_inv.arrays import Array
from stream_inv.corpus.formats.table import Table
from stream_inv.corpus.layout import Layout, names_channel
from stream_inv.corpus.names import by_sensor
from stream_inv.errors import InputError


class Track(NamedTuple):
    channels: tuple[str, ...]
    time: Array  # (samples,) seconds, rising
    position: Array  # (samples, channels) mm, NaN in dropouts


def clean_track(table: Table, layout: Layout) -> Track:
    with np.errstate(all="ignore"):  # damaged numbers become NaN, which is a dropout
        columns = layout.channels(table)
        timed = np.flatnonzero(np.isfinite(table.time))
        time, rows = np.unique(table.time[timed], return_index=True)
        if len(time) < max(2, 0.9 * len(timed)):
            raise InputError("its times repeat, or it has only one")
        if layout.sensor_rate:
            time = time * (rate_of(time) / layout.sensor_rate)
        if not 20 <= (rate := round(rate_of(time), 6)) <= 10_000:
            raise InputError(f"its rate would be {rate:.3g} Hz; is time in seconds?")
        position = np.empty((len(time), len(columns)), np.float32)
        for column, values in zip(position.T, columns.values(), strict=True):
            column[:] = np.where(np.abs(values) < 1e7, values, np.nan)[timed[rows]]
    for own in by_sensor(columns).values():
        if len(own) > 1:  # zeros are how some devices write a dropout
            position[np.flatnonzero(~position[:, own].any(axis=1))[:, None], own] = np.nan
    return Track(tuple(columns), time + layout.offset_ms / 1000, position)


def rate_of(time: Array) -> float:
    """In Hz. Neither gaps nor rounded times mislead it."""
    steps = np.diff(time)
    usual = steps[steps <= 2.5 * np.median(steps)].mean()
    short = steps[steps <= 2.5 * usual]
    return float(np.rint(short / usual).clip(1).sum() / short.sum())


def without(track: Track, words: tuple[str, ...], used: set[str]) -> Track:
    """Less the channels that these words name. Those that name any are added to `used`."""
    named = [[word for word in words if names_channel(word, name)] for name in track.channels]
    used.update(*named)
    kept = [index for index, own in enumerate(named) if not own]
    return Track(
        tuple(track.channels[index] for index in kept), track.time, track.position[:, kept]
    )
