"""Scores against real articulography. Nothing is fitted to these recordings."""

from pathlib import Path

import numpy as np

from stream_inv import Inverter
from stream_inv.corpus.folder import read_corpus
from stream_inv.corpus.utterance import Corpus
from stream_inv.training.evaluation import run
from stream_inv.training.metrics import score


def load_sensors(folders: list[Path]) -> dict[str, Corpus]:
    """Each corpus under its folder's name, within speech where it has phone labels."""
    return {
        folder.name: read_corpus(folder, exclude_silence=any(folder.glob("*.[lm]a[bt]")))
        for folder in folders
    }


def correlations(inverter: Inverter, corpus: Corpus) -> dict[str, float]:
    """Pearson's r per recording and channel, averaged over recordings."""
    values = score(run(inverter, corpus))["correlation_per_recording"]
    return dict(zip(corpus.channels, np.round(values, 4).tolist(), strict=True))
