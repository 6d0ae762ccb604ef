"""From cepstra to the rows that a model's readouts take."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream_inv.arrays.basics import BLOCK, Array, FloatRows, copy, require
from stream_inv.compiler import Struct, compiled, entry
from stream_inv.compiler.structs import slots
from stream_inv.frontend.adapter import Adapter, TrendState, adapt, follow_trends
from stream_inv.frontend.deltas import REACH, with_deltas
from stream_inv.frontend.encoder import Encoder, EncoderState, encode
from stream_inv.frontend.history import History


@dataclass(frozen=True, eq=False)
class Features(Struct):
    """The cepstra alone, or with deltas, or the encoder's top layer and then any adapter's rows."""

    coefficients: int
    deltas: bool = False
    encoder: Encoder | None = None
    adapter: Adapter | None = None

    def __post_init__(self) -> None:
        require(not (self.deltas and self.encoder), "features")
        require(not self.encoder or self.encoder.coefficients == self.coefficients, "encoder")
        if self.adapter:
            require(self.encoder and len(self.adapter.trends.centre) == self.coefficients, "trends")
            inputs = {network.shape[0] for network in self.adapter.networks}
            require(inputs <= {self._adapter_inputs}, "adapter")

    def __call__(self, cepstra: Array) -> Array:
        """(frames, outputs) for one stream's (frames, coefficients), from its start."""
        require(cepstra.shape[1:] == (self.coefficients,), "cepstra")
        rows = np.empty((len(cepstra), self.outputs), np.float32)
        _recording(self, FeatureState(self), np.array(cepstra, "f4", order="C"), rows)
        return rows

    @property
    def outputs(self) -> int:
        if not self.encoder:
            return self.coefficients * (2 if self.deltas else 1)
        if self.adapter and self.adapter.networks:
            return self.encoder.outputs + self.adapter.networks[0].shape[1]
        return self._adapter_inputs or self.encoder.outputs

    @property
    def _adapter_inputs(self) -> int:
        if not (self.encoder and self.adapter):
            return 0
        return sum(self.encoder.layer_sizes) + self.adapter.trends.outputs

    @cached_property
    def rows(self) -> FloatRows:
        return np.zeros((BLOCK, max(self.outputs, self._adapter_inputs)), np.float32)

    @cached_property
    def states(self) -> list[FeatureState]:
        return slots(BLOCK)

    @cached_property
    def encoder_states(self) -> list[EncoderState]:
        return slots(BLOCK)


@dataclass(eq=False)
class FeatureState(Struct):
    deltas: History | None
    encoder: EncoderState | None
    trends: TrendState | None

    def __init__(self, features: Features) -> None:
        self.deltas = History(2 * REACH + 1, features.coefficients) if features.deltas else None
        self.encoder = EncoderState(features.encoder) if features.encoder else None
        self.trends = TrendState(features.adapter.trends) if features.adapter else None


@compiled
def extract(features: Features, cepstra: FloatRows) -> FloatRows:
    """Up to BLOCK rows, with spare columns. Row n belongs to the stream of `features.states[n]`."""
    count, encoder, adapter = len(cepstra), features.encoder, features.adapter
    rows, states = features.rows[:count], features.states
    if features.deltas:
        for row in range(count):
            history = states[row].deltas
            assert history
            with_deltas(history, cepstra[row], rows[row])
        return rows
    if not encoder:
        return cepstra
    for row in range(count):
        state = states[row].encoder
        assert state
        features.encoder_states[row] = state
    top, first, lstm = encode(encoder, features.encoder_states, cepstra)
    if not adapter:
        return top
    for row in range(count):
        rest, trends = rows[row], states[row].trends
        assert trends
        for part in (
            top[row][: encoder.top.outputs],
            first[row][: encoder.first.outputs],
            lstm[row],
        ):
            copy(part, rest)
            rest = rest[len(part) :]
        follow_trends(adapter.trends, trends, cepstra[row], rest)
    adapt(adapter, rows, encoder.top.outputs)
    return rows


@entry
def _recording(features: Features, state: FeatureState, cepstra: FloatRows, out: FloatRows) -> None:
    for row in range(BLOCK):
        features.states[row] = state
    for start in range(0, len(cepstra), BLOCK):
        rows = extract(features, cepstra[start : start + BLOCK])
        for row in range(len(rows)):
            copy(rows[row][: out.shape[1]], out[start + row])
