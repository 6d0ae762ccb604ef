"""Several channels as one: their mean, or the loudest alone for as long as they cancel."""

from dataclasses import dataclass

import numpy as np
from numpy import empty

from stream_inv.arrays.basics import Array, DoubleRows, Doubles, FloatRows
from stream_inv.compiler import Struct, compiled, entry

_CELLS_A_SECOND = 100
_DECAY = 0.98  # for each cell: half a second's memory
# The power of the channels' sum over the sum of their powers is 1 if they are unrelated, and 0 if
# they cancel. The gap between these two keeps the choice from flickering.
_CANCELLING, _RECOVERED = 0.4, 0.8
_ROUNDING = 1e-9


@dataclass(eq=False)
class Downmix(Struct):
    """It chooses at the end of each 10 ms cell, so it adds no delay and chunks do not matter."""

    channels: int
    cell: int  # samples
    filled: int
    sums: Doubles  # over the cell so far: of each channel, and last of their sum
    squares: Doubles
    alone: int  # the chosen channel, or -1 for the mean
    together: float
    apart: float

    def __init__(self, rate: int, channels: int) -> None:
        self.channels, self.cell, self.filled = channels, rate // _CELLS_A_SECOND, 0
        self.sums, self.squares = np.zeros(channels + 1), np.zeros(channels + 1)
        self.alone, self.together, self.apart = -1, 0.0, 0.0

    def push(self, block: Array) -> Array:
        """Contiguous float64 (samples, channels) to (samples,)."""
        _mix_doubles(self, block, mixed := empty(len(block)))
        return mixed

    def push_plain(self, block: Array) -> Array | None:
        """The same, if it is contiguous float32 within full scale, as a microphone's is."""
        return None if _mix_floats.bare(self.address, block, mixed := empty(len(block))) else mixed


@entry
def _mix_doubles(downmix: Downmix, block: DoubleRows, mixed: Doubles) -> None:
    _mix(downmix, block, mixed)


@entry
def _mix_floats(downmix: Downmix, block: FloatRows, mixed: Doubles) -> None:
    within = True
    for row in range(len(block)):
        for channel in range(block.shape[1]):
            within &= abs(block[row, channel]) <= 1
    assert within
    _mix(downmix, block, mixed)


@compiled
def _mix(downmix: Downmix, block: Array, mixed: Doubles) -> None:
    sums, squares, channels = downmix.sums, downmix.squares, downmix.channels
    assert block.shape[1] == channels
    for row in range(len(block)):
        total = 0.0
        for channel in range(channels):
            sample = np.float64(block[row, channel])
            total += sample
            sums[channel] += sample
            squares[channel] += sample * sample
        sums[channels] += total
        squares[channels] += total * total
        mixed[row] = total / channels if downmix.alone < 0 else block[row, downmix.alone]
        downmix.filled += 1
        if downmix.filled == downmix.cell:
            _choose(downmix)


@compiled
def _choose(downmix: Downmix) -> None:
    """Ends a cell."""
    powers, channels, summed, most = downmix.squares, downmix.channels, 0.0, 0.0
    for index in range(channels + 1):  # about the cell's average: DC would hide the cancelling
        powers[index] -= downmix.sums[index] * downmix.sums[index] / downmix.cell
    for channel in range(channels):
        summed, most = summed + powers[channel], max(most, powers[channel])
    downmix.together = _DECAY * downmix.together + powers[channels]
    downmix.apart = _DECAY * downmix.apart + summed
    if downmix.alone < 0 and downmix.together < _CANCELLING * downmix.apart - _ROUNDING:
        downmix.alone = 0  # of channels that are about equally loud, the first
        while downmix.alone < channels - 1 and powers[downmix.alone] < 0.9 * most:
            downmix.alone += 1
    elif downmix.together > _RECOVERED * downmix.apart + _ROUNDING:
        downmix.alone = -1
    for index in range(channels + 1):
        downmix.sums[index] = powers[index] = 0.0
    downmix.filled = 0
