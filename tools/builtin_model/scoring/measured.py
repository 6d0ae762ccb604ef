"""Against what was measured: sensors on the articulators, and lips tracked in video."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stream_inv import Inverter
from stream_inv.anatomy import CHANNELS
from stream_inv.corpus.folder import read_corpus
from stream_inv.corpus.utterance import Corpus
from stream_inv.evaluation import folds, metrics
from stream_inv.model.parameters import Model

from ..sources import read, tracked_lips

_SENSORS = ("hprc", "mocha-fsew0-001", "stem-e2va/f1", "stem-e2va/m1")


def sensor_corpora(data: Path) -> dict[str, Corpus]:
    """Within speech, where there are phone labels."""
    folders = {name: data / "ema" / name for name in _SENSORS}
    return {
        name: read_corpus(folder, exclude_silence=any(folder.glob("*.[lm]a[bt]")))
        for name, folder in folders.items()
        if folder.exists()
    }


def on_sensors(model: Model, lag: float, corpus: Corpus) -> dict[str, float]:
    outcomes = folds.run(Inverter(model=model, lag_ms=lag), corpus)
    values = metrics.score(outcomes)["correlation_per_recording"]
    return {"r": values.mean(), "r without the velum": values[:12].mean()}


def on_tracked_lips(model: Model, paths: Sequence[Path]) -> float:
    """The mean over sentences of r between the gap of the lips and the tracked aperture."""
    upper, lower = (CHANNELS.index(f"{lip}_lip_y") for lip in ("upper", "lower"))
    correlations = []
    for path in paths:
        tracked = tracked_lips(path)
        frames = Inverter(model=model).invert(read(path))
        gap = frames.position[:, upper] - frames.position[:, lower]
        pair = np.interp(tracked["time"], frames.time, gap), tracked["lip_aperture"]
        correlations.append(np.corrcoef(pair)[0, 1])
    return np.mean(correlations)
