"""The Kalman filter and its smoother at any lag, exact from the first frame.

These give E[x[k] | z[0..k+lag]], the estimate of Özbek and Demirekler's sections 2 and 3.2:

    update[k] = K[k] (z[k] − H predicted[k] − d),    filtered[k] = predicted[k] + update[k]
    smoothed[k] − filtered[k] = J[k] (smoothed[k+1] − filtered[k+1] + update[k+1])

The second line is the backward pass of Rauch, Tung and Striebel (1965).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream_inv.arrays.basics import Array, DoubleRows, Doubles, Matrices, clear, copy, dot, require
from stream_inv.compiler import Struct, compiled, entry
from stream_inv.estimators.gains import Gains


@dataclass(frozen=True, eq=False)
class Smoother(Struct):
    """Estimates the first `outputs` states of frame k from the observations up to k + lag.

    A lag of 0 is the causal filter. At the gains' horizon it is the whole-utterance smoother, in
    bounded memory.
    """

    gains: Gains
    lag: int  # frames
    outputs: int
    with_std: bool = False  # it costs far more than the means, until the gains settle

    def __post_init__(self) -> None:
        require(self.lag >= 0 and self.outputs <= len(self.gains.drift), "smoother")

    def __call__(self, observed: Array) -> tuple[Array, Array]:
        """The means and stds, each (frames, outputs), for a whole recording's (frames, dims)."""
        require(observed.shape[1:] == self.gains.offset.shape, "observations")
        means, stds = np.zeros((2, len(observed), self.outputs))
        state = SmootherState(self, len(observed))
        _recording(self, state, np.ascontiguousarray(observed, np.float64), means, stds)
        return means, stds

    @cached_property
    def innovation(self) -> Doubles:
        return np.zeros(len(self.gains.offset))

    @cached_property
    def vectors(self) -> DoubleRows:
        return np.zeros((2, len(self.gains.drift)))

    @cached_property
    def matrices(self) -> Matrices:
        return np.zeros((2, *self.gains.transition.shape))


@dataclass(eq=False)
class SmootherState(Struct):
    """One stream's recent frames. Frame k is in row k of each ring, modulo its length."""

    predicted: Doubles  # the next frame's state
    filtered: DoubleRows
    updates: DoubleRows
    std: Doubles  # of the newest frame given out
    seen: int

    def __init__(self, smoother: Smoother, block: int) -> None:
        """No more than `block` frames may come in before those that are ready are given out."""
        self.predicted = np.array(smoother.gains.initial_mean, np.float64)
        self.filtered, self.updates = np.zeros((2, smoother.lag + block, len(self.predicted)))
        self.std, self.seen = np.zeros(smoother.outputs), 0


@compiled
def observe(smoother: Smoother, state: SmootherState, observed: Doubles) -> None:
    """One step of the filter."""
    gains, predicted, innovation = smoother.gains, state.predicted, smoother.innovation
    row, gain = state.seen % len(state.filtered), gains.forward[min(state.seen, gains.settled)]
    filtered, update = state.filtered[row], state.updates[row]
    _times(gains.emission, predicted, innovation)
    for index in range(len(innovation)):
        innovation[index] = observed[index] - innovation[index] - gains.offset[index]
    _times(gain, innovation, update)
    copy(predicted, filtered)
    _add(update, filtered)
    _times(gains.transition, filtered, predicted)
    _add(gains.drift, predicted)
    state.seen += 1


@compiled
def smooth(
    smoother: Smoother, state: SmootherState, first: int, means: DoubleRows, stds: DoubleRows
) -> None:
    """Adds the estimates of frames `first` onwards to `means`, and sets `stds` if it has them.

    A frame less than the lag from the newest is estimated as if the stream ended there.
    """
    gains, ring, newest = smoother.gains, len(state.filtered), state.seen - 1
    reach, last = min(smoother.lag, gains.horizon), first + len(means) - 1
    changing = smoother.with_std and (first <= gains.settled or last + reach > newest)
    correction, carried = smoother.vectors[0], smoother.vectors[1]
    gained, origin, at = smoother.matrices[0], newest + 1, 0  # gained is P[k|k] − P[k|origin]
    for frame in range(last, first - 1, -1):
        end = min(frame + reach, newest)
        # Past the horizon more look-ahead changes nothing, so one pass serves the earlier frames.
        if frame == last or (end < origin and reach < gains.horizon):
            origin = at = end
            clear(correction)
            for row in range(len(gained) if changing else 0):
                clear(gained[row])
        while at > frame:
            back = gains.backward[min(at - 1, gains.settled)]
            copy(correction, carried)
            _add(state.updates[at % ring], carried)
            _times(back, carried, correction)
            if changing:
                _carry_back(back, gains.learned[min(at, gains.settled)], smoother.matrices)
            at -= 1
        covariance = gains.covariances[min(frame, gains.settled)]
        for index in range(smoother.outputs):
            means[frame - first, index] += state.filtered[frame % ring, index] + correction[index]
            if changing:
                variance = covariance[index, index] - gained[index, index]
                stds[frame - first, index] = math.sqrt(variance)
            elif smoother.with_std:
                stds[frame - first, index] = state.std[index]
    if changing and len(stds):
        copy(stds[-1], state.std)


@compiled
def _carry_back(back: DoubleRows, learned: DoubleRows, matrices: Matrices) -> None:
    """gained ← J (gained + learned) Jᵀ, all symmetric."""
    gained, half = matrices[0], matrices[1]
    for row in range(len(back)):
        _add(learned[row], gained[row])
    for row in range(len(back)):
        _times(gained, back[row], half[row])
    for row in range(len(back)):
        _times(back, half[row], gained[row])


@compiled
def _times(matrix: DoubleRows, vector: Doubles, out: Doubles) -> None:
    for row in range(len(matrix)):
        out[row] = dot(matrix[row], vector)


@compiled
def _add(source: Doubles, target: Doubles) -> None:
    for index in range(len(source)):
        target[index] += source[index]


@entry
def _recording(
    smoother: Smoother,
    state: SmootherState,
    observed: DoubleRows,
    means: DoubleRows,
    stds: DoubleRows,
) -> None:
    for frame in range(len(observed)):
        observe(smoother, state, observed[frame])
    smooth(smoother, state, 0, means, stds)
