"""The one mapping from articulators and phones to blendshapes, as tables for the compiled stage."""

import math
from collections.abc import Mapping

import numpy as np

from stream_inv.anatomy import CHANNELS, PHONES, to_nominal
from stream_inv.anatomy import REST as REST_POSITION
from stream_inv.animation.vocabulary import NAMES, VISEMES, VOWELS
from stream_inv.arrays import Affine, Array
from stream_inv.engine.shaping import Links, Rig
from stream_inv.errors import InputError
from stream_inv.model.parameters import Model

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
# Each column rises from 0 to 1 as a measure goes from one value to another. "*" is left and right.
_RAMPS = {
    "jawOpen": ("jaw", 0.05, 8.5),
    "jawForward": ("thrust", 0.7, 6),
    "mouthSmile*": ("pout", -0.5, -3.5),
    "mouthStretch*": ("pout", -0.3, -2.5),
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
    # These only steer the shapes.
    "shut": ("gap", -3, -3.9),
    "open": ("gap", 0.2, 9),
    "wide": ("gap", -0.5, 4),
    "round": ("pout", 0.3, 1.8),
    "tucked": ("tuck", 0.5, 2),
}
# In order, each column raises some others to at least a share of itself.
_RAISES: dict[str, dict[str, float]] = {
    "U": {"round": 1},
    "O": {"round": 1},
    "I": {"mouthSmile*": 0.3, "mouthStretch*": 0.3, "mouthUpperUp*": 0.6, "mouthLowerDown*": 0.7},
    "viseme_FF": {"tucked": 1},
    "viseme_PP": {"mouthPress*": 0.4, "mouthRollUpper": 0.15},
    "round": {"mouthFunnel": 1, "mouthPucker": 1},
    "tucked": {"mouthRollLower": 0.5, "mouthUpperUp*": 0.9},
}
# Then, in order, each takes a share of itself from some others. Pucker and funnel so divide the
# rounding between them, by how far apart the lips are.
_PARTING = ("mouthFunnel", "mouthLowerDown*", "mouthUpperUp*", "tongueOut", *VOWELS)
_LOWERS: dict[str, dict[str, float]] = {
    "wide": {"mouthPucker": 0.65},
    "mouthPucker": {"mouthFunnel": 1},
    "round": {"mouthSmile*": 1, "mouthStretch*": 1, "mouthLowerDown*": 0.7, "mouthUpperUp*": 0.7},
    "tucked": {"mouthLowerDown*": 0.5},
    "shut": dict.fromkeys((*_PARTING, "mouthRollLower"), 1) | {"mouthPucker": 0.5},
}

# Lips left open on p, b or m are the mistake that shows most. Beside it, this is the cost of
# shutting them on a consonant, and the factor on that for the visemes where it differs.
_SHUT_COST = 0.03
_SHUT_COSTS = {"PP": 0, "FF": 10, "aa": 30, "E": 10, "I": 2, "O": 2, "U": 2}
_VISEME_CAUTION = 1.2  # so the viseme PP needs about three times those odds

# The commoner a vowel is, the more the encoder expects it. These factors even that out.
_VOWEL_ODDS = {"A": 1, "I": 1, "U": 2.5, "E": 1.3, "O": 1.5}
_SHARPNESS = 1.5
# A vowel's weight when it is certain. A needs the least help, since it opens the mouth.
_LEAST_VOWELS = {"A": 0.6, "I": 0.85, "U": 0.85, "E": 0.75, "O": 0.9}
_HOLD_MS = 30  # the shortest closure, and the shortest lead of a vowel or a viseme
_PATIENCE, _FORESIGHT_MS = 1.0, 20  # chosen together, so that a lead changes no later on average

# Doubt grows while the speech logit is about 0 to _SURE, and takes up to _MOST_DOUBT off it.
_SURE, _MOST_DOUBT = 3.0, 4.0
_DOUBT_RISES_MS, _DOUBT_FALLS_MS, _DOUBT_FADES_MS = 500, 100, 10_000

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


_COLUMNS = (*NAMES, *(name for name in _RAMPS if _sides(name)[0] not in NAMES))
_MOVED = (*_RAMPS, *(name for raised in _RAISES.values() for name in raised), "mouthClose")
DRIVEN = frozenset(name for pattern in _MOVED for name in _sides(pattern) if name in NAMES)


def build_rig(
    model: Model,
    strength: float,
    gains: Mapping[str, float],
    smooth_ms: float,
    accent: Affine | None,
) -> Rig:
    """`accent` gives the vowels' logits from the phones' log probabilities, in the rules' place."""
    own_gains, hop = _gains(gains), model.hop_ms
    measure, phones = _measure(model), model.output_start("phones")
    if phones < 0:  # the sounds are then the visemes themselves, and none is rare
        viseme_of, costs = np.arange(len(VISEMES)), 1.0 * (np.arange(len(VISEMES)) != 1)
    else:
        heard = [sounds.split() for sounds in VISEMES.values()]
        viseme_of = np.array([[phone in each for each in heard].index(True) for phone in PHONES])
        costs = _SHUT_COST * np.array(
            [_SHUT_COSTS.get(name.partition("_")[2], 1) for name in VISEMES]
        )
    vowel_visemes = np.array([list(VISEMES.values()).index(each) for each in VOWELS.values()])
    urgent = np.zeros(len(_COLUMNS))
    urgent[_columns(*_PARTING, *VISEMES, "shut")] = 1
    return Rig(
        width=sum(model.outputs.values()),
        speech=model.output_start("speech"),
        phones=phones,
        poses=_rows(measure.then(_pose_logits())),
        viseme_of=viseme_of,
        ramps=_rows(measure.then(_ramps())),
        rests_alone=model.nominal,
        doubt_rises=hop / _DOUBT_RISES_MS,
        doubt_falls=hop / _DOUBT_FALLS_MS,
        doubt_fades=hop / _DOUBT_FADES_MS,
        sure=_SURE,
        most_doubt=_MOST_DOUBT,
        shut_costs=costs,
        viseme_caution=0.0 if phones < 0 else _VISEME_CAUTION,
        vowel_odds=(vowel_visemes[:, None] == viseme_of) * np.c_[list(_VOWEL_ODDS.values())],
        sharpness=0.0 if accent else _SHARPNESS,
        accent=_rows(accent) if accent else np.zeros((len(VOWELS), len(viseme_of) + 1)),
        vowel_visemes=vowel_visemes,
        least_vowels=np.array(list(_LEAST_VOWELS.values())),
        raises=_links(_RAISES),
        lowers=_links(_LOWERS),
        rate=hop / (hop + smooth_ms),
        urgent=urgent,
        shut_hold=math.ceil(_HOLD_MS / hop),
        hold=math.ceil(max(_HOLD_MS, smooth_ms) / hop),
        patience=_PATIENCE,
        foresight=_FORESIGHT_MS / hop,
        gains=strength * own_gains,
        seal=own_gains[NAMES.index("mouthClose")],
        vowels=NAMES.index("A"),
        jaw_open=NAMES.index("jawOpen"),
        mouth_close=NAMES.index("mouthClose"),
        shut=_COLUMNS.index("shut"),
        opening=_COLUMNS.index("open"),
    )


def _columns(*patterns: str) -> list[int]:
    return [_COLUMNS.index(name) for pattern in patterns for name in _sides(pattern)]


def _rows(affine: Affine) -> Array:
    return np.column_stack([affine.weights.T, affine.bias])


def _links(table: Mapping[str, Mapping[str, float]]) -> Links:
    links = [
        (_COLUMNS.index(source), target, weight)
        for source, targets in table.items()
        for pattern, weight in targets.items()
        for target in _columns(pattern)
    ]
    return Links(np.array([link[:2] for link in links]), np.array([link[2] for link in links]))


def _measure(model: Model) -> Affine:
    weights = np.array([[m.get(name, 0) for m in _MEASURES.values()] for name in CHANNELS])
    measure = Affine(weights, -REST_POSITION @ weights)
    if model.nominal:
        return measure
    return to_nominal(model.channels, model.rest, model.deviation).then(measure)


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
