"""A model's fitted parameters: immutable, and shared by every stream."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stream_inv.anatomy import CHANNELS, MOST_CHANNELS, PHONES
from stream_inv.arrays import Affine, Array, require
from stream_inv.arrays.dense import Dense
from stream_inv.estimators.linear_system import LinearSystem
from stream_inv.estimators.neighbours import Neighbours
from stream_inv.frontend.adapter import Adapter
from stream_inv.frontend.deltas import REACH
from stream_inv.frontend.encoder import Encoder
from stream_inv.frontend.features import Features
from stream_inv.frontend.mfcc import Mfcc
from stream_inv.frontend.resampler import RATE
from stream_inv.frontend.voice import Voice

METHODS = ("kalman", "knn", "fusion")
_CHANNEL = re.compile(r"[a-z][a-z0-9_]{0,39}_[xyz]")  # a sensor and its axis


@dataclass(frozen=True, eq=False)
class Readout:
    """The estimators for one amount of look-ahead in the features."""

    lag: int  # frames; negative predicts
    head: Dense  # from the features to what the estimators observe, then the model's outputs
    system: LinearSystem | None
    neighbours: Neighbours | None
    errors: dict[str, Array]  # each method's std on held-out speech; else the smoother's own

    def __post_init__(self) -> None:
        require(-10 <= self.lag <= 100 and self.methods, "readout")
        require(not self.errors or set(self.errors) >= set(self.methods), "errors")
        require(not self.neighbours or self.neighbours.keys.shape[1] == self.observed, "keys")

    @property
    def methods(self) -> tuple[str, ...]:
        present = (self.system, self.neighbours, self.system and self.neighbours)
        return tuple(method for method, part in zip(METHODS, present, strict=True) if part)

    @property
    def observed(self) -> int:
        """How many numbers the estimators observe."""
        if self.system:
            return self.system.emission.outputs
        return self.neighbours.keys.shape[1] if self.neighbours else 0


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that turns audio into positions.

    `outputs` names, in order, what the heads give beside the observation, with the size of each.
    All appear in `Frames.outputs`, and the engine itself knows five:

    speech (1): a logit. Every model has it.
    phones (40): logits of `anatomy.PHONES`.
    moving (1): 0 holds the mouth at rest, 1 frees it.
    log_spread (channels): the logarithm of a factor on the std.
    novelty (1): 0 for speech that sounds like `voice`, up to 2; the std widens with it.
    """

    recipe: str
    channels: tuple[str, ...]
    rest: Array  # the position in silence, mm
    deviation: Array  # how far each channel moves: its standard deviation, mm
    mfcc: Mfcc
    readouts: tuple[Readout, ...]  # by rising lag
    outputs: dict[str, int]
    method: str  # the one that measured best
    nominal: bool = False  # positions lie on the nominal anatomy, not in a speaker's coordinates
    deltas: bool = False
    encoder: Encoder | None = None
    adapter: Adapter | None = None
    voice: Voice | None = None

    def __post_init__(self) -> None:
        size = len(self.channels)
        require(0 < len(set(self.channels)) == size <= MOST_CHANNELS, "channels")
        require(all(map(_CHANNEL.fullmatch, self.channels)), "channels")
        require(not self.nominal or self.channels == CHANNELS, "channels")
        require(self.rest.shape == self.deviation.shape == (size,), "rest position")
        require(self.deviation.min() > 0, "deviation")
        require(not self.encoder or self.mfcc.coefficients == self.mfcc.mels, "mel bands")
        known = {"speech": 1, "phones": len(PHONES), "moving": 1, "log_spread": size}
        if self.voice:
            require(self.outputs.get("novelty") == 1, "outputs")
            require(len(self.voice.centre) <= self.mfcc.coefficients, "voice")
        require("speech" in self.outputs, "outputs")
        for name, width in self.outputs.items():
            require(name.isidentifier() and 0 < width == known.get(name, width), "outputs")
        lags = [readout.lag for readout in self.readouts]
        expected = sorted(set(lags)) if self.encoder else [REACH * self.deltas]
        require(lags and lags == expected, "lags")
        for readout in self.readouts:
            system, neighbours, head = readout.system, readout.neighbours, readout.head
            require(head.inputs == self.features.outputs, "features")
            require(head.outputs == readout.observed + sum(self.outputs.values()), "head")
            require(self.method in readout.methods, "method")
            require(not system or system.initial_mean.shape == (size,), "states")
            require(not neighbours or len(neighbours.variances) == 3 * size, "stored frames")
            require(all(error.shape == (size,) for error in readout.errors.values()), "errors")

    @cached_property
    def features(self) -> Features:
        return Features(self.mfcc.coefficients, self.deltas, self.encoder, self.adapter)

    @cached_property
    def output_type(self) -> np.dtype:
        """One frame's outputs, as a NumPy record."""
        return np.dtype([(name, np.float32, (size,)) for name, size in self.outputs.items()])

    @property
    def hop_ms(self) -> float:
        return 1000 * self.mfcc.hop / RATE

    def output_start(self, name: str) -> int:
        """Its first column among the outputs, or -1 if the model lacks it."""
        sizes, names = list(self.outputs.values()), list(self.outputs)
        return sum(sizes[: names.index(name)]) if name in names else -1

    def output_map(self, readout: Readout, name: str) -> Affine:
        """From the features to one named output."""
        start, head = readout.observed + self.output_start(name), readout.head.affine()
        own = slice(start, start + self.outputs[name])
        return Affine(head.weights[:, own], head.bias[own])

    def quantised(self) -> Model:
        """The same model with int8 weights in its encoder, adapter and heads."""
        if not self.encoder:
            return self
        readouts = tuple(replace(each, head=each.head.quantised()) for each in self.readouts)
        adapter = self.adapter and replace(
            self.adapter, networks=tuple(network.quantised() for network in self.adapter.networks)
        )
        return replace(self, readouts=readouts, encoder=self.encoder.quantised(), adapter=adapter)
