"""Richmond's removal of slow drift, which the first paper uses."""

from collections.abc import Sequence

import numpy as np

from stream_inv.corpus.utterance import Corpus

_WIDTH = 15  # recordings: the low-pass kernel's standard deviation


def remove_drift(corpus: Corpus, training: Sequence[int] | None = None) -> Corpus:
    """Subtract the low-passed sequence of means of the `training` recordings, or of them all.

    Each speaker has their own sequence, and one with no training recordings is left as they are.
    """
    utterances = corpus.utterances
    chosen = np.arange(len(utterances)) if training is None else np.asarray(training)
    means = np.array([np.nanmean(utterances[index].position, axis=0) for index in chosen])
    speakers, shifts = np.array([utterances[index].speaker for index in chosen]), []
    for index, utterance in enumerate(utterances):
        shift = np.zeros_like(means[0])
        if (own := speakers == utterance.speaker).any():
            distances = ((chosen[own] - index) / _WIDTH) ** 2
            weights = np.exp((distances.min() - distances) / 2)
            shift = means[own].mean(axis=0) - np.average(means[own], axis=0, weights=weights)
        shifts.append(shift)
    return corpus.moved(shifts)
