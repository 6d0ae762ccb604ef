"""From a corpus as it was read to a model."""

from collections.abc import Callable
from typing import Any

from stream_inv.corpus.drift import remove_drift
from stream_inv.corpus.prepare import prepare
from stream_inv.corpus.speakers import centre_speakers
from stream_inv.corpus.utterance import Corpus
from stream_inv.errors import tell
from stream_inv.model.parameters import Model
from stream_inv.training.recipe import Recipe


def train(
    corpus: Corpus,
    recipe: str | Recipe = "default",
    *,
    check: bool = True,
    report: Callable[[str], None] = tell,
    **settings: Any,
) -> Model:
    """A model of the corpus's channels, in mm and in its speaker's coordinates.

    recipe: "default", "glds-ml", "glds-map" or "local-regression".
    check: raise `InputError` if `check_corpus` finds a fault, unless it is in a few recordings,
        which are then left out.
    report: is told of those, and of repeats; by default that is logged.
    settings: `remove_drift`, `alpha`, `regression`, `neighbours` and `hop_ms`.

    Several speakers give one model, about the mean of their mean positions.

    >>> from stream_inv import Inverter, load_corpus
    >>> corpus = load_corpus("recordings")
    >>> model = train(corpus, "glds-map", hop_ms=10)
    >>> Inverter(model=model).invert(corpus.utterances[0].samples).position.shape
    (301, 8)
    """
    recipe = Recipe.of(recipe, **settings)
    return recipe.fit(steadied(prepare(corpus, check, report), recipe.remove_drift))


def steadied(corpus: Corpus, drift: bool) -> Corpus:
    """With the speakers in one place, and no drift if asked."""
    return centre_speakers(remove_drift(corpus) if drift else corpus)
