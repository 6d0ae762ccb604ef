"""The global linear dynamic system of Özbek and Demirekler, learned by ML or MAP.

    x[k+1] = F x[k] + u + w,  w ~ N(0, Q)    (their equation 1)
    z[k] = H x[k] + d + v,  v ~ N(0, R)      (equation 2)

"ML vs. MAP parameter estimation of linear dynamic systems for acoustic-to-articulatory inversion:
a comparative study", EUSIPCO 2010.
"""

from dataclasses import dataclass

import numpy as np

from stream_inv.arrays import Affine, Array, known_rows, require


@dataclass(frozen=True, eq=False)
class LinearSystem:
    initial_mean: Array
    initial_covariance: Array
    transition: Affine  # rows in, rows out: the weights are Fᵀ and the bias is u
    process_noise: Array  # Q
    emission: Affine  # Hᵀ and d
    observation_noise: Array  # R

    def __post_init__(self) -> None:
        states, observed = self.emission.weights.shape
        squares = (self.initial_covariance, self.transition.weights, self.process_noise)
        require(all(matrix.shape == (states, states) for matrix in squares), "state size")
        require(self.initial_mean.shape == (states,), "initial state")
        require(self.observation_noise.shape == (observed, observed), "observation size")
        require(0 < states <= 96 and 0 < observed <= 256, "system size")


def fit_linear_system(position: Array, observed: Array, alpha: float | None = None) -> LinearSystem:
    """Table 1's ML estimate (equation 5), or Table 2's MAP estimate (16) for a given `alpha`.

    `position` is (frames, channels) in mm and `observed` is (frames, dims). A NaN position leaves
    its frame out and ends an utterance. Section 4.2 gives the prior.
    """
    position, observed = np.asarray(position, float), np.asarray(observed, float)
    known = known_rows(position)
    mean = position[known].mean(axis=0)
    track = position - mean  # the prior pulls towards zero, which must be the average position
    previous, following = track[:-1][known[:-1] & known[1:]], track[1:][known[:-1] & known[1:]]
    count, states = previous.shape

    coefficients, scatter, gram = _least_squares(previous, following, alpha or 0.0)
    if alpha is None:
        process_noise = scatter / count
    else:  # Ω⁻¹ = α·gram, ν = count, Ψ = I / ν
        prior = alpha * coefficients.T @ gram @ coefficients + np.eye(states) / count
        process_noise = (scatter + prior) / (2 * count + 2 * states + 2)

    emission, residual, _ = _least_squares(track[known], observed[known], 0.0)

    starts = track[known & ~np.append(False, known[:-1])]
    # With no more utterances than channels the starts' covariance would be singular.
    spread = np.cov(starts if len(starts) > 2 * states else track[known], rowvar=False, ddof=0)
    centre = Affine(np.eye(states), -mean)
    return LinearSystem(
        starts.mean(axis=0) + mean,
        _definite(np.atleast_2d(spread), following),
        centre.then(Affine(coefficients[1:], coefficients[0] + mean)),
        _definite(process_noise, following),
        centre.then(Affine(emission[1:], emission[0])),
        _definite(residual / known.sum(), observed[known]),
    )


def _least_squares(inputs: Array, outputs: Array, alpha: float) -> tuple[Array, Array, Array]:
    """Coefficients for [1, inputs] shrunk by 1 + alpha, the residuals' scatter, the Gram matrix."""
    inputs = np.column_stack([np.ones(len(inputs)), inputs])
    gram = inputs.T @ inputs
    coefficients = np.linalg.lstsq((1 + alpha) * gram, inputs.T @ outputs)[0]
    residuals = outputs - inputs @ coefficients
    return coefficients, residuals.T @ residuals, gram


def _definite(covariance: Array, rows: Array) -> Array:
    """A floor far below the data's variance keeps the system solvable if channels move as one."""
    return covariance + np.diag(1e-7 * rows.var(axis=0) + 1e-12)
