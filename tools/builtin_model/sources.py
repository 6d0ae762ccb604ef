"""The recordings in the data folder, and which of them train, tune and test."""

import csv
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from stream_inv.arrays import Array
from stream_inv.frontend.resampler import RATE

HOP = RATE // 100
TEST_LANGUAGES = ("ca", "cs", "cy", "fi", "hi", "id")
TUNING_LANGUAGES = ("eo", "lv", "ro")
TEST_SINGERS = ("vocalset-f4", "vocalset-f8", "vocalset-m2", "mtg-soprano", "vocadito-10")
TEST_ACTORS = ("08", "14", "15")  # of EmoDB
TEST_NOISE = "sea-waves"  # a whole kind


@dataclass(frozen=True)
class Source:
    name: str  # the audio's path within the data folder
    collection: str
    speaker: str
    language: str
    text: str  # empty where there is no transcript
    part: str  # "train", "tune" or "test"


def speech(data: Path) -> list[Source]:
    return [*_read_english(data), *_common_voice(data), *_grid(data), *_acted(data), *_sung(data)]


def music(data: Path, part: str) -> list[Path]:
    """Clips are named source_piece_number, and a piece stays on one side."""
    clips = sorted(data.glob("music/*.opus"))
    return [clip for clip in clips if _drawn(clip.stem.rpartition("_")[0], 20, 0) == part]


def noises(data: Path, part: str) -> list[Path]:
    return [
        clip
        for index, clip in enumerate(sorted(data.glob("noise/*/*")))
        if (index % 6 == 0 or clip.parent.name == TEST_NOISE) == (part != "train")
    ]


def rooms(data: Path, part: str) -> list[Array]:
    """Impulse responses that start at the direct sound."""
    paths = enumerate(sorted(data.glob("rooms/*.flac")))
    responses = [read(path) for index, path in paths if (index % 5 == 0) == (part != "train")]
    return [response[max(0, np.abs(response).argmax() - 8) :] for response in responses]


def read(path: Path) -> Array:
    samples, rate = soundfile.read(path, dtype="float32")
    if rate != RATE or samples.ndim != 1:
        raise ValueError(f"{path}: expected mono audio at 16 kHz")
    return samples


def tracked_lips(audio: Path) -> Array:
    """The columns time and lip_aperture, tracked in the video of a recording."""
    return np.genfromtxt(audio.with_suffix(".csv"), delimiter=",", names=True)


def level_db(samples: Array) -> Array:
    """The power of the 10 ms round each frame's instant."""
    padded = np.pad(samples.astype(np.float32), HOP // 2)
    blocks = padded[: len(padded) // HOP * HOP].reshape(-1, HOP)
    return 10 * np.log10(np.mean(blocks**2, axis=1) + 1e-10)


def _drawn(name: str, test_percent: int, tune_percent: int) -> str:
    draw = zlib.crc32(name.encode()) % 100
    return (
        "test" if draw < test_percent else "tune" if draw < test_percent + tune_percent else "train"
    )


def _read_english(data: Path) -> Iterator[Source]:
    """Folders in LibriSpeech's layout."""
    for listing in sorted(data.glob("speech/*/*/*/*.trans.txt")):
        audio = {path.stem: path.relative_to(data).as_posix() for path in listing.parent.iterdir()}
        speaker, collection = listing.parents[1].name, listing.parents[2].name
        for line in filter(str.strip, listing.read_text().splitlines()):
            stem, text = line.split(maxsplit=1)
            yield Source(audio[stem], collection, speaker, "en", text, _drawn(speaker, 7, 5))


def _common_voice(data: Path) -> Iterator[Source]:
    parts = dict.fromkeys(TEST_LANGUAGES, "test") | dict.fromkeys(TUNING_LANGUAGES, "tune")
    for listing in sorted(data.glob("speech/common-voice/*/sentences.tsv")):
        language = listing.parent.name
        for name, text in _sentences(data, listing):
            speaker = f"{language}-{Path(name).name.partition('-')[0]}"
            part = parts.get(language, "train")
            yield Source(name, "common-voice", speaker, language, text, part)


def _grid(data: Path) -> Iterator[Source]:
    for listing in data.glob("faces/grid-s1/sentences.tsv"):
        for name, text in _sentences(data, listing):
            yield Source(name, "grid", "grid-s1", "en", text, _drawn(Path(name).stem, 20, 0))


def _acted(data: Path) -> Iterator[Source]:
    for path in sorted(data.glob("speech/emodb/*.opus")):
        actor = path.name[:2]
        part = "test" if actor in TEST_ACTORS else "train"
        yield Source(path.relative_to(data).as_posix(), "emodb", f"emodb-{actor}", "de", "", part)


def _sung(data: Path) -> Iterator[Source]:
    """A name such as vowel_a_female_SINGER_C5 gives the vowel, which serves as the text."""
    for path in sorted(data.glob("singing/*.opus")):
        kind, *words = path.stem.split("_")
        vowel = words.pop(0) if kind == "vowel" else ""
        singer = next(word for word in words if word not in ("female", "male"))
        part = "test" if singer in TEST_SINGERS else "train"
        yield Source(path.relative_to(data).as_posix(), "singing", singer, "", vowel, part)


def _sentences(data: Path, listing: Path) -> Iterator[tuple[str, str]]:
    lines = listing.read_text("utf-8").splitlines()
    for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
        yield (listing.parent / row["file"]).relative_to(data).as_posix(), row["sentence"]
