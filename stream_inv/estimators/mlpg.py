"""Maximum-likelihood parameter generation, posed as a linear dynamic system.

This is the trajectory smoothing of Al Moubayed and Ananthakrishnan's section 5 (see `neighbours`).
MLPG finds the path c that minimises Σ (W c − μ)ᵀ D⁻¹ (W c − μ), where W takes each frame's
position, velocity and acceleration. That is the smoothed mean of a system whose state is
(c[k], c[k-1], c[k+1]) and whose next position has a flat prior. So the Kalman smoother at lag L is
windowed MLPG, solved exactly over frames 0 to k + L, and at full lag is whole-utterance MLPG.
"""

import numpy as np

from stream_inv.arrays import Affine, Array
from stream_inv.estimators.linear_system import LinearSystem

# Position, velocity and acceleration from the previous, present and next positions.
WINDOWS = np.array([[0, 1, 0], [-0.5, 0, 0.5], [1, -2, 1]])
_FLAT = 1e5  # the prior's variance over the position estimate's


def with_dynamics(position: Array) -> Array:
    """(frames, channels) to (frames, 3 × channels): what the neighbours store."""
    padded = np.pad(position, ((1, 1), (0, 0)), mode="edge")
    return np.hstack([a * padded[:-2] + b * padded[1:-1] + c * padded[2:] for a, b, c in WINDOWS])


def trajectory_system(variances: Array, centre: Array) -> LinearSystem:
    """The system for estimates with fixed (3 × channels) `variances`, around a mean position."""
    channels = len(centre)
    each, flat = np.eye(channels), np.diag(_FLAT * variances[:channels])
    shift = np.array([[0, 1, 0], [0, 0, 0], [1, 0, 1]])
    return LinearSystem(
        np.tile(centre, 3),
        np.kron(np.eye(3), flat),
        Affine(np.kron(shift, each), np.zeros(3 * channels)),
        np.kron(np.diag([0, 0, 1]), flat),
        Affine(np.kron(WINDOWS[:, [1, 0, 2]].T, each), np.zeros(3 * channels)),
        np.diag(variances).astype(np.float64),
    )
