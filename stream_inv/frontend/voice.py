"""How unlike its training speech a model's input sounds: another voice, room or microphone."""

from dataclasses import dataclass

import numpy as np

from stream_inv.arrays.basics import FloatRows, Floats, dot, require
from stream_inv.compiler import Struct, compiled

RATE = 0.01  # the share of each new frame of speech in the running mean
# Novelty is about how much the squared error grows, in units of a channel's variance.
_SLOPE, _MOST = 0.15, 2.0


@dataclass(frozen=True, eq=False)
class Voice(Struct):
    """Where the running mean of the first cepstra lay in the training speech."""

    centre: Floats  # (coefficients,)
    whitening: FloatRows  # (dims, coefficients); familiar speech mostly maps within the unit ball

    def __post_init__(self) -> None:
        require(self.centre.ndim == 1 and self.whitening.shape[1:] == self.centre.shape, "voice")
        require(self.whitening.size, "voice")


@dataclass(eq=False)
class VoiceState(Struct):
    mean: Floats  # less the centre, from 0
    weight: float  # what the frames so far make up of it
    novelty: float

    def __init__(self, voice: Voice) -> None:
        self.mean, self.weight, self.novelty = np.zeros(len(voice.centre), np.float32), 0.0, 0.0


@compiled
def follow_voice(voice: Voice, state: VoiceState, cepstra: Floats) -> None:
    """Takes in one frame of speech."""
    mean, distance = state.mean, 0.0
    for index in range(len(mean)):
        mean[index] += RATE * (cepstra[index] - voice.centre[index] - mean[index])
    state.weight += RATE * (1 - state.weight)
    for row in range(len(voice.whitening)):
        distance += dot(voice.whitening[row], mean) ** 2
    state.novelty = min(max(_SLOPE * (distance / state.weight - 1), 0.0), _MOST)
