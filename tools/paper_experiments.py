"""Runs both papers' experiments on a corpus, and prints Markdown tables."""

import argparse
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from stream_inv import InputError, Inverter
from stream_inv.cli.console import fail, say
from stream_inv.cli.options.corpus import add_corpus, prepared
from stream_inv.evaluation.folds import cross_validate, run
from stream_inv.evaluation.metrics import score
from stream_inv.training.recipe import Recipe

# What the papers report for MOCHA's fsew0. The first gives α 0.1 and 0.5 only in a plot.
FIRST_PAPER = {
    "ML, filtered": "2.34 mm, r 0.52",
    "ML, smoothed": "2.26 mm, r 0.59",
    "MAP α 0.3, filtered": "1.93 mm, r 0.59",
    "MAP α 0.3, smoothed": "1.85 mm, r 0.65",
}
SECOND_PAPER = {
    "weighted, k 20": "NMSE 0.73",
    "weighted, learned k": "NMSE 0.67",
    "weighted, learned k, MLPG": "NMSE 0.63",
    "weighted, learned k, MLPG, no silence": "NMSE 0.61",
}


def first_paper(corpus, options):
    outcomes = defaultdict(list)
    for alpha in (None, 0.1, 0.3, 0.5):
        recipe = Recipe(
            "glds-map" if alpha else "glds-ml", alpha, remove_drift=options.remove_drift
        )
        for model, training, test in cross_validate(corpus, recipe, 10):
            for how, lag in (("filtered", 0), ("smoothed", "full")):
                name = f"MAP α {alpha}, {how}" if alpha else f"ML, {how}"
                outcomes[name] += run(Inverter(model=model, lag_ms=lag), test, training)
    return outcomes


def second_paper(corpus, options, suffix=""):
    """One memory serves every variant of a fold. Without silence, only the best is run."""
    outcomes, recipe = (
        defaultdict(list),
        Recipe("local-regression", remove_drift=options.remove_drift),
    )
    variants = [("weighted", True, True)]
    if not suffix:
        plain = [(regression, False, False) for regression in ("average", "weighted", "polynomial")]
        variants = [*plain, ("weighted", False, True), ("weighted", True, False), *variants]
    for model, training, test in cross_validate(corpus, recipe, 15):
        for regression, learned, smooth in variants:
            name = f"{regression}, {'learned k' if learned else 'k 20'}{', MLPG' * smooth}{suffix}"
            inverter = Inverter(
                model=_variant(model, regression, learned, smooth),
                lag_ms="full" if smooth else None,
            )
            outcomes[name] += run(inverter, test, training)
    return outcomes


def _variant(model, regression, learned, smooth):
    readout = model.readouts[0]
    stored, variances = readout.neighbours, readout.neighbours.variances.copy()
    if not smooth:  # with no trust in velocity and acceleration, MLPG returns each frame as it is
        variances[len(model.channels) :] *= 1e9
    counts = stored.counts if learned else None
    stored = replace(stored, regression=regression, counts=counts, variances=variances)
    return replace(model, readouts=(replace(readout, neighbours=stored),))


def show(title, outcomes, published):
    extra = " The paper, on fsew0 |" if published else ""
    print(f"\n### {title}\n\n| Method | RMSE, mm | r | NMSE |{extra}")
    print("|---" * (5 if published else 4) + "|")
    for name, results in outcomes.items():
        scores = {measure: values.mean() for measure, values in score(results).items()}
        figures = "{rmse:.2f} | {correlation:.2f} | {normalised_mse:.3f}".format(**scores)
        print(f"| {name} | {figures} |" + (f" {published.get(name, '')} |" if published else ""))


def main():
    sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows has no α otherwise
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus(parser)
    for flag in ("--remove-drift", "--no-check"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--paper", choices=("first", "second"), help="default: both")
    options = parser.parse_args()
    corpus = prepared(options)
    mocha = Path(corpus.utterances[0].name).name.startswith(("fsew0", "msak0", "maps0"))
    if options.paper != "second":
        show("The first paper, 10 folds", first_paper(corpus, options), mocha and FIRST_PAPER)
    if options.paper != "first":
        outcomes, options.exclude_silence = second_paper(corpus, options), True
        try:
            outcomes |= second_paper(prepared(options), options, ", no silence")
        except InputError as error:
            say(f"not run without silence: {error}")
        show("The second paper, 15 folds", outcomes, mocha and SECOND_PAPER)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        raise SystemExit(fail(str(error))) from None
