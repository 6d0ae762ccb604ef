"""Held and isolated vowels, high voices, and sounds that are no voice."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import parselmouth

from stream_inv import Blendshapes, Frames, Inverter
from stream_inv.anatomy import CHANNELS, REST
from stream_inv.animation.profile import LETTERS, profile_of, sound_of
from stream_inv.animation.vocabulary import VOWELS
from stream_inv.arrays import Array
from stream_inv.model.parameters import Model

from ..sources import HOP, RATE, level_db, read

_LOUD_DB = 15  # a loud frame is within this of its file's loudest


def held_a(model: Model, paths: Sequence[Path]) -> dict[str, float]:
    """The share of frames that read as A with a weight of 0.4, but for 0.3 s at each end."""

    def share(recordings: list[Array], skipped: int) -> float:
        weights = np.concatenate([_follow(model, audio)[1][skipped:-30] for audio in recordings])
        return np.mean((weights.argmax(axis=1) == 0) & (weights[:, 0] >= 0.4))

    recordings = [read(path) for path in paths]
    looped = [_prolonged(audio[30 * HOP : -30 * HOP], 10.3) for audio in recordings]
    return {"as recorded": share(recordings, 30), "the tenth second, looped": share(looped, 900)}


def isolated(model: Model, paths: Sequence[Path]) -> dict[str, float | str]:
    """The share of files whose strongest vowel in the loud frames is right, and averages 0.2."""
    names, wrong, dorsum = list(VOWELS), [], {}
    for path in paths:
        audio, said = read(path), path.name[0].upper()
        loud = _loud(audio)
        frames, weights = _follow(model, audio)
        mean = weights[loud].mean(axis=0)
        if names[mean.argmax()] != said or mean.max() < 0.2:
            wrong.append(said + (names[mean.argmax()].lower() if mean.max() >= 0.2 else "-"))
        moved = frames.position[: len(loud)][loud] - REST
        dorsum.setdefault(said, []).append(moved[:, CHANNELS.index("tongue_dorsum_y")].mean())
    heights = {f"dorsum in {vowel}, mm": np.mean(values) for vowel, values in dorsum.items()}
    return {"right": 1 - len(wrong) / len(paths), "mistakes": " ".join(wrong), **heights}


def calibrated(model: Model, paths: Sequence[Path], speakers: int = 3) -> dict[str, float]:
    """`isolated`'s share for the others, with a profile from each choice of so many speakers.

    Names are VOWEL_SPEAKER.
    """
    inverter, takes = Inverter(model=model), []
    for path in paths:
        audio = read(path)
        sound, loud = sound_of(audio, inverter, path.name), np.flatnonzero(_loud(audio))
        takes.append((path.name[0], path.stem[2:], sound, inverter.invert(audio), loud))
    columns, shares = [Blendshapes.names.index(vowel) for vowel in VOWELS], []
    for chosen in combinations(sorted({take[1] for take in takes}), speakers):
        sounds = {v: [t[2] for t in takes if t[0] == v and t[1] in chosen] for v in LETTERS}
        shapes, right = Blendshapes(model, profile=profile_of(sounds)), []
        for said, speaker, _, frames, loud in takes:
            if speaker not in chosen:
                mean = shapes(frames)[loud][:, columns].mean(axis=0)
                right.append(LETTERS[mean.argmax()] == said and mean.max() >= 0.2)
        shares.append(np.mean(right))
    return {"choices": len(shares), "right": np.mean(shares), "with the worst choice": min(shares)}


def high_voices(model: Model, recordings: Sequence[Array]) -> dict[str, float]:
    """The share that is marked as speech, of the loud frames whose pitch Praat puts over 400 Hz."""
    flags = []
    for audio in recordings:
        pitch = parselmouth.Sound(audio, RATE).to_pitch(0.01, 100, 1100)
        loud = _loud(audio)
        hertz = np.interp(np.arange(len(loud)) / 100, pitch.xs(), pitch.selected_array["frequency"])
        flags += list(Inverter(model=model).invert(audio).speech[: len(loud)][loud & (hertz > 400)])
    return {"frames": len(flags), "speech": np.mean(flags or np.nan)}


def without_a_voice(model: Model, paths: Sequence[Path]) -> dict[str, float]:
    results = [_follow(model, read(path)) for path in paths]
    moves = [weights.sum(axis=1) > 0.15 for _, weights in results]
    speech = [frames.speech for frames, _ in results]
    return {
        "clips": len(paths),
        "vowels over 0.15": np.concatenate(moves).mean(),
        "in the worst clip": max(map(np.mean, moves)),
        "speech": np.concatenate(speech).mean(),
    }


def _follow(model: Model, audio: Array) -> tuple[Frames, Array]:
    """The frames, and the five vowels' weights."""
    shapes, frames = Blendshapes(model), Inverter(model=model).invert(audio)
    columns = [shapes.names.index(vowel) for vowel in VOWELS]
    return frames, shapes(frames)[: len(audio) // HOP, columns]


def _loud(audio: Array) -> Array:
    level = level_db(audio)[: len(audio) // HOP]
    return level > level.max() - _LOUD_DB


def _prolonged(audio: Array, seconds: float) -> Array:
    """Played forwards and backwards in turn."""
    return np.resize(np.concatenate([audio, audio[::-1]]), int(seconds * RATE))
