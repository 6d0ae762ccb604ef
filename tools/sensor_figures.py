"""Prints the docs' figures on real sensors, as Markdown: python -m tools.sensor_figures F1 M1"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import butter, sosfilt

from stream_inv import Inverter, evaluate, load_corpus
from stream_inv.corpus.check.faults import find_faults
from stream_inv.corpus.hearing import hear
from stream_inv.corpus.prepare import prepare
from stream_inv.evaluation.folds import cross_validate, run
from stream_inv.evaluation.metrics import score
from stream_inv.training.recipe import Recipe

FOLDS = 4
PAPERS = {"glds-ml": (0, "full"), "glds-map": (0, "full"), "local-regression": (20, "full")}
TELEPHONE = butter(4, [300, 3400], "band", fs=16_000, output="sos")


def figures(outcomes):
    scores = {name: values.mean() for name, values in score(outcomes).items()}
    return "{rmse:.2f}, {correlation:.2f}, {within_90:.0%}".format(**scores)


def papers(corpus, _):
    """RMSE in mm, r, and the share within the 90% interval."""
    outcomes = defaultdict(list)
    for recipe, lags in PAPERS.items():
        for model, training, test in cross_validate(corpus, Recipe(recipe), FOLDS):
            for lag in lags:
                inverter = Inverter(model=model, lag_ms=lag)
                outcomes[f"`{recipe}`, lag {lag}"] += run(inverter, test, training)
    baseline = score(next(iter(outcomes.values())))["baseline_rmse"].mean()
    return {"Always the mean": f"{baseline:.2f}"} | {k: figures(v) for k, v in outcomes.items()}


def default(corpus, others):
    """The same at a lag of 10 ms, and then the mean `std` in mm."""
    outcomes = defaultdict(list)
    for model, training, test in cross_validate(corpus, Recipe(), FOLDS):
        inputs = {"Default": test, "Through a telephone's band": changed(test, telephone)}
        for other in others[:1]:  # the same sentences, moved to this speaker's mean
            said = [u for u in other.utterances if u.said[0][2] in test.sentences()]
            shifts = [training.mean() - other.mean()] * len(said)
            inputs["On the other speaker"] = replace(other, utterances=said).moved(shifts)
        for name, each in inputs.items():
            outcomes[name] += run(Inverter(model=model), each, training)
    stds = {name: np.concatenate([o.std for o in own]).mean() for name, own in outcomes.items()}
    return {name: f"{figures(own)}, {stds[name]:.1f}" for name, own in outcomes.items()}


def minute(corpus, _):
    """The default recipe's RMSE, r and share again."""
    trials = cross_validate(corpus, Recipe(), FOLDS, minutes=1)
    outcomes = [each for model, _, test in trials for each in run(Inverter(model=model), test)]
    return {"Trained on one minute": figures(outcomes)}


def renamed(corpus, _):
    """`local-regression`, which repeats flatter most, with the recordings in a random order."""
    order = np.random.default_rng(0).permutation(len(corpus.utterances))
    shuffled = corpus.subset(order)
    ungrouped = changed(shuffled, lambda utterance: {"sentences": None})
    alone = changed(shuffled, lambda utterance: {"sentences": [(0, np.inf, utterance.name)]})
    found, row = prepare(ungrouped, check=False, report=id), {}
    pairs = zip(shuffled.utterances, found.utterances, strict=True)
    row["Groups found; pairs of a group and a true sentence"] = (
        f"{len(found.sentences())}; {len({(a.said[0][2], b.said[0][2]) for a, b in pairs})}"
    )
    for name, each in {"found repeats": found, "no grouping": alone}.items():
        scores = evaluate(each, folds=FOLDS, recipe="local-regression", check=False)
        row[f"RMSE with {name}"] = f"{scores['mean']['rmse']:.2f}"
    return row


def check(corpus, _):
    """The faults that `check` reports."""
    heard = hear(corpus)

    def faults(shift, names):
        late = changed(corpus, lambda u: {"time": u.time + shift * (u.name in names)})
        return find_faults(late, heard).faults

    names = [each.name for each in corpus.utterances]
    row = {"As recorded": ", ".join(map(str, faults(0, names))) or "none"}
    for shift in (0.05, -0.05):
        options = (fault.option for fault in faults(shift, names))
        row[f"All tracks moved by {1000 * shift:+.0f} ms"] = ", ".join(options) or "none"
    right = wrong = 0
    for first in range(10):
        moved = set(names[first::10])
        found = {name for each in faults(0.05 * (-1) ** first, moved) for name in each.recordings}
        right, wrong = right + len(found & moved), wrong + len(found - moved)
    row["A tenth at a time, by 50 ms either way"] = f"{right} of {len(names)} found, {wrong} false"
    return row


def telephone(utterance):
    return {"audio": sosfilt(TELEPHONE, utterance.audio)}


def changed(corpus, change):
    return replace(corpus, utterances=[replace(u, **change(u)) for u in corpus.utterances])


PARTS = {part.__name__: part for part in (check, renamed, papers, default, minute)}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speakers", type=Path, nargs="+", help="a folder for each")
    parser.add_argument("--group", default=r"s\d+", help="the true sentence, in each name")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args(arguments)
    corpora = [load_corpus(folder, group=options.group) for folder in options.speakers]
    for part in map(PARTS.get, options.only):
        columns = [part(own, [c for c in corpora if c is not own]) for own in corpora]
        print(f"\n{part.__doc__}\n\n| |", *(f"{each.name} |" for each in options.speakers))
        print("|---" * (1 + len(columns)) + "|")
        for name in columns[0]:
            print(f"| {name} |", *(f"{column[name]} |" for column in columns), flush=True)


if __name__ == "__main__":
    main()
