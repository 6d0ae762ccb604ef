"""A model's fitted parameters: immutable, and shared by every stream.

The field names are the file format's (see `storage`), so a change here needs a migration there.
"""

from dataclasses import dataclass

import numpy as np

from stream_inv.anatomy import CHANNELS, PHONES
from stream_inv.arrays import Affine, Array, require
from stream_inv.estimators.linear_system import LinearSystem
from stream_inv.estimators.neighbours import Neighbours
from stream_inv.frontend.adapter import Adapter
from stream_inv.frontend.deltas import REACH, with_deltas
from stream_inv.frontend.encoder import Encoder
from stream_inv.frontend.mfcc import Mfcc
from stream_inv.frontend.resampler import RATE

METHODS = ("kalman", "knn", "fusion")

# A frame's cues travel beside its position. Every model has the first, models with an encoder have
# the phones too, and the built-in model has them all.
SPEECH = 0  # a logit
PHONE_LOGITS = slice(1, 1 + len(PHONES))
MOVING = slice(PHONE_LOGITS.stop, PHONE_LOGITS.stop + 1)  # 0 holds the mouth at rest, 1 frees it
LOG_SPREAD = slice(MOVING.stop, MOVING.stop + len(CHANNELS))  # scales the std


@dataclass(frozen=True, eq=False)
class Readout:
    """The estimators for one amount of look-ahead in the features."""

    lag: int  # frames; negative predicts
    observation: Affine  # from the features to what the estimators observe
    cues: Affine
    system: LinearSystem | None
    neighbours: Neighbours | None
    errors: dict[str, Array]  # each method's std on held-out speech; else the smoother's own

    def __post_init__(self) -> None:
        require(-10 <= self.lag <= 100 and self.methods, "readout")
        require(self.cues.inputs == self.observation.inputs, "cues")
        require(self.cues.outputs in (1, PHONE_LOGITS.stop, LOG_SPREAD.stop), "cues")
        observed = self.observation.outputs
        require(not self.system or self.system.emission.outputs == observed, "observations")
        require(not self.neighbours or self.neighbours.keys.shape[1] == observed, "keys")

    @property
    def methods(self) -> tuple[str, ...]:
        present = (self.system, self.neighbours, self.system and self.neighbours)
        return tuple(method for method, part in zip(METHODS, present, strict=True) if part)


@dataclass(frozen=True, eq=False)
class Model:
    recipe: str
    channels: tuple[str, ...]
    rest: Array  # the position in silence, mm
    deviation: Array  # how far each channel moves: its standard deviation, mm
    mfcc: Mfcc
    readouts: tuple[Readout, ...]  # by rising lag
    method: str  # the one that measured best
    deltas: bool = False
    encoder: Encoder | None = None
    adapter: Adapter | None = None

    def __post_init__(self) -> None:
        shape = (len(self.channels),)
        known = set(self.channels) & set(CHANNELS)
        require(0 < len(known) == len(self.channels), "channels")
        require(self.rest.shape == self.deviation.shape == shape, "rest position")
        require(self.deviation.min() > 0, "deviation")
        require(self.readouts and not (self.deltas and self.encoder), "features")
        features = self.mfcc.coefficients * (2 if self.deltas else 1)
        if self.encoder:
            require(self.encoder.first.inputs == self.encoder.context * features, "encoder")
            require(features == self.mfcc.filter_bank.shape[1], "mel bands")
            features = self.encoder.outputs
        if self.adapter:
            inputs, outputs = self.adapter.members[0].shape
            deep = inputs - self.adapter.trends.outputs
            require(self.encoder and deep == sum(self.encoder.layer_sizes), "adapter")
            require(len(self.adapter.trends.centre) == self.mfcc.coefficients, "adapter")
            features += outputs
        lags = [readout.lag for readout in self.readouts]
        require(lags == (sorted(set(lags)) if self.encoder else [REACH * self.deltas]), "lags")
        for readout in self.readouts:
            system, neighbours = readout.system, readout.neighbours
            require(readout.observation.inputs == features, "features")
            require(self.method in readout.methods, "method")
            require(readout.cues.outputs == self.readouts[0].cues.outputs, "cues")
            require(not system or system.initial_mean.shape == shape, "states")
            require(not neighbours or len(neighbours.variances) == 3 * shape[0], "stored frames")
            require(all(error.shape == shape for error in readout.errors.values()), "errors")
        require(not self.nominal or self.channels == CHANNELS, "channels")

    def features(self, cepstra: Array, memory: list[Array]) -> tuple[Array, list[Array]]:
        """The rows that the readouts take, and the memory for the next block. It starts empty."""
        if self.deltas:
            return with_deltas(cepstra, memory)
        if not self.encoder:
            return cepstra, memory
        if not self.adapter:
            return self.encoder(cepstra, memory)
        encoded, remembered = self.encoder(cepstra, memory[2:], deep=True)
        position, trends = self.adapter(cepstra, encoded, memory[:2])
        return np.concatenate(
            (encoded[..., : self.encoder.outputs], position), axis=2
        ), trends + remembered

    @property
    def nominal(self) -> bool:
        """Whether positions lie on the nominal anatomy, and not in a real speaker's coordinates."""
        return self.readouts[0].cues.outputs == LOG_SPREAD.stop

    @property
    def hop_ms(self) -> float:
        return 1000 * self.mfcc.hop / RATE
