"""Aligned speech with its labels, split by speaker into training, tuning and test voices."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from stream_inv.anatomy import stop_at_contact
from stream_inv.arrays import Array

from .gestures import Phone, articulate, phone_track

MARGIN = 30  # frames of silence labelled beyond each end of a recording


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
        frames = slice(MARGIN, MARGIN + 1 + len(self.samples) // 160)
        aims = self.aims[frames].astype(np.float64)
        return aims if past_contact else stop_at_contact(aims), self.track[frames]


def load_voices(work: Path, part: str) -> list[Recording]:
    """The aligned recordings of one part: "train", "tune" or "test"."""
    records = [json.loads(line) for line in (work / "alignments.jsonl").read_text().splitlines()]
    return [
        _label(Path(record["audio"]), record["phones"], work / "decoded")
        for record in records
        if record["phones"] and _part_of(Path(record["audio"]).parents[1].name) == part
    ]


def _part_of(speaker: str) -> str:
    draw = zlib.crc32(speaker.encode()) % 100
    return "test" if draw < 7 else "tune" if draw < 12 else "train"


def _label(path: Path, phones: list[Phone], cache: Path) -> Recording:
    decoded = cache / f"{path.parents[2].name}-{path.stem}.npy"
    if not decoded.exists():
        cache.mkdir(exist_ok=True)
        np.save(decoded.with_suffix(".part.npy"), soundfile.read(path, dtype="int16")[0])
        decoded.with_suffix(".part.npy").replace(decoded)
    samples = np.load(decoded)
    blocks = samples[: len(samples) // 160 * 160].reshape(-1, 160).astype(np.float32)
    level_db = np.pad(10 * np.log10(np.mean(blocks**2, axis=1) + 1), (MARGIN, MARGIN + 1))
    shifted = [(start + MARGIN / 100, end + MARGIN / 100, name) for start, end, name in phones]
    aims = articulate(shifted, level_db).astype(np.float32)
    track = phone_track(shifted, len(level_db))
    return Recording(path.parents[1].name, path.parents[2].name, samples, phones, aims, track)
