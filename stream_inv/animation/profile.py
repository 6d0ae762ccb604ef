"""How one voice, through one microphone, says the five vowels."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from stream_inv.anatomy import PHONES
from stream_inv.animation.vocabulary import VOWELS
from stream_inv.arrays import Affine, Array
from stream_inv.audio.pcm import to_mono
from stream_inv.engine.inverter import Inverter
from stream_inv.errors import InputError
from stream_inv.files import replacing
from stream_inv.frontend.resampler import RATE
from stream_inv.model.parameters import Model

LETTERS = tuple(vowel.lower() for vowel in VOWELS)
_FORMAT = "stream-inv profile 1"
_LARGEST = 100_000  # bytes
_LOUD_DB = 15  # frames within this of a recording's loudest are its vowel
_FEWEST_FRAMES = 5
_LEAST_DISTANCE = 3.0  # between two vowels. Two takes of one vowel often lie nearer
_CONTRAST = 6.0  # the log odds between the two nearest vowels, when one of them is said


@dataclass(frozen=True, eq=False)
class Profile:
    """A frame's vowel is the one whose mean its phone logits lie nearest to."""

    means: Array  # (vowels, phones) logits, each row less its own mean

    def __post_init__(self) -> None:
        if self.means.shape != (len(VOWELS), len(PHONES)) or not (abs(self.means) < 1e3).all():
            raise ValueError("not five vowels")
        distance, first, second = self._nearest_pair()
        if distance < _LEAST_DISTANCE:
            raise InputError(f"the vowels {first} and {second} sound the same")

    @staticmethod
    def load(path: str | PathLike[str]) -> Profile:
        try:
            with open(path, "rb") as file:
                document = json.loads(file.read(_LARGEST))
            if document["format"] != _FORMAT:
                raise ValueError
            vowels = [document["vowels"][letter] for letter in LETTERS]
            return Profile(np.array([[v[phone] for phone in PHONES] for v in vowels], float))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except ValueError, LookupError, TypeError, OverflowError, RecursionError:
            raise InputError(f"{path} is not a profile from stream-inv calibrate") from None

    def save(self, path: str | PathLike[str]) -> None:
        rows = (dict(zip(PHONES, row, strict=True)) for row in self.means.round(3).tolist())
        document = {"format": _FORMAT, "vowels": dict(zip(LETTERS, rows, strict=True))}
        with replacing(Path(path)) as file:
            file.write(f"{json.dumps(document)}\n".encode())

    def vowel_logits(self) -> Affine:
        """−‖logits − mean‖², scaled, less what is the same for every vowel."""
        means = _centred(self.means)  # so that log probabilities do as well as logits
        scale = _CONTRAST / self._nearest_pair()[0] ** 2
        return Affine(2 * scale * means.T, -scale * np.sum(means**2, axis=1))

    def _nearest_pair(self) -> tuple[float, str, str]:
        pairs = combinations(zip(LETTERS, _centred(self.means), strict=True), 2)
        return min((float(np.linalg.norm(x - y)), a, b) for (a, x), (b, y) in pairs)


def calibrate(
    recordings: Mapping[str, Iterable[ArrayLike]],
    sample_rate: float = RATE,
    model: Model | None = None,
) -> Profile:
    """From one or more recordings of each of "a", "e", "i", "o" and "u", said alone."""
    inverter = Inverter(sample_rate, model)
    return profile_of(
        {
            letter: [sound_of(take, inverter, f"a recording of {letter}") for take in takes]
            for letter, takes in recordings.items()
        }
    )


def profile_of(sounds: Mapping[str, list[Array]]) -> Profile:
    if missing := [letter for letter in sorted(LETTERS) if not sounds.get(letter)]:
        raise InputError(f"there is no recording of {', '.join(missing)}")
    return Profile(np.array([np.mean(sounds[letter], axis=0) for letter in LETTERS]))


def sound_of(recording: ArrayLike, inverter: Inverter, name: str) -> Array:
    """The mean phone logits of its loud frames of speech."""
    require_phones(inverter.model)
    frames = inverter.invert(recording)
    samples = to_mono(np.asarray(recording), inverter.sample_rate)
    edges = np.minimum(frames.time * inverter.sample_rate, len(samples)).astype(int)
    energy = np.diff(np.append(0, np.cumsum(samples**2.0))[np.append(edges, len(samples))])
    energy *= frames.speech
    loud = energy > energy.max(initial=0) / 10 ** (_LOUD_DB / 10)
    if loud.sum() < _FEWEST_FRAMES:
        raise InputError(f"no voice was heard in {name}")
    return _centred(frames.outputs["phones"][loud].astype(float)).mean(axis=0)


def require_phones(model: Model) -> None:
    if "phones" not in model.outputs:
        raise InputError(f"a profile needs a model that hears phones, not a {model.recipe} one")


def is_profile(path: Path) -> bool:
    with path.open("rb") as file:
        return _FORMAT.encode() in file.read(64)


def _centred(logits: Array) -> Array:
    return logits - logits.mean(axis=1, keepdims=True)
