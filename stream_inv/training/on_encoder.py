"""The default recipe: both estimators on top of the built-in model's frozen encoder.

The adapter's members are trained without one inner fold each. The estimators are fitted on their
outputs for the folds that they never saw, so they learn the errors that new speech will have.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from stream_inv.arrays import Affine, Array
from stream_inv.corpus.utterance import Corpus
from stream_inv.engine.pipeline import DEFAULT_LAG_MS
from stream_inv.frontend.adapter import Adapter, Trends
from stream_inv.frontend.encoder import Encoder
from stream_inv.model.parameters import PHONE_LOGITS, Model, Readout
from stream_inv.model.storage import load_model
from stream_inv.progress import progress
from stream_inv.training.alignment import Aligned, align, join, rest_and_deviation
from stream_inv.training.encoding import at_lag, encode
from stream_inv.training.ensemble import fit_ensemble
from stream_inv.training.recipe import Recipe
from stream_inv.training.tuning import Tuner

_TREND_RATES, _TREND_COEFFICIENTS = (0.5, 0.2, 0.05, 0.01), 20
_LAYER_WEIGHTS = (0.3, 0.5, 0.3)  # the encoder's many features would otherwise drown the cepstra
# Neighbours cost time, and look better on one network's output than they prove on the mean of four.
_HANDICAP = {"knn": 1.03, "fusion": 1.03}
_MOST_STORED, _MOST_TUNED = 50_000, 200_000  # frames; the networks learn from all there are


def train_on_encoder(corpus: Corpus, groups: Sequence[str], recipe: Recipe) -> Model:
    base = load_model()
    assert base.encoder
    recordings, lags = align(corpus.utterances, groups, base.mfcc), [r.lag for r in base.readouts]
    rest, deviation = rest_and_deviation(recordings)
    mean = np.nanmean(np.concatenate([aligned.position for aligned in recordings]), axis=0)
    to_scores = Affine(np.diag(1 / deviation), -mean / deviation)
    scores = [to_scores(aligned.position).astype(np.float32) for aligned in recordings]
    targets = np.concatenate([np.hstack([at_lag(own, -lag) for lag in lags]) for own in scores])
    trends, inputs, standardise = _inputs(base.encoder, recordings)
    members, unseen = fit_ensemble(
        inputs, targets, np.concatenate([aligned.fold for aligned in recordings])
    )
    del inputs

    # Past some lag the networks have forgotten more than they have learned: smoothers do better.
    errors = np.nanmean((unseen - targets) ** 2, axis=0).reshape(len(lags), -1).mean(axis=1)
    default = lags.index(round(DEFAULT_LAG_MS / base.hop_ms))
    kept = base.readouts[: max(default, int(errors.argmin())) + 1]
    outputs = np.split(unseen, np.cumsum([len(aligned.position) for aligned in recordings])[:-1])
    some = slice(None, None, -(-len(unseen) // _MOST_TUNED))
    fitted = [
        _readout(built_in, index, built_in is kept[-1], recordings[some], outputs[some], to_scores)
        for index, built_in in enumerate(progress(kept, "estimators"))
    ]
    readouts, methods = zip(*fitted, strict=True)
    adapter = Adapter(trends, tuple(member.after(standardise) for member in members))
    return replace(
        base,
        recipe=recipe.name,
        channels=corpus.channels,
        rest=rest,
        deviation=deviation,
        method=methods[default],
        readouts=readouts,
        adapter=adapter,
    )


def _readout(
    built_in: Readout,
    index: int,
    last: bool,
    recordings: Sequence[Aligned],
    outputs: Sequence[Array],
    to_scores: Affine,
) -> tuple[Readout, str]:
    """The estimators on the networks' `index`th set of outputs, and the best method there."""
    channels, encoded = to_scores.outputs, built_in.cues.inputs
    own = slice(index * channels, (index + 1) * channels)
    pairs = zip(recordings, outputs, strict=True)
    whole = join(
        [replace(aligned, features=at_lag(rows[:, own], built_in.lag)) for aligned, rows in pairs]
    )
    tuner = Tuner(whole, smoother_lags(last), most_held_out=8_000)
    system, filtered = tuner.direct_system(to_scores)
    # Consecutive frames are near copies, and would make a frame's neighbours all one event.
    stored = min(_MOST_STORED, max(len(whole.fold) // 4, 200))
    neighbours, regressed = tuner.neighbours(60, "weighted", most_stored=stored)
    paths = {"kalman": filtered, "knn": regressed, "fusion": (filtered + regressed) / 2}
    best = min(paths, key=lambda name: tuner.error(paths[name]) * _HANDICAP.get(name, 1))

    select = np.eye(encoded + outputs[0].shape[1], dtype=np.float32)
    heard = slice(PHONE_LOGITS.stop)
    observation = Affine(select[:, encoded:][:, own], np.zeros(channels, np.float32))
    cues = Affine(select[:, :encoded] @ built_in.cues.weights[:, heard], built_in.cues.bias[heard])
    errors = {name: tuner.std(path) for name, path in paths.items()}
    return Readout(built_in.lag, observation, cues, system, neighbours, errors), best


def smoother_lags(last: bool) -> list[int | None]:
    """A readout's smoothers mostly add no lag, but the last one's take all that is left."""
    return [0, None] if last else [0]


def _inputs(encoder: Encoder, recordings: Sequence[Aligned]) -> tuple[Trends, Array, Affine]:
    """The networks' standardised inputs for every frame, and the two stages that make them."""
    cepstra = [aligned.features for aligned in recordings]
    rates, sample = np.array(_TREND_RATES), cepstra[:: -(-len(cepstra) // 100)]
    uncentred = Trends(np.zeros(cepstra[0].shape[1]), rates, _TREND_COEFFICIENTS)
    centre = np.vstack([rows for _, rows in encode(uncentred, sample)]).mean(axis=0, dtype=float)
    trends = Trends(centre[: cepstra[0].shape[1]], rates, _TREND_COEFFICIENTS)

    starts = np.cumsum([0, *map(len, cepstra)])
    inputs = np.empty((starts[-1], sum(encoder.layer_sizes) + trends.outputs), np.float16)
    both = zip(encode(partial(encoder, deep=True), cepstra), encode(trends, cepstra), strict=True)
    for (index, encoded), (_, trending) in progress(both, "encoding", total=len(cepstra)):
        inputs[starts[index] : starts[index + 1]] = np.hstack([encoded, trending])

    some = inputs[:: -(-len(inputs) // 30_000)].astype(np.float32)
    mean, spread = some.mean(axis=0), some.std(axis=0) + 1e-3
    layers = np.split(spread, np.cumsum(encoder.layer_sizes))
    for units, weight in zip(layers, _LAYER_WEIGHTS, strict=False):
        units[:] = (units + 0.3 * units.mean()) / weight  # a rarely active unit stays small
    scale = 1 / spread
    for block in np.array_split(inputs, 1 + len(inputs) // 10_000):
        block[:] = (block - mean) * scale
    return trends, inputs, Affine(np.diag(scale), -mean * scale)
