"""Training by recipe, cross-validation, and running a model over a corpus as it would run live."""

import re
from collections.abc import Iterator

import numpy as np

from stream_inv.arrays import Array
from stream_inv.corpus.drift import remove_drift
from stream_inv.corpus.utterance import Corpus
from stream_inv.engine.inverter import Inverter
from stream_inv.errors import InputError
from stream_inv.evaluation.metrics import Outcome
from stream_inv.model.parameters import Model
from stream_inv.progress import progress
from stream_inv.training.recipe import Recipe


def train(corpus: Corpus, recipe: Recipe, group: str | None = None) -> Model:
    if recipe.remove_drift:
        corpus = remove_drift(corpus)
    return recipe.fit(corpus, group_names(corpus, group))


def group_names(corpus: Corpus, pattern: str | None) -> list[str]:
    """What each recording's name shares with its repeats: the match, or the match's groups."""
    if pattern is None:
        return [utterance.name for utterance in corpus.utterances]
    groups = []
    for utterance in corpus.utterances:
        try:
            found = re.search(pattern, utterance.name.rpartition("/")[2], re.IGNORECASE)
        except re.error as error:
            raise InputError(f"--group is not a regular expression: {error}") from None
        if not found:
            raise InputError(f"--group {pattern!r} does not match {utterance.name}")
        groups.append("".join(found.groups("") or found[0]).casefold())
    return groups


def assign_folds(corpus: Corpus, folds: int, group: str | None) -> Array:
    """Each recording's fold. Groups go to the folds in turn."""
    groups = group_names(corpus, group)
    order = {name: index for index, name in enumerate(dict.fromkeys(groups))}
    if len(order) < folds:
        raise InputError(f"{folds} folds need as many recordings or groups, not {len(order)}")
    return np.array([order[name] % folds for name in groups])


def split(corpus: Corpus, folds: int, group: str | None, drift: bool) -> Iterator[list[Corpus]]:
    """Each fold's training and test corpus."""
    assigned = assign_folds(corpus, folds, group)
    for fold in progress(range(folds), "folds"):
        parts = [np.flatnonzero(side).tolist() for side in (assigned != fold, assigned == fold)]
        source = remove_drift(corpus, parts[0]) if drift else corpus
        yield [Corpus(corpus.channels, [source.utterances[i] for i in part]) for part in parts]


def cross_validate(
    corpus: Corpus, recipe: Recipe, folds: int, group: str | None
) -> Iterator[tuple[Model, Corpus, Corpus]]:
    """Each fold's model, the corpus that it was trained on, and the corpus to test it on."""
    for training, test in split(corpus, folds, group, recipe.remove_drift):
        yield recipe.fit(training, group_names(training, group)), training, test


def shared_channels(model: Model, corpus: Corpus) -> list[str]:
    shared = [name for name in corpus.channels if name in model.channels]
    if not shared:
        raise InputError("the model and the corpus have no channel in common")
    return shared


def run(inverter: Inverter, corpus: Corpus, training: Corpus | None = None) -> list[Outcome]:
    """The shared channels' outcomes. The baseline is `training`'s mean, or else the corpus's."""
    shared = shared_channels(inverter.model, corpus)
    measured = [corpus.channels.index(name) for name in shared]
    estimated = [inverter.channels.index(name) for name in shared]
    mean = mean_position(training or corpus)[measured]
    outcomes = []
    for utterance in progress(corpus.utterances, "scoring"):
        truth = utterance.frames(inverter.model.mfcc.hop)[:, measured]
        frames = inverter.invert(utterance.samples)
        position, std = (
            values[: len(truth), estimated] for values in (frames.position, frames.std)
        )
        outcomes.append(Outcome(utterance.name, truth, position, std, mean))
    return outcomes


def mean_position(corpus: Corpus) -> Array:
    return np.nanmean(np.concatenate([u.frames(160) for u in corpus.utterances]), 0, float)
