"""A short way round `Intake` for chunks that need none of its checks or mending.

At a microphone's pace, NumPy's conversion and check would be a quarter of the whole `push`.
"""

from typing import Annotated

from numpy import ndarray, zeros

from stream_inv.arrays.basics import Array, Doubles, Floats
from stream_inv.compiler import compiled, entry
from stream_inv.compiler.structs import ArrayKind


def plain_samples(chunk: object) -> Array | None:
    """The chunk as float64, if it is a contiguous mono array that lies within full scale."""
    if type(chunk) is not ndarray or chunk.ndim != 1:
        return None
    samples = zeros(len(chunk))
    declined = (
        _from_float32.bare(chunk, samples)
        and _from_float64.bare(chunk, samples)
        and _from_int16.bare(chunk, samples)
    )
    return None if declined else samples


@compiled
def _scale(chunk: Array, step: float, samples: Doubles) -> None:
    within = True
    for index in range(len(chunk)):
        samples[index] = step * chunk[index]
        within &= abs(samples[index]) <= 1
    assert within


@entry
def _from_float32(chunk: Floats, samples: Doubles) -> None:
    _scale(chunk, 1.0, samples)


@entry
def _from_float64(chunk: Doubles, samples: Doubles) -> None:
    _scale(chunk, 1.0, samples)


@entry
def _from_int16(chunk: Annotated[Array, ArrayKind("i2", 1)], samples: Doubles) -> None:
    _scale(chunk, 2.0**-15, samples)
