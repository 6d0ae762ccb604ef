"""Any PCM array as clean mono floats."""

import numpy as np
from numpy.typing import ArrayLike

from stream_inv.arrays import Array
from stream_inv.errors import InputError

RATE = 16_000  # every model listens at this rate
MAX_CHANNELS = 64
_LOUDEST = 1e5  # room for floats on a 16-bit scale; anything larger is a fault


def to_mono(chunk: ArrayLike) -> Array:
    """A new float64 vector at full scale 1, with channels averaged and broken samples zeroed."""
    raw = np.asarray(chunk)
    kind = raw.dtype.kind
    if kind not in "fiu" or not (raw.ndim == 1 or raw.ndim == 2 and raw.shape[1] <= MAX_CHANNELS):
        raise InputError(
            f"audio must be numbers shaped (samples,) or (samples, channels), "
            f"not {raw.dtype} shaped {raw.shape}"
        )
    samples = raw.astype(np.float64)
    if kind == "f":
        flat = samples if raw.ndim == 1 else samples.ravel("K")
        if not flat.dot(flat) < _LOUDEST * _LOUDEST:
            samples[~(np.abs(samples) < _LOUDEST)] = 0
    else:
        bits = 16 if raw.itemsize == 8 else 8 * raw.itemsize  # Python's ints are taken as 16-bit
        samples *= 0.5 ** (bits - 1)
        if kind == "u":
            samples -= 1
    if samples.ndim == 2:
        return samples.dot(np.full(samples.shape[1], 1 / max(samples.shape[1], 1)))
    return samples


def choose_channel(block: Array, channel: int | None) -> Array:
    """One channel, counted from 1, of a (samples, channels) block; all of them for None."""
    return block if channel is None else block[:, channel - 1]


def check_channel(channel: int | None, available: int, source: str) -> None:
    if channel is not None and not 1 <= channel <= available:
        raise InputError(f"{source} has {available} channel(s), so no channel {channel}")
