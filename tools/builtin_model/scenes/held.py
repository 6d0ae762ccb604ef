"""What people first try and read speech lacks: sounds held or said alone, and repeated syllables.

The sounds are real tokens, or vowels drawn from typical formants. The rules alone label them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft
from scipy.ndimage import gaussian_filter1d
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from stream_inv.arrays import Array

from ..labels.phones import VOWELS, without_stress
from ..labels.recordings import Recording, by_rules
from ..sources import HOP, Source
from .vocoder import (
    HERTZ,
    Voice,
    analyse,
    log_uniform,
    synthesise,
    vibrato,
    wander,
    whispered,
    with_effort,
)

# How often each sound is held, and a vowel's first three formants for a man who says it with care.
# Model-written from general phonetics.
_SOUNDS = {
    "i": (16, 275, 2250, 2980),
    "e": (12, 430, 2010, 2620),
    "ɛ": (5, 540, 1820, 2550),
    "æ": (2, 720, 1620, 2450),
    "a": (15, 760, 1270, 2550),
    "ɑ": (6, 690, 1100, 2550),
    "ʌ": (1.5, 640, 1230, 2500),
    "ɔ": (4, 530, 850, 2550),
    "o": (12, 440, 780, 2500),
    "u": (8, 305, 740, 2300),
    "ʉ": (4, 320, 1520, 2250),
    "ɯ": (10, 345, 1330, 2330),
    "y": (1, 285, 1720, 2120),
    "ø": (0.5, 420, 1500, 2250),
} | {
    "m": (3,),
    "n": (1.5,),
    "l": (1,),
    "s": (2,),
    "ʃ": (1.5,),
    "z": (0.7,),
}
_ONSETS = {"p": 5, "t": 4, "k": 4, "b": 3, "m": 4, "d": 1.5, "ɡ": 1.5, "n": 1.5} | dict.fromkeys(
    "l s ʃ f v w j h".split(), 0.7
)
# Sounds that show the same, and so need not be told apart.
_ALIKE = {"ɛ": "e", "æ": "a", "ɑ": "a", "ʌ": "a", "ɔ": "o", "ʉ": "ɯ"}
_SOURCE = Source("", "made", "", "", "", "train")


class Token(NamedTuple):
    labels: tuple[str, ...]
    edges: Array  # the frames at which its phones start, and its end
    audio: Array


def tokens(recordings: Sequence[Recording], random: Generator, most: int) -> list[Token]:
    """Long tokens of each held sound that their own spectrum tells apart: speech undershoots."""
    found = [t for t in _spans(recordings, 1) if t.labels[0] in _SOUNDS and np.ptp(t.edges) >= 8]
    random.shuffle(found)
    counts: Counter[str] = Counter()
    found = [t for t in found if counts.update(t.labels) or counts[t.labels[0]] <= most]
    cepstra = np.array([_cepstrum(token.audio) for token in found])
    classes = np.array([_ALIKE.get(token.labels[0], token.labels[0]) for token in found])
    names = np.unique(classes)
    judge = LinearDiscriminantAnalysis(priors=np.full(len(names), 1 / len(names)))
    chances = judge.fit(cepstra, classes).predict_proba(cepstra)
    least = np.where(classes == "ɯ", 0.25, 0.5)  # a central vowel is near all the others
    sure = chances[np.arange(len(found)), np.searchsorted(names, classes)] > least
    return [token for token, keep in zip(found, sure, strict=True) if keep]


def syllables(recordings: Sequence[Recording]) -> list[Token]:
    return [
        token
        for token in _spans(recordings, 2)
        if token.labels[0] in _ONSETS and token.labels[1] in VOWELS and token.labels[1] in _SOUNDS
        if (np.diff(token.edges) >= (6, 8)).all()
    ]


def choose_sounds(found: Sequence[Token], random: Generator, count: int) -> list[list[Token | str]]:
    """Scripts for `hold`: mostly one sound, and otherwise several joined without a break."""
    vowels = {name: sound[0] for name, sound in _SOUNDS.items() if name in VOWELS}
    real = _chooser(found, {name: sound[0] for name, sound in _SOUNDS.items()}, random)
    chances = np.array(list(vowels.values())) / sum(vowels.values())
    return [
        [next(real) for _ in range(size)]
        if random.random() < 0.6
        else list(random.choice(list(vowels), size, p=chances))
        for size in random.choice([1, 2, 4], count, p=[0.85, 0.1, 0.05])
    ]


def choose_tokens(found: Sequence[Token], random: Generator, count: int) -> list[Token]:
    """Vowels for `prolong`."""
    vowels = [token for token in found if token.labels[0] in VOWELS]
    chooser = _chooser(vowels, {name: sound[0] for name, sound in _SOUNDS.items()}, random)
    return [next(chooser) for _ in range(count)]


def choose_syllables(found: Sequence[Token], random: Generator, count: int) -> list[list[Token]]:
    """Scripts for `repeat`. Half are of open vowels, as in pa-ta-ka."""
    open_ones = [token for token in found if token.labels[1] in "aɑæʌ"]
    choosers = [_chooser(some, _ONSETS, random) for some in (found, open_ones)]
    sizes = random.choice([1, 2, 3], count, p=[0.55, 0.1, 0.35])
    return [[next(choosers[index % 2]) for _ in range(size)] for index, size in enumerate(sizes)]


def hold(script: Sequence[Token | str], random: Generator) -> Recording:
    size = log_uniform(random, 0.93, 1.42)
    sounds = [_drawn(s, size, random) if isinstance(s, str) else _middle(s) for s in script]
    names = [sound if isinstance(sound, str) else sound.labels[0] for sound in script]
    longest = random.choice([0.55, 3, 11], p=[0.68, 0.27, 0.05]) if names[0] in VOWELS else 2
    lengths = [round(100 * random.uniform(0.22, 1) * longest / len(script) ** 0.5) for _ in script]
    parts = []
    for sound, length in zip(sounds, lengths, strict=True):
        last = len(sound.pitch) - 1
        parts.append(sound.at((last * (0.5 + 0.25 * wander(random, length, 15))).clip(0, last)))
    voiced, envelope, noisiness = map(np.concatenate, zip(*parts, strict=True))
    frames = len(voiced)
    # Some people hold a vowel almost as steadily as an instrument holds a note.
    unsteadiness = random.uniform(0.15, 0.6) if random.random() < 0.4 else 1
    envelope = gaussian_filter1d(envelope, random.uniform(1, 4), axis=0)
    # Harmonics swell and fade a little by themselves.
    ripple = np.column_stack([wander(random, frames, random.uniform(2, 12)) for _ in range(10)])
    ripple *= unsteadiness * log_uniform(random, 0.1, 0.6)
    envelope += ripple @ np.cos(np.outer(range(10), HERTZ / 1700))

    pitch = np.median(voiced[voiced > 0]) if voiced.any() else 0
    pitch *= log_uniform(random, 0.85, 1.35)
    if random.random() < 0.2:
        pitch = log_uniform(random, max(pitch, 200), 1000)
    slope = random.normal(-0.15, 0.25) * (frames < 90 or random.random() < 0.15)
    contour = pitch * np.exp(slope * np.linspace(-0.5, 0.5, frames))
    contour *= vibrato(random, frames) ** unsteadiness
    contour *= np.exp(random.normal(-0.03, 0.06) * np.exp(-np.arange(frames) / 5))  # a scoop
    voice = Voice(contour.clip(60, 1050) * (voiced > 0), envelope, noisiness)
    voice = with_effort(voice, random, random.normal(0.1, 0.45))
    if random.random() < 0.04:
        voice = whispered(voice, random)
    return _perform(voice, names, lengths, random, unsteadiness)


def prolong(token: Token, random: Generator) -> Recording:
    """Holds a token by splicing its own waveform, which keeps the voice's breath and roughness."""
    grain, hop = 480, 240
    frames = round(100 * log_uniform(random, 0.3, 6))
    start, end = (token.edges[0] + np.ptp(token.edges) * np.array([0.15, 0.8])) * HOP
    audio = token.audio.astype(np.float32)
    grains = np.lib.stride_tricks.sliding_window_view(audio, grain)
    norms = np.sqrt(np.convolve(audio**2, np.ones(grain), "valid")) + 1
    count = frames * HOP // hop
    wanted = (start + end - grain) / 2 + (end - start - grain) / 4 * wander(random, count, 20)
    wanted = wanted.clip(100, len(grains) - hop - 101).astype(int)
    held, at = np.zeros((count + 1) * hop, np.float32), wanted[0]
    for index, near in enumerate(wanted):
        # The nearby grain that best carries on from the last one, so that the cycles line up.
        choices = slice(near - 100, near + 100)
        at = choices.start + np.argmax(grains[choices] @ grains[at + hop] / norms[choices])
        held[index * hop :][:grain] += grains[at] / norms[at] * np.hanning(grain)
    level = _swell(len(held) // HOP + 1, random).repeat(HOP)[: len(held)]
    return _in_silence(held * 10 ** (level / 20), [token.labels[0]], [frames], random)


def repeat(script: Sequence[Token], random: Generator) -> Recording:
    """Syllables said once, or over and over, in one pitch and at one pace."""
    voices, parts, names, lengths = [analyse(token.audio) for token in script], [], [], []
    pitch, pace = log_uniform(random, 90, 330), log_uniform(random, 8, 32)
    pause = random.choice([0, 0, 1]) * random.uniform(8, 40)
    for _ in range(random.choice([1, 3, 6]) if len(script) == 1 else random.integers(1, 4)):
        for token, voice in zip(script, voices, strict=True):
            new = np.array([np.diff(token.edges)[0] * random.uniform(0.9, 1.4), pace])
            new = (new * random.uniform(0.9, 1.1, 2)).round().astype(int)
            # The vowel stops short of its turn towards the next phone of the sentence.
            edges = token.edges - [0, 0, 0.3 * np.diff(token.edges)[1]]
            part = voice.at(np.interp(np.arange(new.sum()), [0, *np.cumsum(new)], edges))
            vowel = np.arange(new.sum()) >= new[0]
            level = part.envelope - part.envelope[vowel].max() + random.normal(0, 1.5)
            level[-3:] -= np.float32([[2], [5], [10]])
            tune = pitch * np.exp(random.normal(0, 0.03) - np.linspace(0, 0.08, len(level)))
            parts.append(
                Voice(tune * ((part.pitch > 0) | (vowel & (level.max(1) > -10))), level, part[2])
            )
            names += token.labels
            lengths += list(new)
            if pause:
                silent = parts[-1].at(np.full(round(pause), len(level) - 1.0))
                fade = np.minimum(12 * np.arange(1, round(pause) + 1), 70)[:, None]
                parts.append(silent._replace(envelope=silent.envelope - fade))
                names.append("_")
                lengths.append(round(pause))
    return _perform(Voice(*map(np.concatenate, zip(*parts, strict=True))), names, lengths, random)


def _perform(
    voice: Voice, names: list[str], lengths: list[int], random: Generator, unsteadiness: float = 1
) -> Recording:
    level = np.float32(_swell(len(voice.pitch), random))[:, None]
    audio = synthesise(voice._replace(envelope=voice.envelope + level), random, unsteadiness)
    return _in_silence(audio, names, lengths, random)


def _swell(count: int, random: Generator) -> Array:
    """Each frame's level in dB, with an attack and a release."""
    frames = np.arange(count)
    attack, release = log_uniform(random, 0.7, 5), log_uniform(random, 1, min(12, count / 4))
    level = -25 * (np.exp(-frames / attack) + np.exp(-frames[::-1] / release))
    level += random.uniform(0.2, 2) * wander(random, count, 25)
    return level - random.uniform(0, 8) * frames / count  # the breath runs out


def _in_silence(audio: Array, names: list[str], lengths: list[int], random: Generator) -> Recording:
    before, after = random.integers(2, 25), random.integers(5, 40)
    edges = (before + np.cumsum([0, *lengths]) - 0.5) / 100
    labels = [name + "1" * (name in VOWELS) for name in names]
    phones = list(zip(edges[:-1], edges[1:], labels, strict=True))
    return by_rules(_SOURCE, np.pad(audio, (before * HOP, after * HOP)), phones)


def _spans(recordings: Sequence[Recording], size: int) -> Iterator[Token]:
    """Every run of `size` phones whose vowels are not reduced, with 30 ms on each side."""
    for recording in recordings:
        for index in range(len(recording.phones) - size + 1):
            starts, ends, labels = zip(*recording.phones[index : index + size], strict=True)
            edges = np.ceil(100 * np.array([*starts, ends[-1]])).astype(int)
            first, last = edges[0] - 3, edges[-1] + 3
            inside = first >= 0 and last * HOP <= len(recording.samples)
            if inside and last - first < 60 and not labels[-1].endswith("0"):
                audio = recording.samples[first * HOP : last * HOP]
                yield Token(tuple(map(without_stress, labels)), edges - first, audio)


def _chooser(
    found: Sequence[Token], shares: dict[str, float], random: Generator
) -> Iterator[Token]:
    counts = Counter(token.labels[0] for token in found)
    # A sound with few tokens is not worn out.
    weights = np.array([shares[t.labels[0]] / (counts[t.labels[0]] + 15) for t in found])
    while True:
        yield from (
            found[index] for index in random.choice(len(found), 500, p=weights / weights.sum())
        )


def _cepstrum(audio: Array) -> Array:
    """Of the 50 ms at the middle, on a scale like the mel scale, and with the harmonics bridged."""
    middle = audio[len(audio) // 2 - 400 :][:800] * np.hanning(800)
    power = gaussian_filter1d(np.abs(fft.rfft(middle, 1024)) ** 2, 4)
    warped = np.interp(np.geomspace(800, 8200, 64) - 700, HERTZ, np.log(power + 1))
    return fft.dct(warped, norm="ortho")[1:21]


def _middle(token: Token) -> Voice:
    voice = analyse(token.audio)
    voice = voice.at(token.edges[0] + np.ptp(token.edges) * np.linspace(0.35, 0.6, 4))
    pitch = np.median(voice.pitch) or 160.0
    voiceless = token.labels[0] in "sʃ"
    noisiness = voice.noisiness if voiceless else np.minimum(voice.noisiness, 0.03 + HERTZ / 6000)
    level = _levelled(voice.envelope)
    return Voice(
        np.full(4, 0.0 if voiceless else pitch),
        level - 8 * (token.labels[0] not in VOWELS),
        noisiness,
    )


def _drawn(vowel: str, size: float, random: Generator) -> Voice:
    """Four nearby spectra of a vowel: a glottal source through a tube's resonances."""
    formants = np.array([*_SOUNDS[vowel][1:], *range(3500, 16_000, 1000)], float)
    formants *= size * np.exp(random.normal(0, 0.04, len(formants)))
    formants[:2] *= np.exp(random.normal(0, (0.07, 0.035)))
    widths = (45 + 0.035 * formants + 6e-6 * formants**2) * random.lognormal(0, 0.35, len(formants))
    moved = formants * (1 + np.outer(np.linspace(-1, 1, 4), random.normal(0, 0.02, len(formants))))
    ratio = (HERTZ[:, None, None] / moved) ** 2
    resonances = -10 * np.log10((1 - ratio) ** 2 + ratio * (widths / moved) ** 2).sum(axis=2).T
    # The resonances that are left out, above these, would lift the high frequencies.
    resonances += 4.34 * (HERTZ / size) ** 2 / 8e6
    source = -random.uniform(7, 16) * np.log10(1 + (HERTZ / log_uniform(random, 120, 500)) ** 2)
    trough = random.uniform(0, 25) * np.exp(
        -(((HERTZ / size - random.uniform(4200, 5600)) / 700) ** 2)
    )
    envelope = resonances + source - trough - random.uniform(0, 20) * (HERTZ / 8000) ** 2
    breath = 10 ** (-random.uniform(1.2, 2.6) * (1 - HERTZ / 8000) ** random.uniform(0.7, 2.5))
    pitch = 115 * size**3.2 * log_uniform(random, 0.8, 1.4)
    return Voice(np.full(4, pitch), np.float32(_levelled(envelope)), np.tile(breath, (4, 1)))


def _levelled(envelope: Array) -> Array:
    return envelope - 10 * np.log10(np.sum(10 ** (envelope / 10), axis=-1, keepdims=True))
