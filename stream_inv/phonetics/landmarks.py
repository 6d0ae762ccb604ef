"""A gesture's landmarks, by the usual rule of a fifth of its peak speed."""

import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from stream_inv.arrays import Array

# What each gesture makes smaller, in order of preference, and the sign that makes it so.
GESTURES = {
    "lips": [("lip_aperture", 1)],
    "tip": [("tip_constriction_degree", 1), ("tongue_tip_y", -1)],
    "body": [("body_constriction_degree", 1), ("tongue_body_y", -1)],
    "dorsum": [("dorsum_constriction_degree", 1), ("tongue_dorsum_y", -1)],
    "jaw": [("jaw_opening", 1), ("jaw_y", -1)],
    "velum": [("velum_y", 1)],
}
_CONSONANTS = {  # in IPA and ARPAbet
    "lips": "p b m f v w ɸ β ʋ ɱ pf",
    "tip": "t d n s z l r ɾ ɫ θ ð ʃ ʒ ʈ ɖ ɳ ʂ ʐ ɕ ʑ ts dz tʃ dʒ tɕ dʑ ʧ ʤ th dh sh zh ch jh dx",
    "body": "j c ɟ ɲ ʎ ʝ",
    "dorsum": "k g ɡ ŋ x ɣ ng",
}
_PLACES = {phone: gesture for gesture, phones in _CONSONANTS.items() for phone in phones.split()}
REACH_S = 0.4  # how far from its token a gesture is followed
_MARGIN_S = 0.03  # how far from it the constriction may be tightest
_STEP_S, _SMOOTHING_S = 0.001, 0.008  # the grid, and a Gaussian's standard deviation
_LEAST_MM, _SHARE = 0.5, 0.2


class Landmarks(NamedTuple):
    """Times in seconds, and NaN for those that are not there."""

    onset: float = np.nan
    peak_velocity: float = np.nan
    target: float = np.nan
    maximum: float = np.nan
    release: float = np.nan
    opening_velocity: float = np.nan
    offset: float = np.nan
    speed: float = np.nan  # mm/s at `peak_velocity`
    amplitude: float = np.nan  # mm from `onset` to `maximum`


TIMES = Landmarks._fields[:7]


def gesture_of(label: str) -> str | None:
    """A consonant's, whatever its length, diacritics or letter case."""
    letters = unicodedata.normalize("NFD", label.partition("_")[0]).casefold()
    bare = "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Lm") and c != ":")
    return _PLACES.get(re.sub(r"(.)\1", r"\1", bare))


def find_gesture(
    time: Array, signals: Mapping[str, Array], start: float, end: float, gesture: str | None
) -> tuple[str, Landmarks]:
    """The landmarks of that gesture, or for None, of the lips' or tongue's that moves farthest."""
    found = {}
    for name in [gesture] if gesture else _CONSONANTS:
        if known := [sign * signals[each] for each, sign in GESTURES[name] if each in signals]:
            found[name] = find_landmarks(time, known[0], start, end)
    sizes = {  # one that is tightest outside the token is a neighbour's
        name: marks.amplitude
        for name, marks in found.items()
        if start <= marks.maximum <= end and marks.amplitude > 0
    }
    gesture = gesture or max(sizes, key=sizes.__getitem__, default="")
    return gesture, found.get(gesture, Landmarks())


def find_landmarks(time: Array, signal: Array, start: float, end: float) -> Landmarks:
    """Of the deepest dip in a signal, in mm, between two times. No dropout is crossed."""
    from scipy.signal import find_peaks

    grid, values = _smoothed(time, signal, start, end)
    dips, shape = find_peaks(-values, prominence=_LEAST_MM)
    outside = np.maximum(start - grid[dips], grid[dips] - end).clip(0)
    if not len(dips) or outside.min() > _MARGIN_S:
        return Landmarks()
    chosen = np.lexsort((values[dips], outside))[0]
    dip, bump = dips[chosen], max(_LEAST_MM, _SHARE * shape["prominences"][chosen])
    crests = np.array([0, *find_peaks(values, prominence=bump)[0], len(grid) - 1])
    velocity = np.gradient(values, _STEP_S)
    closing = np.arange(dip, crests[crests < dip][-1] - 1, -1)
    opening = np.arange(dip, crests[crests > dip][0] + 1)
    target, peak, onset, speed = _movement(grid[closing], -velocity[closing])
    release, second_peak, offset, _ = _movement(grid[opening], velocity[opening])
    amplitude = float(np.interp(onset, grid, values) - values[dip])
    maximum = float(grid[dip])
    return Landmarks(onset, peak, target, maximum, release, second_peak, offset, speed, amplitude)


def _smoothed(time: Array, signal: Array, start: float, end: float) -> tuple[Array, Array]:
    """On a fine grid, over the unbroken stretch round the token's middle."""
    from scipy.ndimage import gaussian_filter1d

    grid = np.arange(round((start - REACH_S) / _STEP_S), round((end + REACH_S) / _STEP_S)) * _STEP_S
    values = np.interp(grid, time, signal, np.nan, np.nan)
    middle, lost = len(grid) // 2, np.flatnonzero(np.isnan(values))
    known = slice(
        lost[lost <= middle].max(initial=-1) + 1, lost[lost >= middle].min(initial=len(grid))
    )
    return grid[known], gaussian_filter1d(values[known], _SMOOTHING_S / _STEP_S, mode="nearest")


def _movement(time: Array, speed: Array) -> tuple[float, float, float, float]:
    """Going out from the constriction: where it is first fast, fastest, and slow again."""
    peak = int(speed.argmax())
    fast = speed >= _SHARE * speed[peak]
    slow_again = np.flatnonzero(~fast[peak:])
    last = time[peak + slow_again[0] - 1] if len(slow_again) and speed[peak] > 0 else np.nan
    return float(time[fast.argmax()]), float(time[peak]), float(last), float(speed[peak])
