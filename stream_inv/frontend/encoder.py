"""The frozen causal encoder: two dense layers, residual LSTMs, one more dense layer."""

from dataclasses import dataclass

import numpy as np

from stream_inv.arrays import Affine, Array, require, stack_history
from stream_inv.frontend.level import NO_PEAK, relative_level

_ZERO, _HALF = np.zeros((), np.float32), np.full((), 0.5, np.float32)


@dataclass(frozen=True, eq=False)
class Lstm:
    """Gates in the order input, forget, output, candidate.

    The first three are stored halved, so that one tanh serves all: σ(x) = ½ + ½ tanh(x / 2).
    """

    incoming: Affine
    recurrent: Array  # (width, 4 * width)

    def __post_init__(self) -> None:
        width = self.incoming.inputs
        require(self.recurrent.shape == self.incoming.weights.shape == (width, 4 * width), "LSTM")

    def __call__(self, block: Array, output: Array, cell: Array) -> tuple[Array, Array]:
        """Every frame's output and the last cell, from a (1, streams, width) output and cell."""
        width = len(self.recurrent)
        frames, output, cell = self.incoming(block), output[0], cell[0]
        outputs = np.empty(block.shape, np.float32)
        for frame in range(len(block)):
            gates = output.dot(self.recurrent)
            gates += frames[frame]
            sigmoids = np.tanh(gates, gates)[:, : 3 * width] * _HALF
            sigmoids += _HALF
            cell = cell * sigmoids[:, width : 2 * width]
            cell += gates[:, 3 * width :] * sigmoids[:, :width]
            output = np.multiply(np.tanh(cell), sigmoids[:, 2 * width :], outputs[frame])
        return outputs, cell[None]


@dataclass(frozen=True, eq=False)
class Encoder:
    context: int  # frames that the first layer sees
    first: Affine
    second: Affine
    memories: tuple[Lstm, ...]
    top: Affine

    def __post_init__(self) -> None:
        widths = {self.second.outputs, self.top.inputs, *(len(m.recurrent) for m in self.memories)}
        require(self.memories, "encoder")
        require(len(widths) == 1 and self.first.outputs == self.second.inputs, "encoder")
        layers = [self.first, self.second, self.top, *(m.incoming for m in self.memories)]
        arrays = [layer.weights for layer in layers] + [m.recurrent for m in self.memories]
        require(all(array.dtype == np.float32 for array in arrays), "encoder precision")

    @property
    def outputs(self) -> int:
        return self.top.outputs

    @property
    def layer_sizes(self) -> list[int]:
        """Of the `deep` features: the top layer, the first layer, and the first LSTM."""
        return [self.top.outputs, self.first.outputs, self.top.inputs]

    def __call__(
        self, cepstra: Array, memory: list[Array], deep: bool = False
    ) -> tuple[Array, list[Array]]:
        """(frames, streams, outputs) from cepstra. The memory starts empty.

        `deep` appends two early layers, which still hold what is particular to the speaker.
        """
        before, peak, *states = memory or self._blank_memory(cepstra.shape[1])
        rows = cepstra.astype(np.float32)
        rows[..., :1], peak = relative_level(cepstra[..., :1], peak, cepstra.shape[2])
        rows = np.concatenate((before if memory else rows[:1].repeat(self.context - 1, 0), rows))
        memory = [rows[len(cepstra) :], peak]
        first = self.first(stack_history(rows, self.context))
        rows = self.second(np.maximum(first, _ZERO, out=first))
        early = [first]
        for layer, lstm in enumerate(self.memories):
            outputs, cell = lstm(rows, *states[2 * layer : 2 * layer + 2])
            memory += outputs[-1:], cell
            early.append(outputs)
            rows += outputs
        top = self.top(rows)
        np.maximum(top, _ZERO, out=top)
        return np.concatenate((top, *early[:2]), axis=2) if deep else top, memory

    def _blank_memory(self, streams: int) -> list[Array]:
        blank = np.zeros((1, streams, self.top.inputs), np.float32)
        return [blank, np.full((1, streams, 1), NO_PEAK), *[blank] * (2 * len(self.memories))]
