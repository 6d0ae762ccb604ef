"""All the training sound, end to end on the training device, so that a scene is one slice."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed
from numpy.random import Generator
from scipy.ndimage import maximum_filter1d
from torch import Tensor

from stream_inv.anatomy import REST
from stream_inv.arrays import Array

from .. import sources
from ..labels.probe import TRAITS
from ..labels.recordings import MARGIN, Recording
from ..sources import HOP
from . import held, restyled, voiceless

# How many of each are made for each recording of real speech.
_MADE = {
    "restyled": 0.3,
    "held": 1.1,
    "prolonged": 0.4,
    "syllables": 0.2,
    "voiceless": 0.03,
    "instruments": 0.06,
}
# Each kind's share of the scenes that have a voice.
_SHARES = {
    "speech": 0.62,
    "restyled": 0.08,
    "held": 0.13,
    "prolonged": 0.1,
    "syllables": 0.03,
    "singing": 0.04,
}
_RMS = 1500  # of the 16-bit samples, within speech


@dataclass(frozen=True)
class Voices:
    samples: Tensor  # (frames, HOP)
    displacement: Tensor  # (frames, 14) mm from rest
    track: Tensor  # (frames,) indices into SYMBOLS
    moving: Tensor  # (frames,) from 20 ms before speech to 320 ms after
    traits: Tensor  # (frames, TRAITS), and NaN where the teacher gave none
    starts: Tensor  # each recording's first spoken frame
    chances: Tensor  # that a scene starts with each recording


def perform(recordings: Sequence[Recording], seed: int) -> dict[str, list[Recording]]:
    """The real recordings and those that the vocoder makes of them, by kind."""
    random = np.random.default_rng(seed)
    count = _counts(len(recordings))
    # GRID is one voice, and the learners may not say what the dictionary does.
    sound = [r for r in recordings if r.believed and r.source.collection != "grid"]
    native = [r for r in sound if r.source.collection != "speechocean762"]
    sentences = random.choice(len(sound), count["restyled"], p=_by_speaker(sound, 0.5))
    tokens = held.tokens(native, random, 1500)
    sounds = held.choose_sounds(tokens, random, count["held"])
    syllables = held.choose_syllables(held.syllables(native), random, count["syllables"])
    return {
        "speech": [r for r in recordings if r.source.collection != "singing"],
        "singing": [r for r in recordings if r.source.collection == "singing"],
        "restyled": _each(restyled.restyle, [sound[index] for index in sentences], random),
        "held": _each(held.hold, sounds, random),
        "prolonged": _each(
            held.prolong, held.choose_tokens(tokens, random, count["prolonged"]), random
        ),
        "syllables": _each(held.repeat, syllables, random),
    }


def voices(kinds: dict[str, list[Recording]], seed: int, device: torch.device) -> Voices:
    random, columns, starts, chances, at = np.random.default_rng(seed), [], [], [], 0
    for kind, recordings in kinds.items():
        recordings = [recording for recording in recordings if recording.track.any()]
        chances += list(_SHARES[kind] * _by_speaker(recordings, 0.7))
        for recording in recordings:
            columns.append(_cut(recording, random))
            starts.append(at + np.flatnonzero(columns[-1][2])[0])
            at += len(columns[-1][2])
    samples, displacement, track, traits = map(np.concatenate, zip(*columns, strict=True))
    moving = maximum_filter1d(track > 0, 35, origin=15)
    arrays = samples, displacement, track, moving, traits, np.array(starts), np.float32(chances)
    return Voices(*(torch.from_numpy(array).to(device) for array in arrays))


def backgrounds(data: Path, soundfonts: Sequence[Path], size: int, seed: int) -> dict[str, Array]:
    """A tape for each kind of sound without a voice. `size` is the number of real recordings."""
    random = np.random.default_rng(seed)
    count = _counts(size)
    made = range(count["voiceless"])
    clips = {
        "noise": [sources.read(path) for path in sources.noises(data, "train")],
        "music": [sources.read(path) for path in sources.music(data, "train")],
        "tones": [voiceless.synthesiser(random) for _ in made],
        "drones": [make(random) for _ in made for make in (voiceless.buzz, voiceless.surge)],
    }
    for soundfont in soundfonts:
        tunes = voiceless.instruments(soundfont, random, count["instruments"])
        clips.setdefault("instruments", []).extend(tunes)
    for some in clips.values():
        random.shuffle(some)
    return {
        kind: np.concatenate([clip / (clip.std() + 1e-9) for clip in some], dtype=np.float16)
        for kind, some in clips.items()
    }


def _counts(recordings: int) -> dict[str, int]:
    return {kind: round(share * recordings) + 1 for kind, share in _MADE.items()}


def _each(make: Callable[[Any, Generator], Recording], items: list, random: Generator) -> list:
    pairs = zip(items, random.spawn(len(items)), strict=True)
    return Parallel(max_nbytes=None)(delayed(make)(*pair) for pair in pairs)


def _by_speaker(recordings: Sequence[Recording], power: float) -> Array:
    """Chances by which speakers with little speech are heard more than their share."""
    spoken = np.array([np.count_nonzero(recording.track) for recording in recordings]) ** 0.7
    totals: Counter[str] = Counter()
    for recording, amount in zip(recordings, spoken, strict=True):
        totals[recording.source.speaker] += amount
    chances = spoken * np.array([totals[r.source.speaker] for r in recordings]) ** (power - 1)
    return chances / chances.sum()


def _cut(recording: Recording, random: Generator) -> tuple[Array, Array, Array, Array]:
    """The spoken stretch, with a pause after it that is now and then long."""
    frames, spoken = len(recording.track), np.flatnonzero(recording.track)
    samples = np.pad(recording.samples, (MARGIN * HOP, (MARGIN + 1) * HOP))[: frames * HOP]
    samples = samples.reshape(frames, HOP).astype(np.float32)
    samples *= _RMS * 10 ** random.normal(0, 0.15) / (samples[spoken].std() + 1e-9)
    traits = np.full((frames, TRAITS), np.nan) if recording.traits is None else recording.traits
    kept = slice(max(0, spoken[0] - random.integers(12, 60)), spoken[-1] + 42)
    pause = (0, int(random.choice([0, 0, 0, 30, 150]) * random.random()))
    return (
        np.pad(samples[kept].clip(-32767, 32767).astype(np.int16), (pause, (0, 0))),
        np.pad((recording.aims[kept] - REST).astype(np.float16), (pause, (0, 0))),
        np.pad(recording.track[kept].astype(np.uint8), pause),
        np.pad(traits[kept].astype(np.float16), (pause, (0, 0)), constant_values=np.nan),
    )
