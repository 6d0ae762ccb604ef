"""Recordings and their labels: drafted by rules from the phones, then redrawn by the teacher."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import distance_transform_edt, median_filter

from stream_inv.anatomy import CHANNELS, stop_at_contact
from stream_inv.arrays import Array

from ..sources import HOP, Source, level_db
from .formants import track_formants, unexplained
from .gestures import articulate, closures, phone_track
from .phones import SILENCE, SYMBOLS, VOWELS, Timed
from .probe import Probe, at_frame_rate

MARGIN = 45  # frames of silence labelled beyond each end of a recording
LEAST_AGREEMENT = 0.8  # r between teacher and rules, under which an alignment is not believed
# The teacher's share of each channel. The rules know the velum's timing better than its probe does.
_SHARE = np.array([0.5 if name.startswith("velum") else 0.8 for name in CHANNELS])
_GAIN = 1.12  # a ridge probe moves less than what it was fitted to
_SWITCH = 12.0  # what a change of phone costs in the teacher's transcript, in its log likelihoods


@dataclass(frozen=True)
class Recording:
    source: Source
    samples: Array  # int16 at 16 kHz
    phones: list[Timed]
    aims: Array  # (frames + 2 * MARGIN, 14), past contact
    track: Array  # (frames + 2 * MARGIN,) indices into SYMBOLS
    traits: Array | None = None  # (frames + 2 * MARGIN, TRAITS), the teacher's
    aligned: bool = False  # whether `phones` is an alignment of the transcript
    believed: bool = False  # whether the teacher agrees with that alignment

    @property
    def audio(self) -> Array:
        return self.samples / np.float32(32768)

    def labels(self, *, past_contact: bool = False) -> tuple[Array, Array]:
        """The position and the phone of each frame of the audio."""
        aims = self.aims[MARGIN:-MARGIN].astype(np.float64)
        return aims if past_contact else stop_at_contact(aims), self.track[MARGIN:-MARGIN]


def at_full_scale(audio: Array) -> Array:
    return (audio / (np.abs(audio).max() + 1e-9) * 32767).astype(np.int16)


def by_rules(
    source: Source, audio: Array, phones: list[Timed], formants: Array | None = None
) -> Recording:
    level = np.pad(level_db(audio), MARGIN, constant_values=-100)
    aims = articulate(_shifted(phones), level, formants).astype(np.float32)
    samples = at_full_scale(audio)
    return Recording(source, samples, phones, aims, phone_track(_shifted(phones), len(level)))


def draft(speaker: Sequence[tuple[Source, Array, list[Timed]]]) -> list[Recording]:
    """One speaker's recordings by the rules, with the vowels corrected by their formants."""
    first = [by_rules(*item) for item in speaker]
    if not any(recording.phones for recording in first):
        return first
    hertz = [np.pad(track_formants(audio), ((MARGIN, MARGIN), (0, 0))) for _, audio, _ in speaker]
    residuals = unexplained(hertz, [r.aims for r in first], [r.track for r in first])
    return [
        replace(by_rules(*item, residual), aligned=bool(item[2]))
        for item, residual in zip(speaker, residuals, strict=True)
    ]


def agreement(recording: Recording, outputs: Array) -> float:
    """The mean r, within speech, between a draft and the probe's outputs for it."""
    aims, track = recording.labels(past_contact=True)
    spoken = track > 0
    if spoken.sum() < 10:
        return 0.0
    pair = np.stack([aims[spoken], at_frame_rate(outputs, len(aims))[0][spoken]])
    pair -= pair.mean(axis=1, keepdims=True)
    return float(np.mean(pair.prod(axis=0).mean(axis=0) / (pair.std(axis=1).prod(axis=0) + 1e-9)))


def redraw(probe: Probe, recording: Recording, outputs: Array) -> Recording:
    """Blend a draft with the teacher, who also transcribes what has no alignment to believe."""
    source, audio = recording.source, recording.audio
    if source.collection == "singing" and source.text:
        return by_rules(source, audio, _sung_vowel(source.text, audio))
    movement, traits = at_frame_rate(outputs, 1 + len(audio) // HOP)
    believed = agreement(recording, outputs) >= LEAST_AGREEMENT
    # Test voices keep every alignment, so that the teacher does not choose what is scored.
    if not (believed or recording.aligned and source.part != "train"):
        scores = probe.phone_scores(traits)
        if source.collection == "singing":  # the teacher knows only speech
            scores[_sounding(audio), 0] -= 100
        recording = by_rules(source, audio, _transcribe(scores))

    movement, traits = (np.pad(a, ((MARGIN, MARGIN), (0, 0)), "edge") for a in (movement, traits))
    spoken = recording.track > 0
    if spoken.any():  # the anatomy is nominal, so the voice and the microphone give no offset
        movement = _GAIN * (movement - movement[spoken].mean(0)) + recording.aims[spoken].mean(0)
    near_speech = np.interp(distance_transform_edt(~spoken), [8, 30], [1, 0])[:, None]
    # A linear probe undershoots closures, so there the rules lead.
    share = _SHARE * near_speech * (1 - 0.7 * closures(_shifted(recording.phones), len(spoken)))
    aims = (recording.aims + share * (movement - recording.aims)).astype(np.float32)
    return replace(recording, aims=aims, traits=traits.astype(np.float16), believed=believed)


def runs(track: Array) -> list[Timed]:
    """Timed labels from each frame's index into SYMBOLS."""
    phones, start = [], 0
    for index, run in itertools.groupby(track):
        symbol, end = SYMBOLS[index], start + len(list(run))
        phones.append(((start - 0.5) / 100, (end - 0.5) / 100, symbol + "1" * (symbol in VOWELS)))
        start = end
    return phones


def _transcribe(scores: Array) -> list[Timed]:
    """Viterbi's path through the phones."""
    totals = scores.copy()
    for frame in range(1, len(scores)):
        totals[frame] += np.maximum(totals[frame - 1], totals[frame - 1].max() - _SWITCH)
    track = totals.argmax(axis=1)
    for frame in range(len(scores) - 2, -1, -1):
        if totals[frame, track[frame + 1]] >= totals[frame, track[frame]] - _SWITCH:
            track[frame] = track[frame + 1]
    return runs(track)


def _sounding(audio: Array) -> Array:
    """Where an unaccompanied voice sounds."""
    level = level_db(audio)
    return median_filter(level > np.quantile(level, 0.95) - 25, 9)


def _sung_vowel(vowel: str, audio: Array) -> list[Timed]:
    return runs(np.where(_sounding(audio), SYMBOLS.index(vowel), SYMBOLS.index(SILENCE)))


def _shifted(phones: list[Timed]) -> list[Timed]:
    return [(start + MARGIN / 100, end + MARGIN / 100, name) for start, end, name in phones]
