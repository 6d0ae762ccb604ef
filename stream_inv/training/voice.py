"""Teaches a model the sound of its training speech, so that `std` can widen on any other."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stream_inv.arrays import Affine, Array, known_rows
from stream_inv.arrays.dense import Dense
from stream_inv.frontend.voice import RATE, Voice
from stream_inv.model.parameters import Model
from stream_inv.training.alignment import Aligned

_COEFFICIENTS, _MOST_FRAMES = 20, 40_000
_FAMILIAR = 0.8  # the share of held-out speech that is to have no novelty


def with_voice(model: Model, recordings: Sequence[Aligned]) -> Model:
    """The `recordings` have the model's cepstra as their features."""
    step = -(-sum(len(each.fold) for each in recordings) // _MOST_FRAMES)
    speech, parts, folds = model.output_map(model.readouts[-1], "speech"), [], []
    for each in recordings[::step]:
        spoken = (speech(model.features(each.features))[:, 0] > 0) & known_rows(each.position)
        parts.append(each.features[spoken, :_COEFFICIENTS].astype(float))
        folds.append(each.fold[spoken])
    fold = np.concatenate(folds)
    if len(np.unique(fold)) < 2:  # no speech to speak of
        return model
    centre = np.concatenate(parts).mean(axis=0)
    first = 1 if model.encoder else 0  # the encoder is deaf to the level
    means = np.concatenate([_running_mean(part - centre)[:, first:] for part in parts if len(part)])
    distances = [
        np.sum((means[fold == each] @ _whitening(means[fold != each]).T) ** 2, axis=1)
        for each in np.unique(fold)
    ]
    whitening = _whitening(means) / np.sqrt(
        np.quantile(np.concatenate(distances), _FAMILIAR) + 1e-9
    )
    voice = Voice(centre.astype(np.float32), np.pad(whitening, ((0, 0), (first, 0))).astype("f4"))

    blank = Affine(np.zeros((model.features.outputs, 1)), np.zeros(1))  # the engine fills it in
    readouts = tuple(
        replace(r, head=Dense.of(r.head.affine().beside(blank))) for r in model.readouts
    )
    return replace(model, readouts=readouts, outputs=model.outputs | {"novelty": 1}, voice=voice)


def _running_mean(rows: Array) -> Array:
    """As `follow_voice` weighs it."""
    from scipy.signal import lfilter

    sums = lfilter([RATE], [1, RATE - 1], np.column_stack([np.ones(len(rows)), rows]), axis=0)
    return sums[:, 1:] / np.sqrt(sums[:, :1])


def _whitening(rows: Array) -> Array:
    moments = rows.T @ rows / len(rows)
    return np.linalg.inv(np.linalg.cholesky(moments + np.diag(0.03 * np.diag(moments) + 1e-6)))
