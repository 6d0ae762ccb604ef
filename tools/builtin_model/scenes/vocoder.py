"""The WORLD vocoder at the frame rate, and the unsteadiness that tells a voice from a tone."""

from typing import NamedTuple

import numpy as np
import pyworld
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from stream_inv.arrays import Array

from ..sources import HOP, RATE

HERTZ = np.linspace(0, RATE / 2, 513)
_FRAME_MS = 1000 * HOP / RATE
_FINE = 4  # synthesis steps in a frame, so that pitch and level can vary from cycle to cycle


class Voice(NamedTuple):
    pitch: Array  # (frames,) Hz, and 0 where there is no voicing
    envelope: Array  # (frames, bins) dB
    noisiness: Array  # (frames, bins), from 0 to 1

    def at(self, frames: Array) -> Voice:
        """At frame numbers that need not be whole."""
        return Voice(
            self.pitch[frames.round().astype(int)],
            between(self.envelope, frames),
            between(self.noisiness, frames),
        )

    def resized(self, ratio: float) -> Voice:
        """With every formant `ratio` times as high."""
        bins = np.minimum(np.arange(len(HERTZ)) / ratio, len(HERTZ) - 1)
        return Voice(self.pitch, *(between(rows.T, bins).T for rows in self[1:]))


def between(rows: Array, indices: Array) -> Array:
    """Rows at indices that need not be whole."""
    below = indices.astype(int)
    above = np.minimum(below + 1, len(rows) - 1)
    return rows[below] + (indices - below).astype(np.float32)[:, None] * (rows[above] - rows[below])


def analyse(audio: Array) -> Voice:
    audio = audio.astype(np.float64)
    rough, times = pyworld.dio(audio, RATE, frame_period=_FRAME_MS, allowed_range=0.2)
    pitch = pyworld.stonemask(audio, rough, times, RATE)
    power = pyworld.cheaptrick(audio, pitch, times, RATE)
    noisiness = pyworld.d4c(audio, pitch, times, RATE, threshold=0.0)
    return Voice(pitch, np.float32(10 * np.log10(power + 1e-14)), np.float32(noisiness))


def synthesise(voice: Voice, random: Generator, unsteadiness: float = 1) -> Array:
    """Audio with as many frames as the voice, with jitter and shimmer."""
    frames = len(voice.pitch)
    instants = np.minimum(np.arange(_FINE * frames) / _FINE, frames - 1)
    pitch, envelope, noisiness = voice.at(instants)
    glide = np.interp(instants, np.arange(frames), voice.pitch)
    pitch = np.where(np.abs(glide - pitch) < 0.1 * pitch, glide, pitch)
    roughness = unsteadiness * np.exp(random.uniform(-1.6, 1.3))
    pitch *= np.exp(0.006 * roughness * wander(random, len(pitch), 0.7))
    envelope += 0.4 * roughness * wander(random, len(pitch), 0.7)[:, None]
    rows = (np.ascontiguousarray(a, np.float64) for a in (np.exp(envelope / 4.343), noisiness))
    audio = pyworld.synthesize(pitch, *rows, RATE, _FRAME_MS / _FINE)
    return audio[: (frames - 1) * HOP].astype(np.float32)


def wander(random: Generator, length: int, smoothness: float) -> Array:
    """Smooth noise of unit variance."""
    noise = gaussian_filter1d(random.normal(size=length + 200), smoothness, mode="wrap")
    return noise[:length] / noise.std()


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def vibrato(random: Generator, frames: int) -> Array:
    """A factor on the pitch: a slow drift and a tremor always, and in a third of voices vibrato."""
    drift = log_uniform(random, 0.002, 0.025) * wander(random, frames, 30)
    tremor = log_uniform(random, 0.0015, 0.012) * wander(random, frames, 3)
    phase = np.cumsum(random.uniform(4, 7) * (1 + 0.08 * wander(random, frames, 10))) / 100
    depth = random.uniform(0.005, 0.06) * (random.random() < 0.33)
    return np.exp(drift + tremor + depth * np.sin(2 * np.pi * phase))


def with_effort(voice: Voice, random: Generator, effort: float) -> Voice:
    """From -1, soft and breathy, to 1, a shout: harder closure lifts the higher harmonics."""
    tilt = effort * (random.uniform(6, 14) * np.tanh(HERTZ / 1500) - 6 * np.exp(-HERTZ / 300))
    return Voice(voice.pitch, voice.envelope + np.float32(tilt), voice.noisiness ** (1.6**effort))


def whispered(voice: Voice, random: Generator) -> Voice:
    voice = voice.resized(random.uniform(1.0, 1.1))
    open_glottis = -random.uniform(18, 32) / (1 + (HERTZ / random.uniform(450, 900)) ** 3)
    quieter = gaussian_filter1d(np.float32(voice.pitch > 0), 1.5)[:, None] * (open_glottis - 6)
    return Voice(0 * voice.pitch, voice.envelope + quieter, np.ones_like(voice.noisiness))
