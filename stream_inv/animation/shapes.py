"""The one mapping from articulators to blendshapes."""

import math
from collections.abc import Mapping

import numpy as np

from stream_inv.anatomy import CHANNELS, PHONES, REST, to_nominal
from stream_inv.animation.vocabulary import NAMES, VISEMES, VOWELS
from stream_inv.arrays import Affine, Array, softmax
from stream_inv.engine.frames import Frames
from stream_inv.errors import InputError
from stream_inv.model.parameters import Model
from stream_inv.model.storage import load_model

# Measures of the face and tongue, in millimetres from rest.
_MEASURES: dict[str, dict[str, float]] = {
    "gap": {"upper_lip_y": 1, "lower_lip_y": -1},
    "jaw": {"jaw_y": -1},
    "thrust": {"jaw_x": 1},
    "pout": {"upper_lip_x": 0.6, "lower_lip_x": 0.4, "jaw_x": -0.4},
    "tuck": {
        "upper_lip_x": 0.9,
        "lower_lip_x": -1,
        "jaw_x": 1,
        "upper_lip_y": 0.3,
        "lower_lip_y": 0.1,
    },
    "lower_lip": {"lower_lip_y": -1, "jaw_y": 1},
    "upper_lip": {"upper_lip_y": 1},
    "tip": {"tongue_tip_y": 1, "jaw_y": -0.7},
    "tip_forward": {"tongue_tip_x": 1},
    "curl": {"tongue_tip_y": 0.5, "tongue_tip_x": -1, "tongue_body_x": 0.5},
    "body": {"tongue_body_y": 0.5, "tongue_dorsum_y": 0.5},
    "body_forward": {"tongue_body_x": 1},
    "dorsum": {"tongue_dorsum_y": 1},
}
# Each shape rises from 0 to 1 as a measure goes from one value to another. "*" is left and right.
_RAMPS = {
    "jawOpen": ("jaw", 0.05, 8.5),
    "jawForward": ("thrust", 0.7, 6),
    "mouthFunnel": ("pout", 0.4, 3),
    "mouthPucker": ("pout", 0.6, 2.6),
    "mouthSmile*": ("pout", -0.5, -3.5),
    "mouthStretch*": ("pout", -0.3, -2.5),
    "mouthRollLower": ("tuck", 0.7, 3.2),
    "mouthLowerDown*": ("lower_lip", 0.3, 8),
    "mouthUpperUp*": ("upper_lip", 0.3, 4),
    "tongueOut": ("tip_forward", 4, 12),
    "TongueTipUp": ("tip", 0.5, 7.5),
    "TongueTipDown": ("tip", -0.5, -5),
    "TongueRollUp": ("curl", 2.5, 7),
    "TongueUp": ("body", 0.5, 7.5),
    "TongueDown": ("body", -0.5, -6.5),
    "TongueIn": ("body_forward", -0.5, -6),
    "TongueStretch": ("tip_forward", 0.5, 7),
    "shut": ("gap", -2, -3.8),
    "open": ("gap", 0.2, 9),
}
_FROM_SHUT = {"mouthPress*": 0.4, "mouthRollUpper": 0.15}
_PARTING = ("mouthFunnel", "mouthLowerDown*", "mouthUpperUp*", "tongueOut")  # give way to shut lips
# The probability of p, b or m at which the lips begin to shut, and at which they are shut.
_BILABIAL = (0.02, 0.1)
_LEAST_VOWEL = 0.6  # the weight of a vowel that is certain

# A typical sound of each viseme in these measures, for models that give no phone probabilities.
_POSE_MEASURES = ("gap", "jaw", "pout", "tuck", "tip", "tip_forward", "body_forward", "dorsum")
_POSES = {
    "viseme_PP": (-4, -0.5, 0.5, 0, 0, 0, 0, 0),
    "viseme_FF": (-2, -1, -0.5, 2, 0, 0, 0, 0),
    "viseme_TH": (3, 0, 0, 0, 1.5, 5, 2.5, -2),
    "viseme_DD": (2, -1.5, 0, 0, 6, 2, 1, 0),
    "viseme_kk": (3, 0.5, 0, 0, -2, -1, 0, 8),
    "viseme_CH": (3.5, -2.7, 1.3, 0, 5, 0, 1.3, 2),
    "viseme_SS": (1.5, -2.7, 0, 0, 1.5, 3, 1.7, -2),
    "viseme_nn": (3.5, 0, 0, 0, 6.5, 1.5, 0, -1),
    "viseme_RR": (1.5, 0, 1, 0, 3, -4.5, -2.7, -1.5),
    "viseme_aa": (8, 4.5, -0.6, 0, -2.5, -2, -2, -3),
    "viseme_E": (7, 2.7, -0.9, 0, -1.5, 0.5, 1.2, 0),
    "viseme_I": (4, -0.3, -0.9, 0, 0, 1.2, 3, 3.5),
    "viseme_O": (3.5, 2.5, 1.2, 0, -3, -4, -4.5, -1.5),
    "viseme_U": (-0.5, -0.5, 2.1, 0, -2, -2.5, -1.5, 3.3),
}
_POSE_TOLERANCE = np.array([2, 1.5, 0.6, 1, 3, 2.5, 2, 3])


def _sides(pattern: str) -> list[str]:
    return [pattern.replace("*", side) for side in (("Left", "Right") if "*" in pattern else ("",))]


def _columns(*patterns: str) -> list[int]:
    return [_COLUMNS.index(name) for pattern in patterns for name in _sides(pattern)]


_COLUMNS = (*NAMES, "shut", "open")
_JAW_OPEN, _MOUTH_CLOSE, _PUCKER = _columns("jawOpen", "mouthClose", "mouthPucker")
_SHUT, _OPEN = _columns("shut", "open")
_VOWELS = slice(NAMES.index("A"), NAMES.index("O") + 1)
_VISEMES = slice(NAMES.index("viseme_sil"), len(NAMES))
_VOWEL_VISEMES = np.array([list(VISEMES.values()).index(sounds) for sounds in VOWELS.values()])
_VISEME_OF_PHONE = np.array([[p in v.split() for v in VISEMES.values()] for p in PHONES], float)
DRIVEN = frozenset(n for pattern in (*_RAMPS, *_FROM_SHUT, "mouthClose") for n in _sides(pattern))


class Blendshapes:
    """Turns a model's frames into (n, len(names)) weights from 0 to 1.

    In silence `viseme_sil` is 1 and all else is 0. `strength` scales every shape, and `gains`
    scales those that it names.
    """

    names = NAMES

    def __init__(
        self,
        model: Model | None = None,
        strength: float = 1.0,
        gains: Mapping[str, float] | None = None,
    ) -> None:
        model = model or load_model()
        self._nominal, own = model.nominal, _gains(gains or {})
        if not 0 <= strength < math.inf:
            raise InputError("the strength must be a number from 0 upwards")
        self._gains, self._seal = strength * own, own[_MOUTH_CLOSE]
        measures = np.array([[m.get(name, 0) for m in _MEASURES.values()] for name in CHANNELS])
        measure = Affine(measures, -REST @ measures)
        if not model.nominal:
            measure = to_nominal(model.channels, model.rest, model.deviation).then(measure)
        self._ramps, self._closeness = measure.then(_ramps()), measure.then(_pose_logits())
        self._when_shut, self._parting = np.zeros((2, len(_COLUMNS)))
        for pattern, weight in _FROM_SHUT.items():
            self._when_shut[_columns(pattern)] = weight
        self._parting[_columns(*_PARTING, *VOWELS)] = 1
        self.rest = np.array([float(name == "viseme_sil") for name in NAMES])

    def __call__(self, frames: Frames) -> Array:
        shapes = np.minimum(np.maximum(self._ramps(frames.position), 0), 1)
        shut, phones = shapes[:, _SHUT, None], frames.phones
        if phones is None:
            visemes = softmax(self._closeness(frames.position))
        else:
            visemes = phones.dot(_VISEME_OF_PHONE)
            heard = (visemes[:, 1:2] - _BILABIAL[0]) / (_BILABIAL[1] - _BILABIAL[0])
            np.maximum(shut, np.minimum(heard, 1), out=shut)
        # The vowels share out the mouth's opening or its rounding. A close, unrounded vowel has
        # little of either, so a vowel that is clearly heard shows all the same.
        share, activity = visemes.take(_VOWEL_VISEMES, axis=1), frames.activity
        vowel = np.add.reduce(share, axis=1, keepdims=True)
        size = np.maximum(shapes[:, _OPEN, None], shapes[:, _PUCKER, None])
        size = np.maximum(size, _LEAST_VOWEL * vowel * activity)
        shapes[:, _VOWELS] = share / (vowel + 1e-3) * size
        shapes[:, _VISEMES] = visemes
        shut *= activity
        if self._nominal:  # it returns to rest by itself
            shapes[:, _VISEMES] *= activity
        else:
            shapes[:, :_SHUT] *= activity
        shapes += shut * (self._when_shut - self._parting * shapes)
        shapes = np.minimum(shapes[:, :_SHUT] * self._gains, 1)
        # Equal to jawOpen, mouthClose seals the lips over a lowered jaw.
        shapes[:, _MOUTH_CLOSE] = shapes[:, _JAW_OPEN] * np.minimum(shut[:, 0] * self._seal, 1)
        shapes[:, _VISEMES.start] = np.maximum(1 - np.add.reduce(shapes[:, _VISEMES][:, 1:], 1), 0)
        return shapes


def _gains(gains: Mapping[str, float]) -> Array:
    known = {name.casefold(): index for index, name in enumerate(NAMES)}
    values = np.ones(len(NAMES))
    for name, gain in gains.items():
        sides = [name.casefold() + side for side in ("", "left", "right")]
        if not (columns := [known[side] for side in sides if side in known]):
            raise InputError(f"there is no shape called {name!r}; docs/animation.md lists them")
        values[columns] = gain
        if not 0 <= gain < math.inf:
            raise InputError(f"the gain of {name} must be a number from 0 upwards")
    return values


def _ramps() -> Affine:
    weights, bias = np.zeros((len(_MEASURES), len(_COLUMNS))), np.zeros(len(_COLUMNS))
    for pattern, (measure, start, full) in _RAMPS.items():
        weights[list(_MEASURES).index(measure), _columns(pattern)] = 1 / (full - start)
        bias[_columns(pattern)] = -start / (full - start)
    return Affine(weights, bias)


def _pose_logits() -> Affine:
    """−½ ‖(measures − pose) / tolerance‖² for each viseme, less what is the same for all."""
    poses = np.array([np.zeros(len(_POSE_MEASURES)), *_POSES.values()]) / _POSE_TOLERANCE
    chosen = np.array([[name == each for each in _POSE_MEASURES] for name in _MEASURES])
    return Affine(chosen / _POSE_TOLERANCE @ poses.T, -0.5 * np.sum(poses**2, axis=1))
