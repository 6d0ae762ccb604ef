"""Real sentences said another way by the vocoder: high, shouted, whispered, drawled or sung."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from stream_inv.arrays import Array

from ..labels.phones import SYMBOLS, VOWELS
from ..labels.recordings import MARGIN, Recording, at_full_scale, runs
from .vocoder import (
    Voice,
    analyse,
    between,
    log_uniform,
    synthesise,
    vibrato,
    whispered,
    with_effort,
)

_STYLES = {"high": 0.3, "shout": 0.12, "whisper": 0.13, "drawl": 0.25, "song": 0.2}
_IS_VOWEL = np.isin(SYMBOLS, list(VOWELS))
_LONGEST = 450  # frames of the original


def restyle(recording: Recording, random: Generator) -> Recording:
    style = random.choice(list(_STYLES), p=list(_STYLES.values()))
    voice = analyse(recording.audio[: _LONGEST * 160])
    track = recording.track[MARGIN:][: len(voice.pitch)]
    instants = _timing(track, style, random)
    voice, voiced = voice.at(instants), voice.pitch > 0
    usual = np.median(voice.pitch[voice.pitch > 0]) if voiced.any() else 150
    if style == "high":
        pitch = log_uniform(random, 260, 800)
        voice = voice.resized(random.uniform(1.0, 1.2) * (210 / min(usual, 210)) ** 0.25)
        voice = with_effort(voice, random, random.uniform(-0.5, 0.7))
        voice = voice._replace(pitch=np.minimum(voice.pitch * pitch / usual, 1050))
    elif style == "shout":
        voice = with_effort(
            voice.resized(random.uniform(1, 1.08)), random, random.uniform(0.7, 1.3)
        )
        voice = voice._replace(pitch=np.minimum(voice.pitch * random.uniform(1.4, 2.4), 1050))
    elif style == "whisper":
        voice = whispered(voice, random)
    elif style == "song":
        voice = _sung(voice, _IS_VOWEL[track[instants.round().astype(int)]], usual, random)

    end = instants[-1] + 1 + np.arange(MARGIN)
    labelled = MARGIN + np.concatenate([np.arange(-MARGIN, 0), instants, end])
    labelled = np.minimum(labelled, len(recording.track) - 1)
    nearest, audio = labelled.round().astype(int), synthesise(voice, random)
    track = recording.track[nearest]
    track[-MARGIN:] = 0  # the sentence may have been cut short
    aims = between(recording.aims, labelled)
    aims[-MARGIN:] += np.linspace(0, 1, MARGIN)[:, None] * (recording.aims[0] - aims[-MARGIN:])
    return replace(
        recording,
        samples=at_full_scale(audio),
        phones=runs(track[MARGIN:-MARGIN]),
        aims=aims,
        track=track,
        traits=None,
    )


def _timing(track: Array, style: str, random: Generator) -> Array:
    """The original's instant for each new frame. Vowels are lengthened most at their middles."""
    slowness = np.ones(len(track))
    if style in ("drawl", "song"):
        slowness *= random.uniform(1, 1.5)
        for start, end, name in runs(track):
            span = slice(round(100 * start + 0.5), round(100 * end + 0.5))
            if name[-1].isdigit():
                extra = log_uniform(random, 3, 70 if style == "song" else 25)
                middle = np.hanning(span.stop - span.start + 2)[1:-1] ** 2
                slowness[span] += extra * middle / middle.sum()
    elapsed = np.cumsum(slowness) - slowness[0]
    return np.interp(np.arange(min(int(elapsed[-1]), 900) + 1), elapsed, np.arange(len(track)))


def _sung(voice: Voice, vowel: Array, usual: float, random: Generator) -> Voice:
    """A new note of the scale for each vowel."""
    syllable = np.cumsum(np.diff(vowel.astype(int), prepend=0) > 0)
    semitones = np.cumsum(random.integers(-4, 5, syllable[-1] + 1)).clip(-7, 7)[syllable]
    key = usual * log_uniform(random, 1, 3.5)
    melody = key * 2 ** (gaussian_filter1d(semitones.astype(float), 3) / 12)
    pitch = np.minimum(melody * vibrato(random, len(melody)), 1050) * ((voice.pitch > 0) | vowel)
    noisiness = np.where(vowel[:, None], voice.noisiness**1.5, voice.noisiness)
    return with_effort(Voice(pitch, voice.envelope, noisiness), random, random.uniform(-0.4, 0.6))
