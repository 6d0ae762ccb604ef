"""The stages from cepstra to positions, for any number of streams in step.

Live use, files, evaluation and the server all run this one pipeline.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from stream_inv.anatomy import REST, stop_at_contact
from stream_inv.arrays import Array
from stream_inv.errors import InputError
from stream_inv.estimators.gains import Gains
from stream_inv.estimators.mlpg import trajectory_system
from stream_inv.estimators.neighbours import Neighbours
from stream_inv.estimators.smoother import Smoother
from stream_inv.model.parameters import LOG_SPREAD, MOVING, Model, Readout

DEFAULT_LAG_MS = 10
LONGEST_LAG_MS = 60_000
Lag = float | str | None  # milliseconds, "full", or the default
# Position, std and cues, as (frames, streams, dims). The std may have length 1 on the first two.
Estimates = tuple[Array, Array, Array]


@dataclass(slots=True)
class State:
    """All that a pipeline remembers of its streams. Every array has the streams on axis 1."""

    seen: int = 0  # windows
    front: list[Array] = field(default_factory=list)  # the last cepstra, then the features' memory
    back: list[Array] = field(default_factory=list)  # waiting cues, then each smoother's memory

    @staticmethod
    def join(states: Sequence["State"]) -> "State":
        """One state for streams that are equally old, or all settled."""
        fronts = zip(*(state.front for state in states), strict=True)
        backs = zip(*(state.back for state in states), strict=True)
        front, back = ([np.concatenate(a, axis=1) for a in part] for part in (fronts, backs))
        return State(states[0].seen, front, back)

    def stream(self, index: int, seen: int) -> "State":
        """One stream's part of a joined state."""
        own = (slice(None), slice(index, index + 1))
        return State(seen, [a[own] for a in self.front], [a[own] for a in self.back])


class Pipeline:
    """A model set to one method and lag. It holds no stream's state, so streams can share it."""

    def __init__(self, model: Model, method: str | None, lag_ms: Lag, exact_search: bool) -> None:
        self.model, self.method = model, method or model.method
        lag = _lag_in_frames(model, lag_ms)
        self.lag_ms = lag * model.hop_ms
        # The features take as much of the lag as they can use, and the smoothers take the rest.
        readout = [readout for readout in model.readouts if readout.lag <= lag][-1]
        if self.method not in readout.methods:
            offered = " or ".join(readout.methods)
            raise InputError(f"this {model.recipe} model has the method {offered}, not {method}")
        self.lead = max(-readout.lag, 0)  # windows to cut before the stream, when predicting
        self._wait, self._remembers = max(readout.lag, 0), bool(model.deltas or model.encoder)
        self._nominal, split = model.nominal, readout.observation.outputs
        self._observed, self._cues = np.s_[:, :, :split], np.s_[:, :, split:]
        self._read = readout.observation.beside(readout.cues).__call__
        self._neighbours = readout.neighbours if self.method != "kalman" else None
        if self._neighbours:
            self._search = self._neighbours.search(exact_search)
        self._smoothers = _smoothers(model, readout, self.method, lag - readout.lag)
        self._error = readout.errors[self.method][None, None] if readout.errors else None
        self._blank: list[Any] = [(), *[None] * len(self._smoothers)]  # no cues, and no memories
        self.settled = self._wait + max(smoother.settled for smoother in self._smoothers)

    def finish(self, state: State) -> list[Estimates]:
        """The frames still owed when the streams end."""
        if not state.seen:
            return []
        owed = self._wait and self.advance(state, state.front[0].repeat(self._wait, axis=0))
        cues, *memories = state.back
        paths = [
            smoother.finish(memory, state.seen - self._wait)
            for smoother, memory in zip(self._smoothers, memories, strict=True)
        ]
        position = np.mean([path[0] for path in paths], axis=0)
        last = len(cues) and self._complete(position, paths[0][1], cues)
        return [part for part in (owed, last) if part]

    def advance(self, state: State, cepstra: Array) -> Estimates | None:
        """Take (frames, streams, coefficients), and return the frames now ready, if any."""
        features, seen = cepstra, state.seen - self._wait
        state.seen += len(cepstra)
        if self._remembers:
            features, memory = self.model.features(cepstra, state.front[1:])
            state.front = [cepstra[-1:], *memory]
        if seen < 0:  # these rows describe instants before the stream began
            features, seen = features[-seen:], 0
            if not len(features):
                return None
        rows = self._read(features)
        observed, cues = rows[self._observed], rows[self._cues]
        back = state.back = state.back or self._blank.copy()
        nearby = self._regress(self._neighbours, observed) if self._neighbours else observed
        position, std, back[1] = self._smoothers[0].advance(nearby, back[1], seen)
        if self.method == "fusion":
            other, _, back[2] = self._smoothers[1].advance(observed, back[2], seen)
            position = (position + other) / 2
        if len(back[0]):
            cues = np.concatenate((back[0], cues))
        ready = len(position)
        back[0] = cues[ready:]
        return self._complete(position, std, cues[:ready]) if ready else None

    def _regress(self, neighbours: Neighbours, observed: Array) -> Array:
        frames, streams, dims = observed.shape
        queries = observed.reshape(-1, dims).astype(np.float32)
        nearest = self._search(queries, neighbours.k)
        return neighbours.estimate(queries, *nearest).reshape(frames, streams, -1)

    def _complete(self, position: Array, std: Array, cues: Array) -> Estimates:
        if self._error is not None:
            std = self._error
        if self._nominal:
            moving = cues[..., MOVING]
            if min(moving.ravel().tolist()) < 1:
                position = REST + np.minimum(np.maximum(moving, 0), 1) * (position - REST)
            stop_at_contact(position)
            std = std * np.exp(cues[..., LOG_SPREAD])
        return position, std, cues


@lru_cache(maxsize=8)
def shared_pipeline(model: Model, method: str | None, lag_ms: Lag, exact_search: bool) -> Pipeline:
    """Gains and search indexes take a moment to build, so streams with one setting share them."""
    try:  # a model file can hold any numbers, so try them on a few frames
        with np.errstate(all="raise", under="ignore"):
            pipeline, state = Pipeline(model, method, lag_ms, exact_search), State()
            tones = np.sin(np.arange(4 * model.mfcc.window) ** 1.5).reshape(4, 1, -1)
            pipeline.advance(state, model.mfcc(tones))
            pipeline.finish(state)
    except (np.linalg.LinAlgError, FloatingPointError):
        raise InputError("the model is malformed: its numbers give no finite result") from None
    return pipeline


def _lag_in_frames(model: Model, lag_ms: Lag) -> float:
    """Whole frames, rounded down so that the delay is never more than was asked for."""
    least = model.readouts[0].lag
    if lag_ms is None:
        return max(least, int(DEFAULT_LAG_MS // model.hop_ms))
    if lag_ms in ("full", math.inf):
        return math.inf
    if not (isinstance(lag_ms, Real) and least * model.hop_ms <= lag_ms <= LONGEST_LAG_MS):
        raise InputError(
            f"this model's lag must be from {least * model.hop_ms:g} to {LONGEST_LAG_MS} ms, "
            f"or 'full', not {lag_ms!r}"
        )
    return int(lag_ms // model.hop_ms)


def _smoothers(model: Model, readout: Readout, method: str, lag: float) -> list[Smoother]:
    """MLPG's, the Kalman path's, or both in that order."""
    gains = []
    if readout.neighbours and method != "kalman":
        gains.append(Gains(trajectory_system(readout.neighbours.variances, model.rest)))
    if readout.system and method != "knn":
        gains.append(Gains(readout.system))
    frames = max(each.horizon for each in gains) if lag == math.inf else int(lag)
    return [Smoother(each, frames, len(model.channels)) for each in gains]
