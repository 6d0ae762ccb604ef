"""Scores a model on a corpus, or cross-validates a recipe."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from stream_inv.corpus.prepare import prepare
from stream_inv.corpus.utterance import Corpus
from stream_inv.engine.inverter import Inverter
from stream_inv.engine.pipeline import Lag
from stream_inv.errors import InputError, tell
from stream_inv.evaluation.folds import assign_folds, cross_validate, run, shared_channels
from stream_inv.evaluation.metrics import Outcome
from stream_inv.evaluation.plots import plot_evaluation
from stream_inv.evaluation.report import summarise
from stream_inv.model.parameters import Model
from stream_inv.training.recipe import Recipe
from stream_inv.training.train import steadied

_PLOTTED_LAGS = (-20, -10, 0, 10, 20, 40, 80, 160, math.inf)


def evaluate(
    corpus: Corpus,
    model: Model | str | PathLike[str] | None = None,
    *,
    folds: int | None = None,
    by_speaker: bool = False,
    recipe: str | Recipe = "default",
    minutes: float | None = None,
    method: str | None = None,
    lag_ms: Lag = None,
    exact_search: bool = False,
    plots: str | PathLike[str] | None = None,
    check: bool = True,
    report: Callable[[str], None] = tell,
    **settings: Any,
) -> dict[str, Any]:
    """What `stream-inv evaluate --json` prints. Errors are in mm.

    With `folds` or `by_speaker` it cross-validates the `recipe`, training on at most `minutes` each
    time. Otherwise it scores `model`, by default the built-in one. `method`, `lag_ms` and
    `exact_search` are `Inverter`'s, and `check`, `report` and the settings are `train`'s.

    The result has each measure under "mean", its 95% bounds under "intervals", the measures by
    channel under "channels", and if there are several, the same for each of the "speakers".

    >>> from stream_inv import load_corpus
    >>> scores = evaluate(load_corpus("recordings"), folds=2, recipe="glds-map")
    >>> low, high = scores["intervals"]["rmse"]
    >>> low < scores["mean"]["rmse"] < high, len(scores["channels"])
    (True, 8)
    """
    recipe = Recipe.of(recipe, **settings)
    check_request(model, folds, by_speaker, recipe, minutes)
    corpus = prepare(corpus, check, report)
    count = count_folds(corpus, folds, by_speaker)
    inverter_of = partial(Inverter, method=method, exact_search=exact_search)
    trials: Iterable[tuple[Model, Corpus, Corpus]]
    if count:
        trials = cross_validate(corpus, recipe, folds, minutes)
    else:
        corpus = steadied(corpus, recipe.remove_drift)
        trials = [(inverter_of(model=model).model, corpus, corpus)]

    outcomes, methods, by_lag = list[Outcome](), set(), dict[float, list[Outcome]]()
    for fitted, training, test in trials:
        inverter = inverter_of(model=fitted, lag_ms=lag_ms)
        outcomes += run(inverter, test, training)
        methods.add(inverter.method)
        for lag in _lags(fitted) if plots else ():
            by_lag.setdefault(lag, []).extend(run(inverter_of(model=fitted, lag_ms=lag), test))
    if not count and len(corpus.speakers()) > 1:
        outcomes, by_lag = _overlaid(outcomes), {k: _overlaid(v) for k, v in by_lag.items()}
    channels = shared_channels(fitted, corpus)
    if plots:
        plot_evaluation(outcomes, by_lag, channels, fitted, Path(plots))
    return {
        "recipe": fitted.recipe,
        "method": " or ".join(sorted(methods)),
        "lag_ms": inverter.lag_ms if math.isfinite(inverter.lag_ms) else "full",
        "folds": count,
        "folds_by": count and ("speaker" if by_speaker else "sentence"),
        **summarise(outcomes, channels, fitted.nominal),
    }


def check_request(
    model: object, folds: int | None, by_speaker: bool, recipe: Recipe, minutes: float | None
) -> None:
    if folds is not None and not (isinstance(folds, int) and folds >= 2):
        raise InputError(f"--folds must be a whole number from 2 up, not {folds!r}")
    if sum(map(bool, (model, folds, by_speaker))) > 1:
        raise InputError(
            "--model scores a trained model, --folds and --by-speaker train new ones: choose one"
        )
    if not (folds or by_speaker) and (
        minutes or recipe != Recipe(remove_drift=recipe.remove_drift)
    ):
        raise InputError("a recipe is scored by cross-validation: add --folds N or --by-speaker")


def count_folds(corpus: Corpus, folds: int | None, by_speaker: bool) -> int | None:
    """Refuses more than the corpus can fill."""
    if by_speaker and len(corpus.speakers()) == 1:
        raise InputError(
            "--by-speaker found one speaker; name a folder for each, or tell them by --speaker"
        )
    if folds:
        assign_folds(corpus, folds)
    return len(corpus.speakers()) if by_speaker else folds


def _overlaid(outcomes: list[Outcome]) -> list[Outcome]:
    """One model cannot have several heads' coordinates, so its mean is moved onto theirs."""
    shift = np.nanmean(np.concatenate([each.truth - each.estimate for each in outcomes]), axis=0)
    return [each._replace(estimate=each.estimate + shift) for each in outcomes]


def _lags(model: Model) -> list[float]:
    lags = {lag if lag == math.inf else lag // model.hop_ms * model.hop_ms for lag in _PLOTTED_LAGS}
    return sorted(lag for lag in lags if lag >= model.readouts[0].lag * model.hop_ms)
