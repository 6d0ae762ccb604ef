"""The gestural model: from timed phones to the 14 channels, in millimetres at 100 Hz.

Each task's path minimises  Σ dominance·(x − target)² + slowness·(4·Σ(Δx)² + 60·Σ(Δ²x)²).
The jaw is solved first. It carries the lips and tongue, which make up for it where a phone gives
them a target and ride along where it does not.
"""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import distance_transform_edt

from stream_inv.anatomy import CHANNELS, REST, palate_height
from stream_inv.arrays import Array

from .phones import SILENCE, SYMBOLS, Timed, without_stress

_GLIDES = {"aɪ": "a ɪ-", "aʊ": "a ʊ-", "ɔɪ": "ɔ ɪ-", "eɪ": "e ɪ-", "oʊ": "o- ʊ-"}
# The tip and the lips are quick; the tongue's bulk, and protrusion, are slow.
_SLOWNESS = {"lip_tuck": 0.6, "lip_open": 0.9, "tip_y": 0.8, "body_x": 2.2, "lip_forward": 2.5}
_USUAL_SLOWNESS = 1.5
# Millimetres for each standard deviation of F1 and of F2: F1 is openness, F2 is frontness.
_PER_FORMANT = {
    "jaw": (-1.8, 0),
    "lip_open": (2.8, 1.3),
    "lip_forward": (-0.3, -0.6),
    "body_x": (-0.5, 2.8),
    "tip_x": (-0.6, 2.2),
    "tip_y": (-1.9, 1.0),
    "body_y": (-2.0, 2.3),
    "dorsum_y": (-2.2, 0.8),
}
_FREE = 0.03  # the dominance of a free task's pull towards neutral
_PRESS = {"lip_open": 3.0, "tip_y": 2.5, "dorsum_y": 1.5}  # how far past contact closures aim, mm
_CLOSES = {
    "lip_open": ("upper_lip_y", "lower_lip_y"),
    "tip_y": ("tongue_tip_y",),
    "dorsum_y": ("tongue_dorsum_y",),
}
_CLOSURE = 200.0  # the dominance, at one instant of each closure, that makes it reach contact
_JAW_PER_DB = 0.15  # louder vowels are more open
_REST = dict(zip(CHANNELS, REST, strict=True))


def _read_table() -> tuple[list[str], dict[str, Array]]:
    """Task names, and for each phone (tasks, 2) targets and dominances. Free is NaN, touch inf."""
    text = Path(__file__).with_suffix(".csv").read_text("utf-8").replace("touch/", "inf/")
    lines = (line for line in text.splitlines() if line[0] != "#")
    header, *rows = csv.reader(lines, skipinitialspace=True)
    return header[1:], {
        phone: np.array([(cell or f"nan/{_FREE}").split("/") for cell in cells], float)
        for phones, *cells in rows
        for phone in phones.split()
    }


_TASKS, _TABLE = _read_table()


class Gesture(NamedTuple):
    start: float
    end: float
    plan: Array  # (tasks, 2)


def phone_track(phones: Sequence[Timed], frames: int) -> Array:
    """Each frame's index into SYMBOLS."""
    track = np.zeros(frames, np.int64)
    for start, end, name in phones:
        track[_span(start, end)] = SYMBOLS.index(without_stress(name))
    return track


def closures(phones: Sequence[Timed], frames: int) -> Array:
    """(frames, 14): 1 at the middle of a closure, in the channels that make it, and fading to 0."""
    weight = np.zeros((frames, len(CHANNELS)))
    for start, end, plan in _gestures(phones, np.zeros(frames)):
        for task in np.flatnonzero(np.isinf(plan[:, 0])):
            near = _span(start - 0.06, end + 0.06)
            away = np.abs(np.arange(frames)[near] / 100 - (start + end) / 2) - (end - start) / 4
            bump = np.exp(-0.5 * (away.clip(0) / 0.025) ** 2)
            for channel in map(CHANNELS.index, _CLOSES[_TASKS[task]]):
                weight[near, channel] = np.maximum(weight[near, channel], bump)
    return weight


def articulate(phones: Sequence[Timed], level_db: Array, formants: Array | None = None) -> Array:
    """(frames, 14) positions that aim past contact: `stop_at_contact` gives the visible ones.

    `formants` is (frames, 2): how far F1 and F2 lie from what the phones alone would give.
    """
    frames = len(level_db)
    target, dominance = np.zeros((2, frames, len(_TASKS)))
    silent = phone_track(phones, frames) == 0
    dominance[:] = np.interp(distance_transform_edt(silent), [10, 20, 35], [0.04, 0.3, 3])[:, None]
    for gesture in _gestures(phones, level_db):
        span = _span(gesture.start, gesture.end)
        target[span], dominance[span] = gesture.plan.T
        middle = min(round(50 * (gesture.start + gesture.end)), frames - 1)
        if span.start <= middle < span.stop:
            dominance[middle, np.isinf(gesture.plan[:, 0])] = _CLOSURE
    if formants is not None:
        target += formants @ np.array([_PER_FORMANT.get(task, (0, 0)) for task in _TASKS]).T

    def solve(task: str, carried: Array | float = 0.0, contact: Array | float = 0.0) -> Array:
        aim, pull = target[:, _TASKS.index(task)], dominance[:, _TASKS.index(task)]
        aim = np.where(np.isinf(aim), contact, aim)
        own = np.nan_to_num(aim - carried, nan=3.0 if task == "lip_open" else 0.0)
        return _smooth(own, pull, _SLOWNESS.get(task, _USUAL_SLOWNESS)) + carried

    def tongue_height(task: str, name: str, carried: Array, x: Array) -> Array:
        roof = palate_height(_REST[f"{name}_x"] + x) - _REST[f"{name}_y"]
        return solve(task, carried, roof + _PRESS[task])

    jaw, forward, tuck, velum = map(solve, ["jaw", "lip_forward", "lip_tuck", "velum"])
    shut = _REST["lower_lip_y"] - _REST["upper_lip_y"] - _PRESS["lip_open"]
    opening = solve("lip_open", -jaw, shut)
    jaw_x = 0.3 * jaw + 0.2 * forward - 0.5 * tuck  # the jaw swings back as it opens
    upper_lip_y = 0.22 * (opening + jaw) - 0.15 * forward + 1.2 * tuck
    body_x = solve("body_x", 0.2 * jaw)
    tip_x = solve("tip_x", 0.6 * body_x + 0.2 * jaw)
    dorsum_x = 0.8 * body_x + 0.2 * tip_x
    body_y = solve("body_y", 0.6 * jaw)
    tip_y = tongue_height("tip_y", "tongue_tip", 0.7 * jaw + 0.2 * body_y, tip_x)
    dorsum_y = tongue_height("dorsum_y", "tongue_dorsum", 0.4 * body_y, dorsum_x)
    moved = [
        (forward - 0.06 * (opening + jaw) - 0.3 * tuck, upper_lip_y),
        (jaw_x + 0.9 * forward - 0.08 * opening - 2.5 * tuck, upper_lip_y - opening),
        (jaw_x, jaw),
        (tip_x, tip_y),
        # The tongue is one piece of flesh: its middle is drawn along by both ends.
        (0.6 * body_x + 0.4 * tip_x, 0.8 * body_y + 0.15 * tip_y + 0.1 * dorsum_y),
        (dorsum_x, dorsum_y),
        (3.0 * velum, -5.5 * velum),
    ]
    return REST + np.column_stack(sum(moved, ()))


def _gestures(phones: Sequence[Timed], level_db: Array) -> Iterator[Gesture]:
    levels = {
        index: level_db[_span(start, end)].max(initial=-100)
        for index, (start, end, name) in enumerate(phones)
        if name[-1].isdigit()
    }
    usual_level = np.median(list(levels.values()) or [0])
    for index, (start, end, name) in enumerate(phones):
        following = phones[index + 1][2] if index + 1 < len(phones) else SILENCE
        if index in levels:
            yield from _vowel(start, end, name, np.clip(levels[index] - usual_level, -8, 8))
        elif name in ("p", "t", "k") and following[-1] in "012ɹlwj" and end - start > 0.055:
            # The aligned stop ends with its aspiration, when the closure has already opened.
            release = start + 0.68 * (end - start)
            yield Gesture(start, release, _TABLE[name])
            aspiration = _TABLE["h"].copy()
            for task in ("jaw", "velum"):
                aspiration[_TASKS.index(task)] = _TABLE[name][_TASKS.index(task)] * [1, 0.5]
            yield Gesture(release, end, aspiration)
        elif name == "l" and not following[-1].isdigit():
            yield Gesture(start, end, _TABLE["ɫ"])
        elif name != SILENCE:
            yield Gesture(start, end, _TABLE[name])


def _vowel(start: float, end: float, name: str, loudness_db: float) -> Iterator[Gesture]:
    parts = _GLIDES.get(name[:-1], name[:-1]).split()
    edges = [start, end] if len(parts) == 1 else [start, start + 0.58 * (end - start), end]
    for part, begin, finish in zip(parts, edges, edges[1:], strict=False):
        plan = _TABLE[part].copy()
        if name[-1] == "0":  # unstressed vowels are reduced
            plan += (0.4 if part == "ɪ" else 0.15) * (_TABLE["ə"] - plan)
        plan[_TASKS.index("jaw"), 0] -= _JAW_PER_DB * loudness_db
        plan[_TASKS.index("lip_open"), 0] += _JAW_PER_DB * loudness_db
        yield Gesture(begin, finish, plan)


def _span(start: float, end: float) -> slice:
    return slice(*(max(0, int(np.ceil(100 * edge))) for edge in (start, end)))


def _smooth(target: Array, dominance: Array, slowness: float) -> Array:
    bands = np.zeros((3, len(target)))
    bands[0] = dominance
    for stencil, cost in (([-1, 1], 4 * slowness), ([1, -2, 1], 60 * slowness)):
        rows = len(target) - len(stencil) + 1
        for i, left in enumerate(stencil):
            for j, right in enumerate(stencil[i:]):
                bands[j, i : i + rows] += cost * left * right
    return solveh_banded(bands, dominance * target, lower=True)
