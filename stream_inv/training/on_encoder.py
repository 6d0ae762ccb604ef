"""The default recipe: both estimators on top of the built-in model's frozen encoder.

One small network is trained without each inner fold. Live, their mean is what the estimators
observe. The estimators are fitted on each network's output for the fold that it never saw, so they
learn the errors that new speech will have.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from stream_inv.arrays import Affine, Array, known_rows
from stream_inv.corpus.utterance import Corpus
from stream_inv.features.adapter import Adapter, Trends
from stream_inv.features.encoder import Encoder
from stream_inv.model.parameters import PHONE_LOGITS, Model, Readout
from stream_inv.model.pipeline import DEFAULT_LAG_MS
from stream_inv.model.storage import load_model
from stream_inv.network import Network, fit_network
from stream_inv.progress import progress
from stream_inv.training.encoding import at_lag, encode
from stream_inv.training.material import INNER_FOLDS, Take, join, make_takes, rest_and_deviation
from stream_inv.training.recipe import Recipe
from stream_inv.training.tuning import Tuner

ALPHAS, NOISE_SCALES = (0.02, 0.3, 2.0, 20.0), (0.1, 0.25, 0.5, 1.0)
_TREND_RATES, _TREND_COEFFICIENTS = (0.5, 0.2, 0.05, 0.01), 20
_LAYER_WEIGHTS = (0.3, 0.5, 0.3)  # the encoder's many features would otherwise drown the cepstra
_INPUT_NOISES = (0.4, 0.15)
# Neighbours cost time, and look better on one network's output than they prove on the mean of four.
_HANDICAP = {"knn": 1.03, "fusion": 1.03}
_MOST_STORED, _MOST_TUNED = 50_000, 200_000  # frames; the networks learn from all there are


def train_on_encoder(corpus: Corpus, groups: Sequence[str], recipe: Recipe) -> Model:
    base = load_model()
    assert base.encoder
    takes = make_takes(corpus.utterances, groups, base.mfcc)
    lags = [readout.lag for readout in base.readouts]
    trends, inputs, standardise = _inputs(base.encoder, takes)
    members, unseen = _fit_members(inputs, takes, lags)
    del inputs
    channels, encoded = len(corpus.channels), base.encoder.outputs
    rest, deviation = rest_and_deviation(takes)
    adapter = Adapter(trends, tuple(member.after(standardise) for member in members))

    readouts, method = [], "kalman"
    outputs = np.split(unseen, np.cumsum([len(take.position) for take in takes])[:-1])
    tuned = range(0, len(takes), -(-len(unseen) // _MOST_TUNED))
    # Consecutive frames are near copies, and would make a frame's neighbours all one event.
    stored = min(_MOST_STORED, max(len(unseen) // 4, 200))
    for index, built_in in enumerate(progress(base.readouts, "estimators")):
        own = slice(index * channels, (index + 1) * channels)
        parts = [
            Take(at_lag(outputs[i][:, own], built_in.lag), takes[i].position, takes[i].fold)
            for i in tuned
        ]
        tuner = Tuner(join(parts), smoother_lags(built_in.lag, lags), most_held_out=8_000)
        system, filtered = tuner.system(ALPHAS, NOISE_SCALES)
        neighbours, regressed = tuner.neighbours(60, "weighted", most_stored=stored)
        paths = {"kalman": filtered, "knn": regressed, "fusion": (filtered + regressed) / 2}
        if built_in.lag * base.hop_ms == DEFAULT_LAG_MS:
            method = min(paths, key=lambda name: tuner.error(paths[name]) * _HANDICAP.get(name, 1))
        select = np.eye(encoded + unseen.shape[1], dtype=np.float32)
        observation = Affine(select[:, encoded:][:, own], np.zeros(channels, np.float32))
        heard = slice(PHONE_LOGITS.stop)
        cues = Affine(
            select[:, :encoded] @ built_in.cues.weights[:, heard], built_in.cues.bias[heard]
        )
        errors = {name: tuner.std(path) for name, path in paths.items()}
        readouts.append(Readout(built_in.lag, observation, cues, system, neighbours, errors))
    return Model(
        recipe.name,
        corpus.channels,
        rest,
        deviation,
        base.mfcc,
        tuple(readouts),
        method,
        encoder=base.encoder,
        adapter=adapter,
    )


def smoother_lags(lag: int, lags: Sequence[int]) -> list[int | None]:
    """A readout's smoothers mostly add no lag, but the last one's take all that is left."""
    return [0, None] if lag == max(lags) else [0]


def _inputs(encoder: Encoder, takes: Sequence[Take]) -> tuple[Trends, Array, Affine]:
    """The networks' standardised inputs for every frame, and the two stages that make them."""
    cepstra = [take.features for take in takes]
    rates, sample = np.array(_TREND_RATES), cepstra[:: -(-len(cepstra) // 100)]
    uncentred = Trends(np.zeros(cepstra[0].shape[1]), rates, _TREND_COEFFICIENTS)
    centre = np.concatenate([rows for _, rows in encode(uncentred, sample)]).mean(
        axis=0, dtype=float
    )
    trends = Trends(centre[: cepstra[0].shape[1]], rates, _TREND_COEFFICIENTS)

    starts = np.cumsum([0, *map(len, cepstra)])
    inputs = np.empty((starts[-1], sum(encoder.layer_sizes) + trends.outputs), np.float16)
    both = zip(encode(partial(encoder, deep=True), cepstra), encode(trends, cepstra), strict=True)
    for (index, encoded), (_, trending) in progress(both, "encoding", total=len(cepstra)):
        inputs[starts[index] : starts[index + 1]] = np.hstack([encoded, trending])

    some = inputs[:: -(-len(inputs) // 30_000)].astype(np.float32)
    mean, spread = some.mean(axis=0), some.std(axis=0) + 1e-3
    for units, weight in zip(
        np.split(spread, np.cumsum(encoder.layer_sizes)), _LAYER_WEIGHTS, strict=False
    ):
        units[:] = (units + 0.3 * units.mean()) / weight  # a rarely active unit stays small
    scale = 1 / spread
    for block in np.array_split(inputs, 1 + len(inputs) // 10_000):
        block[:] = (block - mean) * scale
    return trends, inputs, Affine(np.diag(scale), -mean * scale)


def _fit_members(
    inputs: Array, takes: Sequence[Take], lags: list[int]
) -> tuple[list[Network], Array]:
    """A network for each inner fold, and every frame's output from the one that did not see it."""
    position = np.concatenate([take.position for take in takes])
    mean, deviation = np.nanmean(position, axis=0), np.nanstd(position, axis=0) + 1e-6
    scores = [((take.position - mean) / deviation).astype(np.float32) for take in takes]
    targets = np.concatenate([np.hstack([at_lag(own, -lag) for lag in lags]) for own in scores])
    fold, known = np.concatenate([take.fold for take in takes]), known_rows(targets)
    steps = int(known.sum() / 160) + 800

    def fit(left_out: int, noise: float) -> tuple[Network, Array]:
        rows = np.flatnonzero(known & (fold != left_out))
        network = fit_network(
            inputs,
            targets,
            rows,
            (256, 128),
            steps=steps,
            decay=3000 / steps,
            noise=noise,
            clip=1,
            seed=left_out,
        )
        blocks = np.array_split(np.flatnonzero(fold == left_out), 1 + len(fold) // 40_000)
        return network, np.concatenate([network(inputs[b].astype(np.float32)) for b in blocks])

    trials = {noise: fit(0, noise) for noise in progress(_INPUT_NOISES, "choosing")}
    noise = min(trials, key=lambda noise: np.nanmean((trials[noise][1] - targets[fold == 0]) ** 2))
    fits = [trials[noise], *(fit(f, noise) for f in progress(range(1, INNER_FOLDS), "networks"))]
    unseen = np.empty_like(targets)
    for left_out, (_, outputs) in enumerate(fits):
        unseen[fold == left_out] = outputs
    return [network for network, _ in fits], unseen
