"""`train`, `evaluate` and `download`."""

import json
import math
from argparse import Namespace
from pathlib import Path

from stream_inv.cli.console import say
from stream_inv.cli.shared import inverter_maker
from stream_inv.corpus.download import MOCHA_URL, download_mocha
from stream_inv.corpus.drift import remove_drift
from stream_inv.corpus.folder import read_corpus
from stream_inv.corpus.layout import Layout
from stream_inv.corpus.utterance import Corpus
from stream_inv.engine.inverter import Inverter
from stream_inv.errors import InputError
from stream_inv.evaluation import folds
from stream_inv.evaluation.metrics import Outcome
from stream_inv.evaluation.plots import check_plotting, plot_evaluation
from stream_inv.evaluation.report import as_table, summarise
from stream_inv.files import check_writable, protect_inputs, visible_files
from stream_inv.frontend.resampler import RATE
from stream_inv.model.parameters import Model
from stream_inv.model.storage import is_model, save_model
from stream_inv.training.recipe import Recipe

_PLOTTED_LAGS = (-20, -10, 0, 10, 20, 40, 80, 160, math.inf)


def train(options: Namespace) -> None:
    recipe, output = _recipe(options), options.output
    if not is_model(output):
        protect_inputs([output], visible_files(options.corpus))
    check_writable(output)
    corpus = corpus_from(options)
    model = folds.train(corpus, recipe, options.group)
    save_model(model, output)
    minutes = sum(len(utterance.samples) for utterance in corpus.utterances) / RATE / 60
    say(
        f"wrote {output}: the {recipe.name} recipe, method {model.method}, {len(model.channels)} "
        f"channels, from {len(corpus.utterances)} recordings ({minutes:.1f} min)"
    )


def evaluate(options: Namespace) -> None:
    recipe = _recipe(options)
    if options.folds and options.model:
        raise InputError("--model scores a trained model and --folds trains new ones: choose one")
    if not options.folds and options.recipe:
        raise InputError("a recipe is scored by cross-validation: add --folds N")
    if options.plots:
        check_plotting(options.plots / "errors.png")
    given = None if options.folds else inverter_maker(options)().model
    corpus = corpus_from(options)
    if given:
        steady = remove_drift(corpus) if recipe.remove_drift else corpus
        trials = iter([(given, steady, steady)])
    else:
        trials = folds.cross_validate(corpus, recipe, options.folds, options.group)

    outcomes: list[Outcome] = []
    by_lag: dict[float, list[Outcome]] = {}
    methods = set()
    for model, training, test in trials:
        inverter = _inverter(model, options, options.lag)
        outcomes += folds.run(inverter, test, training)
        methods.add(inverter.method)
        for lag in _lags(model) if options.plots else ():
            by_lag.setdefault(lag, []).extend(folds.run(_inverter(model, options, lag), test))
    channels = folds.shared_channels(model, corpus)
    report = {
        "recipe": model.recipe,
        "method": " or ".join(sorted(methods)),
        "lag_ms": inverter.lag_ms if math.isfinite(inverter.lag_ms) else "full",
        "folds": options.folds,
        **summarise(outcomes, channels, model.nominal),
    }
    print(json.dumps(report, indent=2) if options.json else as_table(report))
    if options.plots:
        plot_evaluation(outcomes, by_lag, channels, model, options.plots)


def download(options: Namespace) -> None:
    folder = options.output or Path("mocha", options.speaker)
    count = download_mocha(options.speaker, folder, options.url or MOCHA_URL, print)
    say(f"wrote {count} files and the licence to {folder}")


def _recipe(options: Namespace) -> Recipe:
    settings = (options.alpha, options.regression, options.neighbours, options.hop)
    return Recipe(options.recipe or "default", *settings, options.remove_drift)


def corpus_from(options: Namespace) -> Corpus:
    notes: list[str] = []
    corpus = read_corpus(
        options.corpus,
        Layout.parse(options.sensors, options.axes, options.units),
        exclude_silence=options.exclude_silence,
        audio_channel=options.channel,
        report=notes.append,
    )
    folds.assign_folds(corpus, getattr(options, "folds", None) or 1, options.group)  # refuse it now
    for note in notes:
        say(note)
    return corpus


def _inverter(model: Model, options: Namespace, lag: float | str | None) -> Inverter:
    return Inverter(
        model=model, method=options.method, lag_ms=lag, exact_search=options.exact_search
    )


def _lags(model: Model) -> list[float]:
    lags = {lag if lag == math.inf else lag // model.hop_ms * model.hop_ms for lag in _PLOTTED_LAGS}
    return sorted(lag for lag in lags if lag >= model.readouts[0].lag * model.hop_ms)
