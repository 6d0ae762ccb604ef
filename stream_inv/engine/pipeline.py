"""A model set to one method and lag, and what each stream through it must remember."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np

from stream_inv.arrays.basics import BLOCK, Doubles, FloatRows, Floats, Integers
from stream_inv.arrays.dense import Dense
from stream_inv.compiler import Struct
from stream_inv.compiler.structs import slots
from stream_inv.engine.schedule import Schedule
from stream_inv.errors import InputError
from stream_inv.estimators.gains import Gains
from stream_inv.estimators.mlpg import trajectory_system
from stream_inv.estimators.neighbours import Neighbours
from stream_inv.estimators.search import Search
from stream_inv.estimators.smoother import Smoother, SmootherState
from stream_inv.frontend.features import Features, FeatureState
from stream_inv.frontend.framer import Framer, Framing
from stream_inv.frontend.mfcc import Mfcc
from stream_inv.frontend.voice import Voice, VoiceState
from stream_inv.model.parameters import Model

DEFAULT_LAG_MS = 10
LONGEST_LAG_MS = 60_000
Lag = float | str | None  # milliseconds, "full", or the default


@dataclass(eq=False)
class Pipeline(Struct):
    """It holds no stream's state, so streams can share it."""

    mfcc: Mfcc
    features: Features
    head: Dense
    observed: int  # the head's columns that the estimators take; the model's outputs follow
    neighbours: Neighbours | None  # if they are used, they feed the first smoother
    search: Search | None
    smoothers: tuple[Smoother, ...]  # MLPG's, the Kalman path's, or both, which are averaged
    lead: int  # windows cut before the stream begins, when the features predict
    wait: int  # windows that pass before the features describe the first frame
    lag: int  # the further frames that the smoothers wait for
    rest: Doubles
    error: Doubles  # the std; empty if the smoother gives its own
    speech: int  # where these four outputs begin, or -1
    moving: int
    log_spread: int
    novelty: int
    voice: Voice | None
    deviation: Doubles
    contact: bool  # whether the lips and the palate stop what touches them

    def __init__(self, model: Model, method: str, lag: float, exact_search: bool) -> None:
        """The features take as many of the `lag` frames as they can use, and smoothers the rest."""
        readout = [readout for readout in model.readouts if readout.lag <= lag][-1]
        if method not in readout.methods:
            offered = " or ".join(readout.methods)
            raise InputError(f"this {model.recipe} model has the method {offered}, not {method}")
        self.mfcc, self.features = model.mfcc, model.features
        self.head, self.observed = readout.head, readout.observed
        self.neighbours = readout.neighbours if method != "kalman" else None
        self.search = self.neighbours.search(exact_search) if self.neighbours else None
        gains = []
        if self.neighbours:
            gains.append(Gains(trajectory_system(self.neighbours.variances, model.rest)))
        if readout.system and method != "knn":
            gains.append(Gains(readout.system))
        self.lead, self.wait = max(-readout.lag, 0), max(readout.lag, 0)
        self.lag = max(g.horizon for g in gains) if lag == math.inf else int(lag) - readout.lag
        self.smoothers = tuple(
            Smoother(each, self.lag, len(model.channels), not readout.errors and each is gains[0])
            for each in gains
        )
        self.rest, self.error = model.rest, readout.errors.get(method, np.zeros(0))
        known = map(model.output_start, ("speech", "moving", "log_spread", "novelty"))
        self.speech, self.moving, self.log_spread, self.novelty = known
        self.voice, self.deviation = model.voice, model.deviation
        self.contact = model.nominal

    # Room for one block of frames on its way through.
    @cached_property
    def cepstra(self) -> FloatRows:
        return np.zeros((BLOCK, self.mfcc.coefficients), np.float32)

    @cached_property
    def owners(self) -> list[Stream]:
        return slots(BLOCK)

    @cached_property
    def observation(self) -> Doubles:
        return np.zeros(max(self.observed, 3 * len(self.rest)))

    @cached_property
    def distances(self) -> Floats:
        return np.zeros(self.neighbours.k if self.neighbours else 0, np.float32)

    @cached_property
    def found(self) -> Integers:
        return np.zeros(len(self.distances), np.int64)


@dataclass(eq=False)
class Stream(Struct):
    """All that is remembered of one stream, stage by stage."""

    schedule: Schedule
    framer: Framer
    cepstra: Floats  # the newest
    features: FeatureState
    voice: VoiceState | None
    to_skip: int  # rows of features that describe instants before the stream began
    smoothers: tuple[SmootherState, ...]
    outputs: FloatRows  # a ring like the smoothers', of outputs that wait for their positions
    given: int  # frames

    def __init__(self, pipeline: Pipeline, framing: Framing) -> None:
        self.framer, self.features = Framer(framing), FeatureState(pipeline.features)
        self.voice = VoiceState(pipeline.voice) if pipeline.voice else None
        self.cepstra = np.zeros(pipeline.mfcc.coefficients, np.float32)
        self.smoothers = tuple(SmootherState(each, BLOCK) for each in pipeline.smoothers)
        outputs = pipeline.head.outputs - pipeline.observed
        self.outputs = np.zeros((pipeline.lag + BLOCK, outputs), np.float32)
        self.schedule = Schedule(framing, pipeline.wait, pipeline.lag)
        self.to_skip, self.given = pipeline.wait, 0


@dataclass(eq=False)
class Batch(Struct):
    """Different streams of one pipeline, which advance in one step."""

    pipeline: Pipeline
    streams: list[Stream]


def lag_in_frames(model: Model, lag_ms: Lag) -> float:
    """Whole frames, rounded down so that the delay is never more than was asked for."""
    least = model.readouts[0].lag
    if lag_ms is None:
        return max(least, int(DEFAULT_LAG_MS // model.hop_ms))
    if isinstance(lag_ms, str | Real) and lag_ms in ("full", math.inf):
        return math.inf
    if not (isinstance(lag_ms, Real) and least * model.hop_ms <= lag_ms <= LONGEST_LAG_MS):
        raise InputError(
            f"this model's lag must be a number from {least * model.hop_ms:g} to "
            f"{LONGEST_LAG_MS} ms, or 'full', not {lag_ms!r}"
        )
    return int(lag_ms // model.hop_ms)
