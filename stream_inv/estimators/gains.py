"""Kalman and Rauch-Tung-Striebel gains. They do not depend on the data, so are found once."""

from dataclasses import dataclass

import numpy as np

from stream_inv.arrays.basics import DoubleRows, Doubles, Matrices
from stream_inv.compiler import Struct
from stream_inv.estimators.linear_system import LinearSystem

_TOLERANCE = 1e-9
_LONGEST = 3000  # frames; a system that remembers for longer is cut off here


@dataclass(eq=False)
class Gains(Struct):
    """A system and its gains, acting on columns. Frames after `settled` use that frame's."""

    initial_mean: Doubles
    transition: DoubleRows  # F
    drift: Doubles  # u
    emission: DoubleRows  # H
    offset: Doubles  # d
    forward: Matrices  # K[k] = P[k|k-1] Hᵀ (H P[k|k-1] Hᵀ + R)⁻¹
    backward: Matrices  # J[k] = P[k|k] Fᵀ P[k+1|k]⁻¹
    covariances: Matrices  # P[k|k]
    learned: Matrices  # P[k|k-1] − P[k|k]
    settled: int
    horizon: int  # how many frames ahead an observation can still move an estimate

    def __init__(self, system: LinearSystem) -> None:
        self.initial_mean = system.initial_mean
        self.transition, self.drift = system.transition.weights.T, system.transition.bias
        self.emission, self.offset = system.emission.weights.T, system.emission.bias
        transition, emission = self.transition.astype(float), self.emission.astype(float)
        predicted, noise = system.initial_covariance.astype(float), system.observation_noise

        steps = []
        for frame in range(_LONGEST):
            cross = emission @ predicted
            gain = np.linalg.solve(cross @ emission.T + noise, cross).T
            rest = np.eye(len(transition)) - gain @ emission
            covariance = rest @ predicted @ rest.T + gain @ noise @ gain.T  # Joseph's form
            following = transition @ covariance @ transition.T + system.process_noise
            back = np.linalg.solve(following, transition @ covariance).T
            steps.append((gain, back, covariance, predicted - covariance))
            scale = np.sqrt(np.diag(covariance))
            if (
                frame
                and (np.abs(following - predicted) / np.outer(scale, scale)).max() < _TOLERANCE
            ):
                break
            predicted = following
        columns = map(np.array, zip(*steps, strict=True))
        self.forward, self.backward, self.covariances, self.learned = columns
        self.settled = len(steps) - 1

        back = back * scale / scale[:, None]
        influence, self.horizon = back, 1
        while np.abs(influence).max() > _TOLERANCE and self.horizon < _LONGEST:
            influence, self.horizon = influence @ back, self.horizon + 1
