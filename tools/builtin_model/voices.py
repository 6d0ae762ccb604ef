"""Aligned speech with its labels, split by speaker into training, tuning and test voices."""

import json
import zlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from stream_inv.anatomy import stop_at_contact
from stream_inv.arrays import Array
from stream_inv.files import replacing

from .formants import track_formants, unexplained
from .gestures import Phone, articulate, phone_track

ALIGNMENTS = "alignments.jsonl"
MARGIN = 45  # frames of silence labelled beyond each end of a recording


@dataclass(frozen=True)
class Recording:
    speaker: str
    collection: str
    samples: Array  # int16 at 16 kHz
    phones: list[Phone]
    aims: Array  # (frames + 2 * MARGIN, 14), past contact
    track: Array  # (frames + 2 * MARGIN,) indices into PHONES

    def labels(self, *, past_contact: bool = False) -> tuple[Array, Array]:
        """The position and the phone of each frame of the audio."""
        aims = self.aims[MARGIN:-MARGIN].astype(np.float64)
        return aims if past_contact else stop_at_contact(aims), self.track[MARGIN:-MARGIN]


def load_voices(work: Path, part: str) -> list[Recording]:
    """The aligned recordings of one part: "train", "tune" or "test"."""
    by_speaker: dict[Path, dict[Path, list[Phone]]] = defaultdict(dict)
    for record in map(json.loads, (work / ALIGNMENTS).read_text().splitlines()):
        audio = Path(record["audio"])
        if record["phones"] and _part_of(audio.parents[1].name) == part:
            by_speaker[audio.parents[1]][audio] = record["phones"]
    return [recording for aligned in by_speaker.values() for recording in _label(aligned, work)]


def _part_of(speaker: str) -> str:
    draw = zlib.crc32(speaker.encode()) % 100
    return "test" if draw < 7 else "tune" if draw < 12 else "train"


def _label(aligned: dict[Path, list[Phone]], work: Path) -> list[Recording]:
    """One speaker's recordings: a draft from the phones, then corrected by the formants."""
    audio, formants, levels, phones = [], [], [], []
    for path, timed in aligned.items():
        samples = _cached(
            work / "decoded", path, lambda p=path: soundfile.read(p, dtype="int16")[0]
        )
        hertz = _cached(work / "formants", path, lambda s=samples: track_formants(s))
        blocks = samples[: len(samples) // 160 * 160].reshape(-1, 160).astype(np.float32)
        audio.append(samples)
        formants.append(np.pad(hertz, ((MARGIN, MARGIN), (0, 0))))
        levels.append(np.pad(10 * np.log10(np.mean(blocks**2, axis=1) + 1), (MARGIN, MARGIN + 1)))
        phones.append([(start + MARGIN / 100, end + MARGIN / 100, n) for start, end, n in timed])
    tracks = [phone_track(timed, len(level)) for timed, level in zip(phones, levels, strict=True)]
    residuals = unexplained(formants, list(map(articulate, phones, levels)), tracks)
    aims = [aim.astype(np.float32) for aim in map(articulate, phones, levels, residuals)]
    return [
        Recording(path.parents[1].name, path.parents[2].name, samples, timed, aim, track)
        for (path, timed), samples, aim, track in zip(
            aligned.items(), audio, aims, tracks, strict=True
        )
    ]


def _cached(folder: Path, audio: Path, compute: Callable[..., Array]) -> Array:
    path = folder / f"{audio.parents[2].name}-{audio.stem}.npy"
    if not path.exists():
        with replacing(path) as file:
            np.save(file, compute())
    return np.load(path)
