"""Richmond's removal of slow drift, which the first paper uses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stream_inv.corpus.utterance import Corpus

_WIDTH = 15  # recordings: the low-pass kernel's standard deviation


def remove_drift(corpus: Corpus, training: Sequence[int] | None = None) -> Corpus:
    """Subtract the low-passed sequence of means of the `training` recordings, or of them all."""
    training = range(len(corpus.utterances)) if training is None else training
    means = np.array([np.nanmean(corpus.utterances[i].position, axis=0) for i in training])
    steadied = []
    for index, utterance in enumerate(corpus.utterances):
        distances = ((np.asarray(training) - index) / _WIDTH) ** 2
        drift = np.average(means, axis=0, weights=np.exp((distances.min() - distances) / 2))
        steadied.append(
            replace(utterance, position=utterance.position - drift + means.mean(axis=0))
        )
    return Corpus(corpus.channels, steadied)
