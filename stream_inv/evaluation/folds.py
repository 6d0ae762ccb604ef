"""Cross-validation, and running a model over a corpus as it would run live."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import numpy as np

from stream_inv.corpus.drift import remove_drift
from stream_inv.corpus.hearing import FRAME_RATE, HOP
from stream_inv.corpus.speakers import centre_speakers
from stream_inv.corpus.utterance import Corpus
from stream_inv.engine.inverter import Inverter
from stream_inv.errors import InputError
from stream_inv.evaluation.metrics import Outcome
from stream_inv.model.parameters import Model
from stream_inv.progress import progress
from stream_inv.training.recipe import Recipe

Split = tuple[Corpus, Corpus]  # to train on, and to test on


def assign_folds(corpus: Corpus, folds: int) -> dict[str, int]:
    """Each sentence's fold: in turn, or in blocks if they are phrases of long recordings."""
    sentences = corpus.sentences()
    if len(sentences) < folds:
        raise InputError(
            f"{folds} folds need as many different sentences, not {len(sentences)}; "
            "use fewer, or say which recordings are repeats with --group"
        )
    if any(len(each.said) > 1 for each in corpus.utterances):
        return {name: index * folds // len(sentences) for index, name in enumerate(sentences)}
    return {name: index % folds for index, name in enumerate(sentences)}


def by_sentence(corpus: Corpus, folds: int, drift: bool = False) -> Iterator[Split]:
    assigned = assign_folds(corpus, folds)
    return _splits(corpus, drift, folds, lambda _, sentence: assigned[sentence])


def by_speaker(corpus: Corpus, drift: bool = False) -> Iterator[Split]:
    speakers = list(corpus.speakers())
    return _splits(corpus, drift, len(speakers), lambda speaker, _: speakers.index(speaker))


def cross_validate(
    corpus: Corpus, recipe: Recipe, folds: int | None, minutes: float | None = None
) -> Iterator[tuple[Model, Corpus, Corpus]]:
    """Each fold's model, what it was trained on and what to test it on. None is by speaker."""
    drift = recipe.remove_drift
    for training, test in by_sentence(corpus, folds, drift) if folds else by_speaker(corpus, drift):
        training = sample(training, minutes) if minutes else training
        yield recipe.fit(training), training, test


def sample(corpus: Corpus, minutes: float) -> Corpus:
    """Recordings, or phrases of long ones, drawn at random up to that length."""
    lengths = {
        (index, place): (span.stop - span.start) / FRAME_RATE / 60
        for index, each in enumerate(corpus.utterances)
        for place, (span, _) in enumerate(each.spans(HOP))
    }
    drawn = list(lengths)
    np.random.default_rng(0).shuffle(drawn)
    count = np.searchsorted(np.cumsum([lengths[each] for each in drawn]), minutes, "right")
    return _only(corpus, set(drawn[: max(int(count), 1)]))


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
    mean, hop, outcomes = (training or corpus).mean()[measured], inverter.model.mfcc.hop, []
    for each in progress(corpus.utterances, "scoring"):
        frames = inverter.invert(each.samples)
        tracks = (
            each.frames(hop)[:, measured],
            frames.position[:, estimated],
            frames.std[:, estimated],
        )
        for span, sentence in each.spans(hop):
            truth, position, std = (track[span] for track in tracks)
            outcomes.append(Outcome(each.name, truth, position, std, mean, each.speaker, sentence))
    return outcomes


def _splits(
    corpus: Corpus, drift: bool, folds: int, fold_of: Callable[[str, str], int]
) -> Iterator[Split]:
    """By speaker and sentence. Drift and the speakers' places come from the training side."""
    assigned = {
        (index, place): fold_of(each.speaker, sentence)
        for index, each in enumerate(corpus.utterances)
        for place, (_, _, sentence) in enumerate(each.said)
    }
    for fold in progress(range(folds), "folds"):
        training = {part for part in assigned if assigned[part] != fold}
        source = remove_drift(corpus, sorted({i for i, _ in training})) if drift else corpus
        source = centre_speakers(source, _only(source, training))
        yield _only(source, training), _only(source, assigned.keys() - training)


def _only(corpus: Corpus, chosen: Collection[tuple[int, int]]) -> Corpus:
    """Each is a recording's index, and a place in what it says. The audio between them stays."""
    utterances = []
    for index, each in enumerate(corpus.utterances):
        if said := [part for place, part in enumerate(each.said) if (index, place) in chosen]:
            utterances.append(each if said == each.said else replace(each, sentences=said))
    return replace(corpus, utterances=utterances)
