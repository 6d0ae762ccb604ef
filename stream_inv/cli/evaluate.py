"""`stream-inv evaluate`."""

import json
import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

from stream_inv.cli.options.corpus import add_corpus, add_recipe, corpus_from, recipe_from
from stream_inv.cli.options.model import add_model, inverter_maker
from stream_inv.cli.options.plots import check_plots
from stream_inv.cli.options.values import add_force, number
from stream_inv.corpus.drift import remove_drift
from stream_inv.engine.inverter import Inverter
from stream_inv.errors import InputError
from stream_inv.evaluation import folds
from stream_inv.evaluation.metrics import Outcome
from stream_inv.evaluation.plots import plot_evaluation
from stream_inv.evaluation.report import as_table, summarise
from stream_inv.model.parameters import Model

_PLOTTED_LAGS = (-20, -10, 0, 10, 20, 40, 80, 160, math.inf)
_PLOTS = ("errors.png", "lag.png", "trajectories.png")


def add_arguments(parser: ArgumentParser) -> None:
    for add_group in (add_corpus, add_recipe, add_model, add_force):
        add_group(parser)
    add = parser.add_argument
    add("--folds", type=number(int, 2), metavar="N", help="cross-validate with this many folds")
    add("--json", action="store_true")
    add("--plots", type=Path, metavar="FOLDER", help="draw trajectories, errors, accuracy by lag")


def run(options: Namespace) -> None:
    recipe = recipe_from(options)
    if options.folds and options.model:
        raise InputError("--model scores a trained model and --folds trains new ones: choose one")
    if not options.folds and options.recipe:
        raise InputError("a recipe is scored by cross-validation: add --folds N")
    if options.plots:
        plots = [options.plots / name for name in _PLOTS]
        check_plots(plots, [options.model], "evaluate", options.force)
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


def _inverter(model: Model, options: Namespace, lag: float | str | None) -> Inverter:
    return Inverter(
        model=model, method=options.method, lag_ms=lag, exact_search=options.exact_search
    )


def _lags(model: Model) -> list[float]:
    lags = {lag if lag == math.inf else lag // model.hop_ms * model.hop_ms for lag in _PLOTTED_LAGS}
    return sorted(lag for lag in lags if lag >= model.readouts[0].lag * model.hop_ms)
