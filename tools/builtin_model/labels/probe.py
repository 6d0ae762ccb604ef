"""What the teacher has learned, and how its outputs are read."""

from dataclasses import dataclass

import numpy as np
from scipy import signal

from stream_inv.arrays import Array

TRAITS = 32  # the directions in the teacher's features that best tell phones apart
_LOW_PASS = signal.butter(3, 10, fs=100, output="sos")


@dataclass(frozen=True)
class Probe:
    """From the features, with a 1 appended, to the channels and then the traits."""

    weights: Array
    centres: Array  # (phones, TRAITS); round each, the traits have unit covariance
    log_priors: Array

    def phone_scores(self, traits: Array) -> Array:
        return traits @ self.centres.T - 0.5 * np.sum(self.centres**2, axis=1) + self.log_priors


def at_frame_rate(outputs: Array, frames: int) -> tuple[Array, Array]:
    """The channels, smoothed, and the traits."""
    halfway = (outputs + np.vstack([outputs[1:], outputs[-1:]])) / 2
    rows = np.stack([outputs, halfway], axis=1).reshape(-1, outputs.shape[1])[:frames]
    return signal.sosfiltfilt(_LOW_PASS, rows[:, :-TRAITS], axis=0), rows[:, -TRAITS:]
