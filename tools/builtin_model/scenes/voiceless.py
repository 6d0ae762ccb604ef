"""Sounds with no voice, made at random: sampled instruments, synthesisers, buzz and surges."""

from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import fft

from stream_inv.arrays import Array

from ..sources import RATE
from .vocoder import analyse, log_uniform, synthesise, wander

_LENGTH = 8 * RATE
_TIME = np.arange(_LENGTH) / RATE
_SUNG_PROGRAMS = (52, 53, 54, 85, 91, 94, 121)  # General MIDI's choirs, voices and breath
_PROGRAMS = [program for program in range(120) if program not in _SUNG_PROGRAMS]
_SUSTAINED = [program for program in _PROGRAMS if 16 <= program < 24 or 40 <= program < 96]
_SOLO = [*range(40, 44), *range(56, 61), *range(64, 76), 110, 111]  # the most like a voice


def instruments(soundfont: Path, random: Generator, count: int) -> list[Array]:
    """Random tunes for one to three General MIDI instruments, most of them with long notes."""
    import tinysoundfont  # only `--soundfont` needs it

    synth = tinysoundfont.Synth(samplerate=RATE)
    font, clips = synth.sfload(str(soundfont)), []
    for _ in range(count):
        events = []
        for channel in range(random.choice([1, 1, 2, 3])):
            programs = (_PROGRAMS, _SUSTAINED, _SOLO, _SOLO)[random.integers(4)]
            synth.program_select(channel, font, 0, int(random.choice(programs)))
            for start, end, note in _tune(random):
                events += [
                    (start, channel, note, random.integers(50, 120)),
                    (end, channel, note, 0),
                ]
        parts, now = [], 0
        for at, channel, note, velocity in [*sorted(events), (_LENGTH, 0, 0, 0)]:
            if at > now:
                parts.append(np.frombuffer(synth.generate_simple(at - now), np.float32)[::2])
            now = at
            synth.noteon(channel, note, int(velocity)) if velocity else synth.noteoff(channel, note)
        synth.sounds_off()
        swell = random.uniform(0, 0.3) * wander(random, 800, log_uniform(random, 5, 40))
        clip = np.concatenate(parts) * np.exp(np.interp(100 * _TIME, range(800), swell))
        if len({channel for _, channel, *_ in events}) == 1 and random.random() < 0.25:
            clip = synthesise(analyse(clip), random, 0.4)  # or the vocoder would mean a voice
        clips.append(clip)
    return clips


def synthesiser(random: Generator) -> Array:
    """A tune in one fixed waveform, perhaps doubled out of tune or with a regular vibrato."""
    pitch, level = np.full(_LENGTH, 100.0), np.zeros(_LENGTH)
    attack, decay = log_uniform(random, 0.002, 0.2), log_uniform(random, 0.15, 30)
    for start, end, note in _tune(random):
        pitch[start:], age = 440 * 2 ** ((note - 69) / 12), _TIME[: end - start]
        level[start:end] = (1 - np.exp(-age / attack)) * np.exp(-age / decay)
    depth = random.uniform(0, 0.02) * (random.random() < 0.3)
    phase = np.cumsum(pitch * (1 + depth * np.sin(random.uniform(25, 45) * _TIME))) / RATE
    cycle = _waveform(random, int(7000 / np.median(pitch)))
    detunings = [1, 1 + random.uniform(0.001, 0.01)][: random.integers(1, 3)]
    return level * sum(cycle[(phase * d * len(cycle)).astype(int) % len(cycle)] for d in detunings)


def buzz(random: Generator) -> Array:
    """Mains hum and its harmonics, or a motor, over hiss."""
    pitch = random.choice([50, 60, 100, 120, log_uniform(random, 40, 400)])
    cycle = _waveform(random, int(log_uniform(random, 600, 7900) / pitch))
    tone = cycle[(pitch * _TIME * len(cycle)).astype(int) % len(cycle)]
    return tone + log_uniform(random, 0.003, 1) * _hiss(random)


def surge(random: Generator) -> Array:
    """Coloured noises that swell and fade."""
    swells = (
        wander(random, 800, log_uniform(random, 8, 120)).repeat(RATE // 100) for _ in range(2)
    )
    return sum(_hiss(random) * np.exp(random.uniform(0.2, 1.2) * swell) for swell in swells)


def _tune(random: Generator) -> list[tuple[int, int, int]]:
    """Each note's first and last sample and its MIDI number."""
    beat, note, notes, at = log_uniform(random, 0.12, 1.6), int(random.integers(38, 84)), [], 0
    while at < _LENGTH:
        length = int(RATE * beat * random.choice([0.5, 1, 1, 2, 3]))
        notes.append((at, min(at + int(length * random.choice([0.7, 0.98, 0.98])), _LENGTH), note))
        at, note = at + length, int(np.clip(note + random.integers(-5, 6), 30, 90))
    return notes


def _waveform(random: Generator, harmonics: int) -> Array:
    numbers = np.arange(1, max(harmonics, 1) + 1)
    levels = numbers ** -random.uniform(0, 2) * random.lognormal(
        0, random.uniform(0, 1), len(numbers)
    )
    levels[1::2] *= random.choice([1, 1, 0.03])  # a square wave has only odd harmonics
    cycle = fft.irfft(np.append(0, levels * np.exp(2j * np.pi * random.random(len(levels)))), 2**15)
    return cycle / cycle.std()


def _hiss(random: Generator) -> Array:
    hertz = np.linspace(40, RATE / 2, _LENGTH // 2 + 1)
    colour = hertz ** random.uniform(-1.2, 0) / (1 + (log_uniform(random, 20, 700) / hertz) ** 2)
    hiss = fft.irfft(fft.rfft(random.normal(size=_LENGTH)) * colour)
    return hiss / hiss.std()
