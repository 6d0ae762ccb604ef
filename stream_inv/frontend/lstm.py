"""A long short-term memory layer (Hochreiter and Schmidhuber, 1997), with forget gates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream_inv.arrays.basics import BLOCK, FloatRows, Floats, copy, require
from stream_inv.arrays.dense import Dense, apply
from stream_inv.compiler import Struct, compiled


@dataclass(eq=False)
class LstmState(Struct):
    output: Floats
    cell: Floats

    def __init__(self, width: int) -> None:
        self.output, self.cell = np.zeros((2, width), np.float32)


@dataclass(frozen=True, eq=False)
class Lstm(Struct):
    """Both layers are (width, 4 × width): the input, forget and output gates, then the candidate.

    The gates are stored halved, so that one tanh serves all: σ(x) = ½ + ½ tanh(x / 2).
    """

    incoming: Dense
    recurrent: Dense

    def __post_init__(self) -> None:
        shapes = {self.incoming.weights.shape, self.recurrent.weights.shape}
        require(shapes == {(self.width, 4 * self.width)}, "LSTM")

    @cached_property
    def width(self) -> int:
        return self.incoming.inputs

    @cached_property
    def outputs(self) -> FloatRows:
        return np.zeros((BLOCK, self.width), np.float32)


@compiled
def run_lstm(lstm: Lstm, states: list[LstmState], rows: FloatRows) -> FloatRows:
    """Each row's output. Row n belongs to the stream of `states[n]`, whose rows are in order."""
    incoming, outputs, start = apply(lstm.incoming, rows, False), lstm.outputs[: len(rows)], 0
    while start < len(rows):
        stop = _end_of_distinct(states, start)  # these wait for no other row, so share a product
        for row in range(start, stop):
            copy(states[row].output, outputs[row])
        recurrent = apply(lstm.recurrent, outputs[start:stop], False)
        for row in range(start, stop):
            _update(states[row], incoming[row], recurrent[row - start])
            copy(states[row].output, outputs[row])
        start = stop
    return outputs


@compiled
def _end_of_distinct(states: list[LstmState], start: int) -> int:
    for stop in range(start, len(states)):
        for earlier in range(start, stop):
            if states[earlier].address == states[stop].address:
                return stop
    return len(states)


@compiled
def _update(state: LstmState, gates: Floats, recurrent: Floats) -> None:
    output, cell, width, half = state.output, state.cell, len(state.cell), np.float32(0.5)
    for index in range(4 * width):
        gates[index] = _tanh(gates[index] + recurrent[index])
    let_in, keep, let_out, new = gates, gates[width:], gates[2 * width :], gates[3 * width :]
    for index in range(width):
        kept = (half + half * keep[index]) * cell[index]
        cell[index] = kept + (half + half * let_in[index]) * new[index]
    for index in range(width):
        output[index] = (half + half * let_out[index]) * _tanh(cell[index])


_LIMIT = np.float32(6.29)  # where the fraction reaches 1
_ABOVE = tuple(np.array([990, 135_135, 4_729_725, 34_459_425], np.float32))
_BELOW = tuple(np.array([45, 13_860, 945_945, 16_216_200, 34_459_425], np.float32))


@compiled
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction to nine terms: within 10⁻⁵, and it runs in vectors."""
    x = _LIMIT if x > _LIMIT else x
    x = -_LIMIT if x < -_LIMIT else x
    square, (a, b, c, d), (e, f, g, h, i) = x * x, _ABOVE, _BELOW
    above = (((square + a) * square + b) * square + c) * square + d
    return x * above / ((((e * square + f) * square + g) * square + h) * square + i)
