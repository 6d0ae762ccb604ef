"""What the formants say beyond the transcript: how each vowel was really spoken.

A dictionary gives every "oo" the same target, whatever the accent, the context or the effort. So
each speaker's first two formants are predicted from a first draft of their movement, and what the
draft cannot explain goes back into the gestural model as a correction to the vowels' targets.
"""

from collections.abc import Sequence

import numpy as np
import parselmouth
from scipy.ndimage import binary_erosion, median_filter

from stream_inv.anatomy import CHANNELS
from stream_inv.arrays import Array

from .phones import SYMBOLS, VOWELS

_VOWELS = [SYMBOLS.index(vowel) for vowel in VOWELS]
_PREDICTORS = [
    CHANNELS.index(name)
    for name in ("upper_lip_x", "jaw_y", "tongue_tip_y", "tongue_body_x", "tongue_body_y")
]


def track_formants(samples: Array) -> Array:
    """(frames, 2): F1 and F2 in Hz by Praat's Burg method, with a ceiling that suits the pitch."""
    sound = parselmouth.Sound(samples, 16_000)
    pitch = sound.to_pitch(0.05).selected_array["frequency"]
    usual = np.median(pitch[pitch > 0]) if pitch.any() else 180
    found = sound.to_formant_burg(0.01, 5, np.interp(usual, [120, 200, 280], [5000, 5600, 6800]))
    tracks = [parselmouth.praat.call(found, "To Matrix", number).values[0] for number in (1, 2)]
    instants = np.arange(1 + len(samples) // 160) / 100
    return np.column_stack([np.interp(instants, found.xs(), median_filter(t, 5)) for t in tracks])


def unexplained(
    formants: Sequence[Array], drafts: Sequence[Array], tracks: Sequence[Array]
) -> list[Array]:
    """For one speaker's recordings: each frame's residual, in their own standard deviations."""
    measured, draft = np.log(np.concatenate(formants) + 100), np.concatenate(drafts)[:, _PREDICTORS]
    vowel = binary_erosion(np.isin(np.concatenate(tracks), _VOWELS))  # the edges are unreliable
    residual = np.zeros_like(measured)
    if vowel.sum() > 100:
        scores = (measured - measured[vowel].mean(axis=0)) / measured[vowel].std(axis=0)
        inputs, trusted = np.column_stack([draft, np.ones(len(draft))]), vowel
        for _ in range(2):  # the second fit leaves out the tracker's blunders
            residual = scores - inputs @ np.linalg.lstsq(inputs[trusted], scores[trusted])[0]
            trusted = vowel & (np.abs(residual) < 1.8).all(axis=1)
        residual = np.where(trusted[:, None], residual.clip(-1.2, 1.2), 0)
    return np.split(residual, np.cumsum([len(track) for track in tracks])[:-1])
