"""The default recipe: both estimators on top of the built-in model's frozen encoder.

The adapter's networks are trained without one inner fold each. The estimators are fitted on their
outputs for the folds that they never saw, so they learn the errors that new speech will have.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from stream_inv.arrays import Affine, Array
from stream_inv.arrays.dense import Dense
from stream_inv.corpus.utterance import Corpus
from stream_inv.engine.pipeline import DEFAULT_LAG_MS
from stream_inv.frontend.adapter import Adapter, Trends
from stream_inv.frontend.features import Features
from stream_inv.frontend.level import NO_PEAK, relative_level
from stream_inv.model.parameters import Model, Readout
from stream_inv.model.storage import load_model
from stream_inv.progress import progress
from stream_inv.training.alignment import Aligned, align, at_lag, join, rest_and_deviation
from stream_inv.training.ensemble import Ensemble, fit_ensemble
from stream_inv.training.recipe import Recipe
from stream_inv.training.tuning import Tuner
from stream_inv.training.voice import with_voice

_TREND_RATES, _TREND_COEFFICIENTS = (0.5, 0.2, 0.05, 0.01), 20
# The inputs' sizes against the noise that is added in training. The encoder's many features would
# otherwise drown the cepstra, and the slow averages would let a network tell recordings apart.
_LAYER_WEIGHTS, _FINE_WEIGHT, _AVERAGE_WEIGHT = (0.5, 0.7, 0.5), 0.7, 0.5
# Neighbours cost time, and look better on one network's output than they prove on the mean of four.
_HANDICAP = {"knn": 1.03, "fusion": 1.03}
_NOMINAL_OUTPUTS = ("moving", "log_spread")  # these describe the nominal tract, not the speaker's
# In frames. They bound the memory: past them, frames are taken at even steps through the corpus.
_MOST_STORED, _MOST_TUNED, _MOST_LEARNED, _LONGEST_PIECE = 50_000, 200_000, 280_000, 12_000


def train_on_encoder(corpus: Corpus, recipe: Recipe) -> Model:
    base = load_model()
    frames = sum(len(utterance.frames(base.mfcc.hop)) for utterance in corpus.utterances)

    def pieces() -> Iterator[Aligned]:
        return _in_pieces(align(corpus.utterances, base.mfcc))

    step = -(-frames // _MOST_TUNED)
    sample = [piece for index, piece in enumerate(pieces()) if index % step == 0]
    rest, deviation = rest_and_deviation(sample)
    mean = np.nanmean(np.concatenate([piece.position for piece in sample]), axis=0)
    to_scores, lags = Affine(np.diag(1 / deviation), -mean / deviation), _lags(base)
    trends = _trends(sample)
    inputs = replace(base.features, adapter=Adapter(trends, ()))
    ensemble = _learn(inputs, pieces() if step > 1 else sample, frames, to_scores, lags)

    unseen = [replace(p, features=ensemble.unseen(inputs(p.features), p.fold)) for p in sample]
    squares = [np.nansum((p.features - _targets(p, to_scores, lags)) ** 2, axis=0) for p in unseen]
    # Past some lag the networks have forgotten more than they have learned: smoothers do better.
    best = int(np.sum(squares, axis=0).reshape(len(lags), -1).sum(axis=1).argmin())
    default = lags.index(round(DEFAULT_LAG_MS / base.hop_ms))
    kept = range(max(default, best) + 1)
    outputs = {name: size for name, size in base.outputs.items() if name not in _NOMINAL_OUTPUTS}
    fitted = [
        _readout(base, index, index == kept[-1], unseen, to_scores, outputs)
        for index in progress(kept, "estimators")
    ]
    readouts, methods = zip(*fitted, strict=True)
    model = replace(
        base,
        recipe=recipe.name,
        channels=corpus.channels,
        rest=rest,
        deviation=deviation,
        readouts=readouts,
        outputs=outputs,
        method=methods[default],
        nominal=False,
        adapter=Adapter(trends, tuple(ensemble.networks)),
    )
    return with_voice(model, sample).quantised()


def smoother_lags(last: bool) -> list[int | None]:
    """A readout's smoothers mostly add no lag, but the last one's take all that is left."""
    return [0, None] if last else [0]


def _lags(model: Model) -> list[int]:
    return [readout.lag for readout in model.readouts]


def _in_pieces(recordings: Iterable[Aligned]) -> Iterator[Aligned]:
    for whole in recordings:
        for rows in np.array_split(
            np.arange(len(whole.fold)), 1 + len(whole.fold) // _LONGEST_PIECE
        ):
            yield Aligned(whole.features[rows], whole.position[rows], whole.fold[rows])


def _trends(sample: Sequence[Aligned]) -> Trends:
    centre = np.concatenate([piece.features for piece in sample]).mean(axis=0, dtype=float)
    levels = [relative_level(piece.features[:, 0], NO_PEAK, len(centre))[0] for piece in sample]
    centre[0] = np.concatenate(levels).mean()
    return Trends(centre, np.array(_TREND_RATES), min(_TREND_COEFFICIENTS, len(centre)))


def _targets(piece: Aligned, to_scores: Affine, lags: Sequence[int]) -> Array:
    scores = to_scores(piece.position).astype(np.float32)
    return np.hstack([at_lag(scores, -lag) for lag in lags])


def _learn(
    features: Features,
    pieces: Iterable[Aligned],
    frames: int,
    to_scores: Affine,
    lags: Sequence[int],
) -> Ensemble:
    """Networks from the adapter's inputs to standardised positions at every lag."""
    assert features.encoder
    stride, seen = -(-frames // _MOST_LEARNED), 0
    count = -(-frames // stride)
    inputs, fold = np.empty((count, features.outputs), np.float16), np.empty(count, np.int8)
    targets = np.empty((count, len(lags) * to_scores.outputs), np.float32)
    for piece in progress(pieces, "encoding"):
        taken = slice(-seen % stride, None, stride)
        rows = slice(-(-seen // stride), -(-(seen + len(piece.fold)) // stride))
        inputs[rows], fold[rows] = features(piece.features)[taken], piece.fold[taken]
        targets[rows] = _targets(piece, to_scores, lags)[taken]
        seen += len(piece.fold)

    some = inputs[:: -(-count // 20_000)].astype(np.float32)
    mean, spread = some.mean(axis=0), some.std(axis=0) + 1e-3
    *layers, trends = np.split(spread, np.cumsum(features.encoder.layer_sizes))
    trends[_TREND_COEFFICIENTS : features.coefficients] /= _FINE_WEIGHT
    trends[features.coefficients :] /= _AVERAGE_WEIGHT
    for units, weight in zip(layers, _LAYER_WEIGHTS, strict=True):
        units[:] = (units + 0.3 * units.mean()) / weight  # a rarely active unit stays small
    del some
    for block in np.array_split(inputs, 1 + count // 10_000):
        block[:] = (block - mean) / spread
    standardise = Affine(np.diag(1 / spread), -mean / spread)
    return fit_ensemble(inputs, targets, fold, stride).after(standardise)


def _readout(
    base: Model,
    index: int,
    last: bool,
    unseen: Sequence[Aligned],
    to_scores: Affine,
    outputs: Iterable[str],
) -> tuple[Readout, str]:
    """The estimators on the networks' `index`th set of positions, and the best method there."""
    built_in, channels = base.readouts[index], to_scores.outputs
    own = slice(index * channels, (index + 1) * channels)
    whole = join([replace(p, features=at_lag(p.features[:, own], built_in.lag)) for p in unseen])
    tuner = Tuner(whole, smoother_lags(last), most_held_out=8_000)
    system, filtered = tuner.direct_system(to_scores)
    # Consecutive frames are near copies, and would make a frame's neighbours all one event.
    stored = min(_MOST_STORED, max(len(whole.fold) // 4, 200))
    neighbours, regressed = tuner.neighbours(60, "weighted", most_stored=stored)
    paths = {"kalman": filtered, "knn": regressed, "fusion": (filtered + regressed) / 2}
    best = min(paths, key=lambda name: tuner.error(paths[name]) * _HANDICAP.get(name, 1))

    encoded = built_in.head.inputs
    select = np.eye(encoded + unseen[0].features.shape[1])
    top = Affine(select[:, :encoded], np.zeros(encoded))
    observation = Affine(select[:, encoded:][:, own], np.zeros(channels))
    named = (top.then(base.output_map(built_in, name)) for name in outputs)
    head = Dense.of(reduce(Affine.beside, named, observation))
    factor = tuner.typicality(whole.features - to_scores(whole.position))
    errors = {name: factor * tuner.std(path) for name, path in paths.items()}
    return Readout(built_in.lag, head, system, neighbours, errors), best
