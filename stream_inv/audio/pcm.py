"""Any PCM array as clean mono floats."""

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from stream_inv.arrays import Array
from stream_inv.errors import InputError
from stream_inv.frontend.downmix import Downmix
from stream_inv.frontend.resampler import RATE

MAX_CHANNELS = 64
_USUAL_CHANNELS = 8  # a chunk that is wider than this, and than it is long, lies on its side
_HEADROOM = 8  # floats may pass full scale, but not often by this much
_LOUDEST = 1e5  # a stray sample over this is a fault
_FLOAT32, _INT16 = np.dtype(np.float32), np.dtype(np.int16)
_INT16_STEP = np.array(2.0**-15)
_SHAPE = "audio must be numbers shaped (samples,) or (samples, channels)"


class Intake:
    """Takes one stream's chunks. The samples that it returns do not depend on how they were cut."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._downmix: Downmix | None = None
        self._faint: float = 0  # 32-bit samples that fit in 16 bits, until one does not

    def push(self, chunk: ArrayLike) -> Array:
        """A new float64 vector at full scale 1."""
        if self._downmix and type(chunk) is ndarray and chunk.ndim == 2:
            if (mixed := self._downmix.push_plain(chunk)) is not None:
                return mixed
        return self.mix(self.check(chunk))

    def check(self, chunk: ArrayLike) -> Array:
        """The half of `push` that can refuse. It leaves the stream where it was."""
        if type(chunk) is ndarray and chunk.ndim == 1:  # the usual cases, in few calls
            if chunk.dtype is _FLOAT32:
                samples = chunk.astype(np.float64)
                return samples if samples.dot(samples) <= len(samples) else _mended(samples)
            if chunk.dtype is _INT16:
                samples = chunk.astype(np.float64)
                samples *= _INT16_STEP
                return samples
        raw = self._array(chunk)
        if raw.ndim == 2 and raw.shape[1] == 1:
            raw = raw[:, 0]
        samples = raw.astype(np.float64, order="C")
        if raw.dtype.kind == "f":
            return _mended(samples)
        samples *= 0.5 ** (self._bits(raw) - 1)
        if raw.dtype.kind == "u":
            samples -= 1
        return samples

    def mix(self, samples: Array) -> Array:
        """The other half, for what `check` returned."""
        if samples.ndim == 1:
            return samples
        if not self._downmix or self._downmix.channels != samples.shape[1]:
            self._downmix = Downmix(self._rate, samples.shape[1])
        return self._downmix.push(samples)

    def _array(self, chunk: ArrayLike) -> Array:
        if isinstance(chunk, bytes | bytearray | memoryview) and memoryview(chunk).itemsize == 1:
            raise InputError(f"{_SHAPE}, not bytes: name their type, as in np.frombuffer(b, '<i2')")
        try:
            raw = np.asarray(chunk)
        except ValueError:
            raise InputError(f"{_SHAPE}, not ragged rows of different lengths") from None
        if raw.dtype.kind not in "fiu" or raw.ndim not in (1, 2) or raw.shape[1:] == (0,):
            raise InputError(f"{_SHAPE}, not {raw.dtype} shaped {raw.shape}")
        if raw.ndim == 2:
            before = self._downmix.channels if self._downmix else 0
            widest = max(_USUAL_CHANNELS, before, min(len(raw), MAX_CHANNELS))
            if raw.shape[1] > widest:
                raise InputError(f"{_SHAPE}, not {raw.shape}: transpose it if channels come first")
        return raw

    def _bits(self, raw: Array) -> int:
        """The integers' full scale. Python's own are taken as 16-bit."""
        if raw.itemsize <= 2:
            return 8 * raw.itemsize
        lowest = -(2**15) if raw.dtype.kind == "i" else 0
        fits = not raw.size or lowest <= raw.min() and raw.max() <= lowest + 2**16
        if raw.itemsize == 8:
            if not fits:
                raise InputError("64-bit integers must hold 16-bit audio; give floats from -1 to 1")
            return 16
        # Real 32-bit audio is this faint only for a moment, or with 24 bits and a low byte of zero.
        self._faint = self._faint + np.count_nonzero(raw & 0xFF) if fits else -np.inf
        if self._faint > self._rate // 20:
            self._faint = 0
            raise InputError(f"this {raw.dtype} audio holds 16-bit values: convert it to int16")
        return 32


def _mended(samples: Array) -> Array:
    """Zero the broken samples, in place. Floats on an integer's scale are refused."""
    if not np.vdot(samples, samples) <= samples.size:
        if peak := _excess(samples):
            raise InputError(
                f"float audio must run from -1 to 1, but this reaches {peak:.0f}: "
                "divide 16-bit values by 32768"
            )
        samples[~(np.abs(samples) < _LOUDEST)] = 0
    return samples


def _excess(samples: Array) -> float:
    """The peak of floats that are far over full scale more than now and then, or else 0."""
    size = np.abs(samples)
    loud = size[(size > _HEADROOM) & (size <= 2**31)]
    return float(loud.max()) if len(loud) > max(1, samples.size / _HEADROOM**2) else 0.0


def float_scale(first: Array) -> float:
    """What brings a file's floats to full scale 1, if its first block can tell, or else 0."""
    if 0 < _excess(first) <= 2**16:  # saved without dividing 16-bit values
        return 2.0**-15
    return float(first.any())


def to_mono(recording: ArrayLike, rate: int = RATE) -> Array:
    """A whole recording, through an `Intake` of its own."""
    return Intake(rate).push(recording)


def choose_channel(block: Array, channel: int | None) -> Array:
    """One channel, counted from 1, of a (samples, channels) block; all of them for None."""
    return block if channel is None else block[:, channel - 1]


def check_channel(channel: int | None, available: int, source: str) -> None:
    if channel is not None and not 1 <= channel <= available:
        raise InputError(f"{source} has {available} channel(s), so no channel {channel}")
