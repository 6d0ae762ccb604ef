"""Kalman and Rauch-Tung-Striebel gains. They do not depend on the data, so are found once.

States are rows with a constant 1 appended, which makes every step a plain product:

    filtered[k] = filtered[k-1] @ carry + observed[k] @ gain
    smoothed[k] = filtered[k] @ keep + smoothed[k+1] @ back
"""

from typing import NamedTuple

import numpy as np

from stream_inv.arrays import Array
from stream_inv.estimators.linear_system import LinearSystem

_TOLERANCE = 1e-9
_LONGEST = 3000  # frames; a system that remembers for longer is cut off here


class Step(NamedTuple):
    carry: Array
    gain: Array
    keep: Array
    back: Array
    covariance: Array  # of the filtered state
    learned: Array  # what this frame's observation took off the covariance


class Gains:
    """`gains[k]` is frame k's step; from frame `settled` onwards they are all the same."""

    def __init__(self, system: LinearSystem) -> None:
        forward, emission = system.transition.weights, system.emission.weights
        states = len(forward)
        identity, constant = np.eye(states + 1), np.eye(states + 1)[:, -1:]
        advance = np.hstack([np.vstack([forward, system.transition.bias]), constant])
        observe = np.vstack([emission, system.emission.bias])
        predict = constant * np.append(system.initial_mean, 1)  # frame -1 is only the constant
        predicted, noise = system.initial_covariance, system.observation_noise

        self._steps: list[Step] = []
        while len(self._steps) < _LONGEST:
            cross = emission.T @ predicted
            gain = np.linalg.solve(cross @ emission + noise, cross)
            rest = np.eye(states) - emission @ gain
            covariance = rest.T @ predicted @ rest + gain.T @ noise @ gain  # Joseph's form
            following = forward.T @ covariance @ forward + system.process_noise
            back = _padded(np.linalg.solve(following, forward.T @ covariance))
            gain = np.hstack([gain, np.zeros((len(gain), 1))])
            carry, keep = predict @ (identity - observe @ gain), identity - advance @ back
            learned = _padded(predicted - covariance)
            self._steps.append(Step(carry, gain, keep, back, _padded(covariance), learned))
            scale = np.sqrt(np.diag(covariance))
            change = np.abs(following - predicted) / np.outer(scale, scale)
            if len(self._steps) > 1 and change.max() < _TOLERANCE:
                break
            predict, predicted = advance, following
        self.settled = len(self._steps) - 1

        # The horizon is how far ahead an observation can still move an estimate.
        back = self._steps[-1].back[:-1, :-1] * scale[:, None] / scale
        influence, self.horizon = back, 1
        while np.abs(influence).max() > _TOLERANCE and self.horizon < _LONGEST:
            influence, self.horizon = influence @ back, self.horizon + 1

    def __getitem__(self, frame: int) -> Step:
        return self._steps[frame if frame < self.settled else -1]


def _padded(square: Array) -> Array:
    result = np.zeros((len(square) + 1,) * 2)
    result[:-1, :-1] = square
    return result
