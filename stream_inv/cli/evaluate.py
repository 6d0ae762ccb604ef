"""`stream-inv evaluate`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from stream_inv.cli.console import printable
from stream_inv.cli.options.corpus import add_corpus, add_recipe, prepared, recipe_from
from stream_inv.cli.options.model import add_model, inverter_maker
from stream_inv.cli.options.plots import check_plots
from stream_inv.cli.options.values import add_force, number
from stream_inv.evaluation.evaluate import check_request, count_folds, evaluate
from stream_inv.evaluation.report import as_table

_PLOTS = ("errors.png", "lag.png", "trajectories.png")


def add_arguments(parser: ArgumentParser) -> None:
    for add_group in (add_corpus, add_recipe, add_model, add_force):
        add_group(parser)
    add = parser.add_argument
    add("--folds", type=number(int, 2), metavar="N", help="cross-validate with this many folds")
    add("--by-speaker", action="store_true", help="test on each speaker, trained on the others")
    add("--minutes", type=number(float, 0.1), help="train each fold on no more than this")
    add("--json", action="store_true")
    add("--plots", type=Path, metavar="FOLDER", help="draw trajectories, errors, accuracy by lag")


def run(options: Namespace) -> None:
    recipe, folds, by_speaker = recipe_from(options), options.folds, options.by_speaker
    check_request(options.model, folds, by_speaker, recipe, options.minutes)
    if options.plots:
        plots = [options.plots / name for name in _PLOTS]
        check_plots(plots, [options.model], "evaluate", options.force)
    given = None if folds or by_speaker else inverter_maker(options)().model
    report = evaluate(
        prepared(options, lambda corpus: count_folds(corpus, folds, by_speaker)),
        given,
        folds=folds,
        by_speaker=by_speaker,
        recipe=recipe,
        minutes=options.minutes,
        method=options.method,
        lag_ms=options.lag,
        exact_search=options.exact_search,
        plots=options.plots,
        check=False,
    )
    lines = map(printable, as_table(report).splitlines())
    print(json.dumps(report, indent=2) if options.json else "\n".join(lines))
