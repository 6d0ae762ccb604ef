"""Writes the view's practice targets and vowel chart, from the table of gestures.

They owe nothing to the encoder's weights: run this again only when the gestures change.
"""

import json
import sys
from pathlib import Path

import numpy as np

import stream_inv.view
from stream_inv.anatomy import CHANNELS, stop_at_contact

from .builtin_model.labels.gestures import _TABLE, _TASKS, articulate

TARGETS = Path(stream_inv.view.__file__).with_name("static") / "targets.json"
# Each vowel's example, and its place on the IPA's chart: how far back, and how far down.
VOWELS = {
    "i": ("see", 0, 0),
    "ɪ": ("sit", 0.28, 0.17),
    "e": ("French été", 0.17, 0.33),
    "ɛ": ("bed", 0.33, 0.67),
    "æ": ("cat", 0.42, 0.84),
    "a": ("Spanish casa", 0.7, 1),
    "ɑ": ("father", 1, 1),
    "ʌ": ("cup", 0.8, 0.72),
    "ə": ("about", 0.62, 0.5),
    "ɔ": ("thought", 1, 0.67),
    "o": ("French eau", 1, 0.33),
    "ʊ": ("book", 0.78, 0.17),
    "u": ("Spanish tú", 1, 0),
    "ʉ": ("goose", 0.5, 0),
    "y": ("French tu", 0.08, 0),
    "ø": ("French deux", 0.25, 0.33),
}
# Sounds that differ only in voicing look alike, so they share a target.
CONSONANTS = {
    "p b": "pie, buy",
    "m": "my",
    "f v": "fan, van",
    "θ ð": "thin, then",
    "t d": "tie, die",
    "n": "no",
    "s z": "sip, zip",
    "ʃ ʒ": "ship, measure",
    "l": "light",
    "ɹ": "right",
    "j": "yes",
    "w": "we",
    "k ɡ": "coat, goat",
    "ŋ": "sing",
}
_CONTEXTS = "iau"
_FREE = 0.6  # a task with less dominance than this follows the sounds around it
_CHANNELS_OF = {
    "jaw": "jaw_y",
    "lip_open": "upper_lip_y lower_lip_y",
    "lip_forward": "upper_lip_x lower_lip_x",
    "tip_x": "tongue_tip_x",
    "tip_y": "tongue_tip_y",
    "body_x": "tongue_body_x tongue_dorsum_x",
    "body_y": "tongue_body_y",
    "dorsum_y": "tongue_dorsum_y",
}
_CHARTED = ("jaw_y", "tongue_body_x", "tongue_body_y", "tongue_dorsum_y")
_RIDGE = 5.0  # mm², so that no small error throws the dot across the chart


def at_middle(*timed):
    """The pose half a second into a second of phones."""
    return stop_at_contact(articulate(timed, np.zeros(101)))[50]


def held(vowel):
    return at_middle((0, 1, f"{vowel}1"))


def between(vowel, consonant):
    return at_middle((0, 0.4, f"{vowel}1"), (0.4, 0.62, consonant), (0.62, 1, f"{vowel}1"))


def target(symbol, example, poses, free=()):
    return {
        "symbol": symbol,
        "example": example,
        "tract": np.mean(poses, axis=0).round(2).tolist(),
        "spread": np.std(poses, axis=0).round(2).tolist(),
        "free": [name for task in free for name in _CHANNELS_OF[task].split()],
    }


def consonant(symbols, example):
    poses = [between(vowel, symbols[0]) for vowel in _CONTEXTS]
    dominance = dict(zip(_TASKS, _TABLE[symbols[0]][:, 1], strict=True))
    return target(symbols, example, poses, [t for t in _CHANNELS_OF if dominance[t] < _FREE])


def chart():
    """For each of the chart's two axes, the weights that best put the vowels in their places."""
    poses = np.array([held(vowel) for vowel in VOWELS])[:, [CHANNELS.index(n) for n in _CHARTED]]
    places = np.array([place for _, *place in VOWELS.values()])
    moved = poses - poses.mean(axis=0)
    weights = np.linalg.solve(moved.T @ moved + _RIDGE * np.eye(len(_CHARTED)), moved.T @ places)
    offsets = places.mean(axis=0) - poses.mean(axis=0) @ weights
    return [
        {"sum": dict(zip(_CHARTED, axis.round(4).tolist(), strict=True)), "plus": round(offset, 3)}
        for axis, offset in zip(weights.T, offsets.tolist(), strict=True)
    ]


def targets():
    return {
        "vowels": [target(v, example, [held(v)]) for v, (example, *_) in VOWELS.items()],
        "consonants": [consonant(*each) for each in CONSONANTS.items()],
        "chart": chart(),
    }


def main(path=TARGETS):
    groups = (
        f'"{name}": [\n' + ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows) + "\n]"
        for name, rows in targets().items()
    )
    Path(path).write_text("{" + ",\n".join(groups) + "}\n", "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
