"""The frozen causal encoder: two dense layers, residual LSTMs, one more dense layer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream_inv.arrays.basics import BLOCK, FloatRows, copy, require
from stream_inv.arrays.dense import Dense, apply
from stream_inv.compiler import Struct, compiled
from stream_inv.compiler.structs import slots
from stream_inv.frontend.history import History, remember
from stream_inv.frontend.level import NO_PEAK, below_peak
from stream_inv.frontend.lstm import Lstm, LstmState, run_lstm


@dataclass(frozen=True, eq=False)
class Encoder(Struct):
    """It takes as many cepstral coefficients as there are mel bands."""

    context: int  # frames that the first layer sees
    first: Dense
    second: Dense
    lstms: tuple[Lstm, ...]
    top: Dense

    def __post_init__(self) -> None:
        widths = {self.second.outputs, self.top.inputs, *(lstm.width for lstm in self.lstms)}
        require(0 < len(self.lstms) <= 16 and len(widths) == 1, "encoder")
        require(self.context > 0 and self.first.inputs % self.context == 0, "context")
        require(self.first.outputs == self.second.inputs, "encoder")

    @property
    def coefficients(self) -> int:
        return self.first.inputs // self.context

    @property
    def outputs(self) -> int:
        return self.top.outputs

    @property
    def layer_sizes(self) -> list[int]:
        """Of the three layers that `encode` returns."""
        return [self.top.outputs, self.first.outputs, self.top.inputs]

    def quantised(self) -> Encoder:
        first, second, top = (layer.quantised() for layer in (self.first, self.second, self.top))
        lstms = (Lstm(lstm.incoming.quantised(), lstm.recurrent.quantised()) for lstm in self.lstms)
        return Encoder(self.context, first, second, tuple(lstms), top)

    @cached_property
    def stacked(self) -> FloatRows:
        return np.zeros((BLOCK, self.first.inputs), np.float32)

    @cached_property
    def lstm_states(self) -> list[LstmState]:
        return slots(BLOCK)


@dataclass(eq=False)
class EncoderState(Struct):
    peak: float
    context: History
    lstms: tuple[LstmState, ...]

    def __init__(self, encoder: Encoder) -> None:
        self.peak, self.context = NO_PEAK, History(encoder.context, encoder.coefficients)
        self.lstms = tuple(LstmState(lstm.width) for lstm in encoder.lstms)


@compiled
def encode(
    encoder: Encoder, states: list[EncoderState], cepstra: FloatRows
) -> tuple[FloatRows, FloatRows, FloatRows]:
    """The outputs of the top layer, the first layer and the first LSTM, for each row and its state.

    The two early ones still hold what is particular to the speaker. The cepstra's level is made
    relative, in place.
    """
    count = len(cepstra)
    for row in range(count):
        state, frame = states[row], cepstra[row]
        frame[0], state.peak = below_peak(np.float64(frame[0]), state.peak, len(frame))
        copy(remember(state.context, frame), encoder.stacked[row])
    first = apply(encoder.first, encoder.stacked[:count], True)
    rows, lstm_states = apply(encoder.second, first, False), encoder.lstm_states[:count]
    for layer in range(len(encoder.lstms)):
        for row in range(count):
            lstm_states[row] = states[row].lstms[layer]
        outputs = run_lstm(encoder.lstms[layer], lstm_states, rows)
        for row in range(count):
            for index in range(outputs.shape[1]):
                rows[row, index] += outputs[row, index]
    return apply(encoder.top, rows, True), first, encoder.lstms[0].outputs[:count]
