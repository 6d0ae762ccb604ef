"""How far the output holds when the same speech is heard under worse conditions."""

from pathlib import Path

import numpy as np
from scipy import signal

from stream_inv import Inverter
from stream_inv.arrays import Array
from stream_inv.evaluation.metrics import correlation
from stream_inv.model.parameters import Model

from .. import sources
from ..labels.recordings import Recording


def against_clean(model: Model, voices: list[Recording], data: Path) -> dict[str, float]:
    """Mean r, over all frames together, against the output on the clean audio."""
    random, rooms = np.random.default_rng(0), sources.rooms(data, "test")
    noises = [sources.read(path) for path in sources.noises(data, "test")]
    music = [sources.read(path) for path in sources.music(data, "test")]

    def noisy(audio: Array, noise: Array | None = None) -> Array:
        noise = np.resize(
            noises[random.integers(len(noises))] if noise is None else noise, len(audio)
        )
        return audio + noise * audio.std() / (noise.std() + 1e-9) / 10**0.5

    def in_room(audio: Array) -> Array:
        return signal.fftconvolve(audio, rooms[random.integers(len(rooms))])[: len(audio)]

    telephone = signal.butter(4, [300, 3400], "band", fs=16_000, output="sos")
    conditions = {
        "clean": lambda audio: audio,
        "30 dB quieter, rounded to 16 bits": lambda audio: (
            np.round(audio * 32768 / 10**1.5) / 32768
        ),
        "unheard noises at 10 dB SNR": noisy,
        "white noise at 10 dB SNR": lambda audio: noisy(audio, random.normal(size=len(audio))),
        "unheard rooms": in_room,
        "unheard rooms and noises at 10 dB SNR": lambda audio: noisy(in_room(audio)),
        "a thin microphone, +6 dB an octave": lambda audio: signal.lfilter([1, -0.95], 1, audio),
        "a telephone band": lambda audio: signal.sosfilt(telephone, audio),
        "unheard music at 10 dB SNR": lambda audio: noisy(
            audio, music[random.integers(len(music))]
        ),
        "sampled at 8 kHz": lambda audio: signal.resample_poly(audio, 1, 2),
    }
    outputs, recordings = {}, [sources.read(data / voice.source.name) for voice in voices]
    for name, change in conditions.items():
        inverter = Inverter(8_000 if "8 kHz" in name else 16_000, model)
        tracks = []
        for audio in recordings:
            changed = change(audio)
            frames = inverter.invert(changed / max(1, np.abs(changed).max()))
            tracks.append(frames.position[: len(audio) // 160])
        outputs[name] = np.concatenate(tracks)
    clean = outputs.pop("clean")
    return {name: correlation(clean, output).mean() for name, output in outputs.items()}


def stillness(model: Model, data: Path) -> dict[str, float]:
    """The largest standard deviation of any channel, in mm, over 30 s of noise after the first."""
    white = np.random.default_rng(1).normal(size=31 * 16_000)
    slope = np.maximum(np.fft.rfftfreq(len(white), 1 / 16_000), 20)
    pink, brown = (np.fft.irfft(np.fft.rfft(white) / slope**power) for power in (0.5, 1))
    hum = pink + 3 * pink.std() * signal.sawtooth(np.arange(len(white)) * 2 * np.pi * 50 / 16_000)
    sounds = {"white": [white], "pink": [pink], "brown": [brown], "mains hum": [hum]}
    for path in sources.noises(data, "test"):
        if (kind := path.parent.name) in ("rain", "helicopter", "sea-waves"):
            clip = np.resize(sources.read(path), len(white))
            sounds.setdefault(f"unheard {kind}", []).append(clip)
    inverter = Inverter(model=model)
    return {
        name: max(
            inverter.invert(0.003 * c / c.std()).position[100:].std(axis=0).max() for c in clips
        )
        for name, clips in sounds.items()
    }


def after_ten_minutes(model: Model, voices: list[Recording]) -> dict[str, float]:
    """Mean r against the labels for eight recordings, each at the end of a long stream."""
    length = 600 * 16_000
    chosen = [v for v in voices if len(v.samples) > 10 * 16_000] or voices[:1]
    chosen = chosen[:: max(1, len(chosen) // 8)][:8]
    truth, inverter = np.concatenate([voice.labels()[0] for voice in chosen]), Inverter(model=model)
    before = {
        "nothing": np.zeros(0),
        "digital silence": np.zeros(length),
        "quiet noise": np.random.default_rng(2).normal(0, 5e-4, length),
        "other people's speech": np.resize(np.concatenate([v.audio for v in voices]), length),
    }
    results = {}
    for name, audio in before.items():
        streams = (inverter.invert(np.append(audio, voice.audio)) for voice in chosen)
        tracks = [frames.position[len(audio) // 160 :] for frames in streams]
        results[name] = correlation(np.concatenate(tracks), truth).mean()
    return results
