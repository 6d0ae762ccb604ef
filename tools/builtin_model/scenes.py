"""Augmentation: a voice of another size and pace, in a room, in noise, through a microphone."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from scipy import fft

from stream_inv.anatomy import REST
from stream_inv.arrays import Array
from stream_inv.audio.pcm import RATE

from .voices import MARGIN, Recording

_UNHEARD_NOISE = "sea-waves"  # a whole kind of noise is kept out of training


@dataclass(frozen=True)
class Surroundings:
    noises: dict[str, Array]
    rooms: list[Array]  # impulse responses that start at the direct sound

    @classmethod
    def load(cls, noise: Path, rooms: Path, *, held_out: bool) -> "Surroundings":
        clips = {
            f"{path.parent.name}/{path.stem}": soundfile.read(path, dtype="float32")[0]
            for index, path in enumerate(sorted(noise.glob("*/*")))
            if (index % 6 == 0 or path.parent.name == _UNHEARD_NOISE) == held_out
        }
        responses = [
            soundfile.read(path, dtype="float32")[0]
            for index, path in enumerate(sorted(rooms.glob("*.flac")))
            if (index % 5 == 0) == held_out
        ]
        return cls(clips, [room[max(0, np.abs(room).argmax() - 8) :] for room in responses])


@dataclass(frozen=True)
class Scene:
    samples: Array
    hop: int  # a hop other than 160 samples changes the pace alone
    aims: Array  # (frames, 14)
    track: Array  # (frames,)


class SceneMaker:
    """Draws scenes of up to about 15 seconds at random."""

    def __init__(self, voices: list[Recording], surroundings: Surroundings, seed: int) -> None:
        by_speaker = defaultdict(list)
        for recording in voices:
            by_speaker[recording.collection, recording.speaker].append(recording)
        self.speakers = list(by_speaker.values())
        # Speakers with little speech are heard a little more than their share.
        share = np.array([sum(np.count_nonzero(r.track) for r in s) for s in self.speakers]) ** 0.85
        self.chances = share / share.sum()
        self.noises, self.rooms = list(surroundings.noises.values()), surroundings.rooms
        self.random = np.random.default_rng(seed)

    def draw(self) -> Scene:
        random = self.random
        frames = int(random.choice([512, 768, 1024, 1280]))
        speech, aims, track = self._script(frames, silent=random.random() < 0.06)
        # Resampling by changing the transform's length scales the vocal tract and the pitch.
        size = fft.next_fast_len(int(len(speech) * np.exp(random.normal(0, 0.08))), real=True)
        spectrum = np.zeros(size // 2 + 1, np.complex64)
        original = fft.rfft(speech)[: len(spectrum)]
        spectrum[: len(original)] = original
        if random.random() < 0.4:
            spectrum *= fft.rfft(self._room(), size)
        stretch = size / len(speech)
        hop = int(np.clip(160 * stretch * np.exp(random.normal(0.02, 0.11)), 120, 220))
        source = np.arange(0, frames - 1, hop / 160 / stretch)
        below, nearest = source.astype(int), np.round(source).astype(int)
        aims = aims[below] + (source - below)[:, None] * (aims[below + 1] - aims[below])

        power = _power(spectrum) / max(np.mean(track > 0), 0.05) or 1.0
        spectrum += self._noise(size) * np.float32(np.sqrt(power))
        if random.random() < 0.05:  # upsampling from 8 kHz with a short filter leaves an image
            middle = len(spectrum) // 2
            spectrum[middle : 2 * middle] = spectrum[middle:0:-1].conj()
            spectrum *= self._band(len(spectrum), 1, random.uniform(3400, 3900))
        samples = fft.irfft(spectrum * self._microphone(len(spectrum)), size)
        return Scene(self._convert(samples), hop, aims.astype(np.float32), track[nearest])

    def _script(self, frames: int, silent: bool) -> tuple[Array, Array, Array]:
        """One speaker's recordings, cut at pauses where possible, with gaps between them."""
        random = self.random
        speech = np.zeros((frames, 160), np.float32)
        aims, track = np.tile(REST, (frames, 1)), np.zeros(frames, np.int64)
        recordings = self.speakers[random.choice(len(self.speakers), p=self.chances)]
        at = int(random.choice([0, 0, 20, 150]) * random.random())
        while at < frames - 60 and not silent:
            recording = recordings[random.integers(len(recordings))]
            blocks = recording.samples[: len(recording.samples) // 160 * 160].reshape(-1, 160)
            spoken = np.flatnonzero(recording.track) - MARGIN
            first, last = max(0, spoken[0] - random.integers(5, 45)), spoken[-1] + 40
            if at < 20 and last - first > frames:
                first = random.integers(first, last - frames + 1)
            count = min(last, len(blocks), first + frames - at) - first
            speech[at : at + count] = blocks[first : first + count]
            labelled = min(count + MARGIN, frames - at) if first + count == len(blocks) else count
            labels = slice(first + MARGIN, first + MARGIN + labelled)
            aims[at : at + labelled] = recording.aims[labels]
            track[at : at + labelled] = recording.track[labels]
            at += count + int(random.choice([0, 0, 0, 30, 200]) * random.random())
        return speech.ravel(), aims, track

    def _room(self) -> Array:
        response = self.rooms[self.random.integers(len(self.rooms))].copy()
        response[40:] *= self.random.uniform(0.2, 1.1)  # the distance to the microphone
        return response

    def _noise(self, size: int) -> Array:
        """A spectrum of noise, for speech of unit power."""
        random, bins = self.random, size // 2 + 1
        hiss = random.standard_normal(2 * bins, np.float32).view(np.complex64)
        hertz = np.linspace(30, RATE / 2, bins, dtype=np.float32)
        hiss *= hertz ** np.float32(random.uniform(-1.1, 0.1))
        if random.random() < 0.25:
            hiss *= self._curve(bins, 6.0)
        if random.random() < 0.15:  # mains hum, or a fan's whine
            pitch = random.choice([50, 60, random.uniform(80, 600)])
            harmonics = (np.arange(1, 9) * pitch * size / RATE).astype(int)
            hiss[harmonics] += np.sqrt(_power(hiss)) * random.exponential(0.5, 8)
        kind = random.random()
        sources = [(hiss, random.uniform(5, 35) if kind < 0.2 else random.uniform(35, 90))]
        if kind > 0.65:
            clip = self.noises[random.integers(len(self.noises))]
            length = int(size * np.exp(random.normal(0, 0.15)))
            clip = np.resize(np.roll(clip, random.integers(len(clip))), max(size, length))
            clip = clip[np.linspace(0, length - 1, size).astype(int)]
            sources.append((fft.rfft(clip), random.uniform(3, 28)))
        return sum(
            noise * np.float32(10 ** (-snr / 20) / np.sqrt(_power(noise) + 1e-20))
            for noise, snr in sources
        )

    def _curve(self, bins: int, spread_db: float) -> Array:
        """A random smooth frequency response."""
        knots = np.linspace(0, 1, self.random.integers(3, 12))
        coarse = np.interp(
            np.linspace(0, 1, 256) ** 0.5, knots, self.random.normal(0, spread_db, len(knots))
        )
        return np.repeat(10 ** (coarse / 20), -(-bins // 256))[:bins].astype(np.float32)

    def _microphone(self, bins: int) -> Array:
        random = self.random
        low, high, kind = random.choice([1, random.uniform(40, 250)]), 1e5, random.random()
        if kind < 0.07:
            low, high = random.uniform(200, 350), random.uniform(3300, 3700)  # a telephone
        elif kind < 0.15:
            high = random.uniform(3500, 4000)  # audio sampled at 8 kHz
        elif kind < 0.45:
            high = random.uniform(5000, 8000)
        return self._band(bins, low, high) * self._curve(bins, random.uniform(0, 6))

    def _band(self, bins: int, low: float, high: float) -> Array:
        hertz = np.linspace(1, RATE / 2, 512)
        band = 1 / (1 + (low / hertz) ** 3) / (1 + (hertz / high) ** self.random.uniform(15, 60))
        band += 10 ** self.random.uniform(-5, -2.5)
        return np.repeat(band, -(-bins // 512))[:bins].astype(np.float32)

    def _convert(self, samples: Array) -> Array:
        """Level, clipping, quantisation, and stretches of digital silence."""
        random = self.random
        peak_db = random.uniform(0, 8) if random.random() < 0.04 else random.uniform(-45, -1)
        samples = np.clip(samples * np.float32(10 ** (peak_db / 20) / np.abs(samples).max()), -1, 1)
        if random.random() < 0.6:
            samples = np.round(samples * 32768) / 32768
        if random.random() < 0.15:  # a noise gate that lets nothing through
            blocks = samples[: len(samples) // 160 * 160].reshape(-1, 160)
            peaks = np.convolve(np.abs(blocks).max(axis=1), np.ones(7), "same")
            blocks[peaks < peaks.max() * 10 ** random.uniform(-3, -2)] = 0
        return samples


def _power(spectrum: Array) -> float:
    return float(np.vdot(spectrum, spectrum).real)
