"""Gathers the figures, and draws accuracy against lag."""

import json
import math
from pathlib import Path
from typing import Any

from stream_inv import Frames, Inverter, load_model
from stream_inv.evaluation.plots import plot_against_lag
from stream_inv.model.parameters import METHODS, Model

from .. import sources
from ..labels.recordings import Recording
from . import labelled, measured, robustness, vowels

_LAGS = (-20, -10, 0, 10, 20, 40, 80, math.inf)
_ENGLISH = ("librispeech-mini", "librispeech-voices", "speechocean762")


def score(data: Path, work: Path, path: Path, test: list[Recording]) -> None:
    model = load_model(path)
    english = [r for r in test if r.aligned and r.source.collection in _ENGLISH]
    curves = {
        name: {lag: measured.on_sensors(model, lag, corpus) for lag in _LAGS}
        for name, corpus in measured.sensor_corpora(data).items()
    }
    curves["English test voices, against their labels"] = {
        lag: labelled.against_labels(_invert(model, english, lag_ms=lag), english) for lag in _LAGS
    }
    lines = {name: {lag: s["r"] for lag, s in curve.items()} for name, curve in curves.items()}
    plot_against_lag(lines, "Pearson's r", work / "accuracy-against-lag.png")
    report = {
        "by lag": curves,
        "by method": {
            method: labelled.against_labels(_invert(model, english, method=method), english)
            for method in METHODS
        },
        **any_voice(model, data, test),
        **by_labels(model, test),
        "r against the clean output": robustness.against_clean(model, english, data),
        "movement in steady noise, mm": robustness.stillness(model, data),
        "r after ten minutes of": robustness.after_ten_minutes(model, english),
        "five vowels": labelled.vowel_errors(model, _invert(model, english), english),
    }
    text = json.dumps(report, indent=1, default=float, ensure_ascii=False)
    (work / "scores.json").write_text(text, "utf-8")
    print(text)


def any_voice(model: Model, data: Path, test: list[Recording]) -> dict[str, Any]:
    """The figures that need no labels."""
    sets = {folder.name: sorted(folder.glob("*.flac")) for folder in sorted(data.glob("vowels/*"))}
    grid = [data / r.source.name for r in test if r.source.collection == "grid"]
    sung = [r.audio for r in test if r.source.collection == "singing"]
    spoken = [r.audio for r in test if r.source.collection != "singing"]
    noises = sources.noises(data, "test")
    voiceless = {"music": sources.music(data, "test"), "noises": noises} | {
        kind: [path for path in noises if path.parent.name == kind]
        for kind in ("mains-hum", "sea-waves")
    }
    return {
        "tracked lips, r": measured.on_tracked_lips(model, grid),
        "held a": vowels.held_a(model, sets.pop("held-a")),
        **{
            f"vowels/{name}": vowels.isolated(model, paths) for name, paths in sets.items() if paths
        },
        **{
            f"vowels/{name}, calibrated": vowels.calibrated(model, paths)
            for name, paths in sets.items()
            if name == "vietnamese"
        },
        "singing over 400 Hz": vowels.high_voices(model, sung),
        "speech over 400 Hz": vowels.high_voices(model, spoken),
        **{
            f"unheard {name}": vowels.without_a_voice(model, paths)
            for name, paths in voiceless.items()
            if paths
        },
    }


def by_labels(model: Model, test: list[Recording]) -> dict[str, Any]:
    groups = {"English": _ENGLISH, "other languages": ("common-voice",)}
    aligned, report = [recording for recording in test if recording.aligned], {}
    results = _invert(model, aligned)
    for name, collections in (groups | {name: (name,) for name in _ENGLISH}).items():
        chosen = [i for i, r in enumerate(aligned) if r.source.collection in collections]
        frames, voices = [results[i] for i in chosen], [aligned[i] for i in chosen]
        if voices:
            report[name] = {
                "speakers": len({voice.source.speaker for voice in voices}),
                "minutes": sum(len(voice.samples) for voice in voices) / sources.RATE / 60,
                **labelled.against_labels(frames, voices),
                **labelled.phone_contrasts(frames, voices),
                **labelled.speech_flag(frames, voices),
                **labelled.mouth_shapes(model, frames, voices),
            }
    return report


def _invert(model: Model, voices: list[Recording], **settings: Any) -> list[Frames]:
    inverter = Inverter(model=model, **settings)
    return [inverter.invert(voice.samples) for voice in voices]
