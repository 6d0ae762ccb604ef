"""A stream's frames, as blendshapes."""

import copy
import math
from collections.abc import Mapping
from os import PathLike

import numpy as np
from numpy import ascontiguousarray, empty  # with cold caches, each `np.` costs a frame 2 µs

from stream_inv.animation.profile import Profile, require_phones
from stream_inv.animation.rig import DRIVEN, build_rig
from stream_inv.animation.vocabulary import NAMES, REST, VISEMES, VOWELS
from stream_inv.arrays import Array
from stream_inv.compiler.functions import DECLINED
from stream_inv.engine.frames import Frames
from stream_inv.engine.shaping import Face, Leader, Rig, shape
from stream_inv.errors import InputError
from stream_inv.model.parameters import Model
from stream_inv.model.storage import load_model

__all__ = ["DRIVEN", "LONGEST_SMOOTHING_MS", "Blendshapes"]
LONGEST_SMOOTHING_MS = 200
_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class Blendshapes:
    """Turns one stream's frames into (n, len(names)) weights from 0 to 1.

    It remembers the frames before, and the result does not depend on how they are cut. Frames that
    do not follow the last ones begin a new stream. In silence `viseme_sil` is 1 and all else is 0.

    strength: scales every shape.
    gains: scale the shapes that they name.
    smooth_ms: calms the shapes, and delays them by as much. The lips still shut at once.
    profile: from `calibrate`, or its file.
    """

    names = NAMES
    rest = REST

    def __init__(
        self,
        model: Model | None = None,
        strength: float = 1.0,
        gains: Mapping[str, float] | None = None,
        *,
        smooth_ms: float = 0,
        profile: Profile | str | PathLike[str] | None = None,
    ) -> None:
        if not 0 <= strength < math.inf:
            raise InputError("the strength must be a number from 0 upwards")
        if not 0 <= smooth_ms <= LONGEST_SMOOTHING_MS:
            raise InputError(f"the smoothing must be from 0 to {LONGEST_SMOOTHING_MS} ms")
        model = model or load_model()
        accent = None
        if profile is not None:
            require_phones(model)
            profile = profile if isinstance(profile, Profile) else Profile.load(profile)
            accent = profile.vowel_logits()
        self._face = _new_face(build_rig(model, strength, gains or {}, smooth_ms, accent))
        self(Frames.at_rest(model, -2))  # loads the compiled stage, so that no frame waits for it

    def fresh(self) -> Blendshapes:
        """One with the same settings, for another stream."""
        other = copy.copy(self)
        other._face = _new_face(self._face.rig)
        return other

    def __call__(self, frames: Frames) -> Array:
        position = ascontiguousarray(frames.position, _FLOAT64)
        outputs = ascontiguousarray(frames.outputs).view(_FLOAT32)
        weights = empty((len(position), len(NAMES)))
        if shape.bare(self._face.address, frames.first, position, outputs, weights) == DECLINED:
            raise InputError("these frames are not from the model that Blendshapes was given")
        return weights


def _new_face(rig: Rig) -> Face:
    leaders = Leader(np.zeros(len(VOWELS))), Leader(np.zeros(len(VISEMES)))
    return Face(rig, np.zeros(len(rig.ramps)), *leaders)
