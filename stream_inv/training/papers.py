"""The two papers' recipes, on plain MFCCs."""

from dataclasses import replace

import numpy as np

from stream_inv.arrays import Affine, Array, known_rows
from stream_inv.arrays.dense import Dense
from stream_inv.corpus.utterance import Corpus
from stream_inv.estimators.linear_system import fit_linear_system
from stream_inv.frontend.deltas import REACH
from stream_inv.frontend.features import Features
from stream_inv.frontend.mfcc import Mfcc
from stream_inv.model.parameters import Model, Readout
from stream_inv.training.alignment import INNER_FOLDS, align, join, rest_and_deviation
from stream_inv.training.recipe import Recipe
from stream_inv.training.tuning import Tuner, calibrated_std
from stream_inv.training.voice import with_voice

_ALPHAS = (0.1, 0.2, 0.3, 0.5)
_OUTPUTS = {"speech": 1}


def train_linear_system(corpus: Corpus, recipe: Recipe) -> Model:
    mfcc = Mfcc.design(window_ms=36, hop_ms=recipe.hop_ms or 18, coefficients=13)
    recordings = list(align(corpus.utterances, mfcc))
    whole, alpha = join(recordings), recipe.alpha
    if recipe.name == "glds-map" and alpha is None:
        alpha = Tuner(whole, [None]).best_alpha(_ALPHAS)
    system = fit_linear_system(whole.position, whole.features, alpha)
    head = _head(Affine(np.eye(13), np.zeros(13)), whole.features)
    # The smoother's own std takes each frame's error to be independent, and is far too small.
    tuners = (Tuner(whole, [0, None], 5_000, fold) for fold in range(INNER_FOLDS))
    errors = {"kalman": calibrated_std(np.concatenate([each.misses(alpha) for each in tuners]))}
    readouts, posture = (Readout(0, head, system, None, errors),), rest_and_deviation(recordings)
    model = Model(recipe.name, corpus.channels, *posture, mfcc, readouts, _OUTPUTS, "kalman")
    return with_voice(model, recordings)


def train_local_regression(corpus: Corpus, recipe: Recipe) -> Model:
    mfcc = Mfcc.design(window_ms=25, hop_ms=recipe.hop_ms or 10, coefficients=14)
    recordings = list(align(corpus.utterances, mfcc))
    deltas, ending = Features(mfcc.coefficients, deltas=True), ((0, REACH), (0, 0))
    whole = join(
        [
            replace(r, features=deltas(np.pad(r.features, ending, "edge"))[REACH:])
            for r in recordings
        ]
    )
    used = whole.features[known_rows(whole.position)]
    scale = 1 / (used.std(axis=0, dtype=float) + 1e-9)
    standardise = Affine(np.diag(scale), -used.mean(axis=0, dtype=float) * scale)
    tuner = Tuner(replace(whole, features=standardise(whole.features)), [None])
    neighbours, estimates = tuner.neighbours(
        recipe.neighbours or 20, recipe.regression or "weighted", learn_k=recipe.neighbours is None
    )
    head, errors = _head(standardise, whole.features), {"knn": tuner.std(estimates)}
    readouts = (Readout(REACH, head, None, neighbours, errors),)
    posture = rest_and_deviation(recordings)
    model = Model(
        recipe.name, corpus.channels, *posture, mfcc, readouts, _OUTPUTS, "knn", deltas=True
    )
    return with_voice(model, recordings)


def _head(observation: Affine, features: Array) -> Dense:
    """Speech is whatever lies a quarter of the way from the corpus's quiet to its loud frames."""
    quiet, loud = np.quantile(features[:, 0], [0.03, 0.97])
    slope, threshold = 20 / (loud - quiet + 1e-9), 0.75 * quiet + 0.25 * loud
    speech = Affine(slope * np.eye(features.shape[1], 1), np.array([-slope * threshold]))
    return Dense.of(observation.beside(speech))
