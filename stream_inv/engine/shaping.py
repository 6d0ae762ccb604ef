"""The compiled stage from frames to blendshapes. `animation/rig.py` holds all that it is told."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream_inv.arrays.basics import (
    DoubleRows,
    Doubles,
    Floats,
    IntegerRows,
    Integers,
    copy,
    dot,
    softmax,
    total_of,
)
from stream_inv.compiler import Struct, compiled, entry

_VOWELS, _VISEMES = 5, 15  # the visemes begin with silence and the shut lips, and end in the vowels
_TINY = 1e-12
_NO_AUDIO = -20  # a speech logit below this stands for a stall or a mute, not for a quiet room
_LEAD = 0.05  # the least by which a leader is the strongest, as a share of its set
_PATIENCE_KEPT = 0.9  # in each frame that a leader trails
_UNSEEN = 1e-3  # a smoothed weight this near to its target has arrived


@dataclass(eq=False)
class Links(Struct):
    """What some columns do to others, in order."""

    pairs: IntegerRows  # (n, 2) source and target
    weights: Doubles  # (n,)


@dataclass(eq=False)
class Rig(Struct):
    """Streams can share it. Its columns are the face, the vowels, the visemes, then some measures.

    The matrices that act on a position or on log probabilities have the bias as their last column.
    """

    width: int  # of the model's outputs
    speech: int  # where these two begin among them; -1 for no phones
    phones: int
    poses: DoubleRows  # each sound's logit from the position, if there are no phones
    viseme_of: Integers  # for each sound
    ramps: DoubleRows  # each column from the position, before it is clipped
    rests_alone: bool  # whether the position returns to rest in silence
    doubt_rises: float  # in a frame that may be speech
    doubt_falls: float  # in a frame that surely is
    doubt_fades: float  # in any frame
    sure: float  # the speech logit from which a frame surely is
    most_doubt: float  # what full doubt takes off the speech logit
    shut_costs: Doubles  # of shutting the lips during each viseme, against not on p, b or m
    viseme_caution: float  # the further log odds that their viseme needs, as it hides the others
    vowel_odds: DoubleRows  # (vowels, sounds) what each sound counts for
    sharpness: float  # the power of those odds
    accent: DoubleRows  # what the sounds' log probabilities add to each vowel's logit
    vowel_visemes: Integers
    least_vowels: Doubles  # the weight of each when it is certain, however little the lips part
    raises: Links  # the target is at least the weight times the source
    lowers: Links  # the target loses the weight times the source, as a share of itself
    rate: float  # the share of the way to its target that a column goes in a frame
    urgent: Doubles  # 1 for the columns that shut lips do not wait for
    shut_hold: int  # the fewest frames for which lips stay shut
    hold: int  # and for which a vowel or viseme stays the strongest
    patience: float  # by how much of its set a leader may trail at first; it runs out
    foresight: float  # the frames by which that is judged ahead, which takes back its delay
    gains: Doubles  # for each shape
    seal: float  # the gain of mouthClose
    vowels: int  # the first one's column, and these columns
    jaw_open: int
    mouth_close: int
    shut: int
    opening: int

    @cached_property
    def target(self) -> Doubles:
        return np.zeros(len(self.ramps))

    @cached_property
    def logs(self) -> Doubles:
        return np.zeros(len(self.viseme_of))

    @cached_property
    def chances(self) -> Doubles:
        return np.zeros(len(self.viseme_of))


@dataclass(eq=False)
class Leader(Struct):
    """The strongest of a set of shapes."""

    before: Doubles  # their weights in the last frame
    index: int = -1  # none yet
    wait: int = 0  # frames until another may take over
    patience: float = 0.0


@dataclass(eq=False)
class Face(Struct):
    """All that is remembered of one stream's shapes."""

    rig: Rig
    shown: Doubles  # the columns, smoothed
    vowel: Leader
    viseme: Leader
    following: int = -1  # the number of the frame that continues the stream
    doubt: float = 0.0  # from 0 to 1: for how long the sound has only half seemed speech
    convinced: bool = False  # this sound surely was speech, as a held vowel is at its start
    shut_for: int = 0  # frames


@entry
def shape(
    face: Face, first: int, position: DoubleRows, outputs: Floats, weights: DoubleRows
) -> None:
    """Fills `weights` from consecutive frames, whose outputs stand one after another."""
    rig, count = face.rig, len(position)
    assert position.shape[1] + 1 == rig.ramps.shape[1] and len(outputs) == count * rig.width
    for row in range(count):
        own = outputs[row * rig.width : (row + 1) * rig.width]
        anew = face.following != first + row or own[rig.speech] < _NO_AUDIO
        if anew:
            face.doubt, face.convinced, face.shut_for = 0.0, False, 0
            face.vowel.index = face.viseme.index = -1
        face.following = first + row + 1
        _aim(rig, face, position[row], own)
        _approach(rig, face.shown, 1.0 if anew else rig.rate)
        _show(rig, face, weights[row])


@compiled
def _aim(rig: Rig, face: Face, position: Doubles, outputs: Floats) -> None:
    """Sets `rig.target` to the columns of one frame."""
    target, first_viseme = rig.target, rig.vowels + _VOWELS
    visemes = target[first_viseme : first_viseme + _VISEMES]
    for column in range(len(target)):
        target[column] = _unit(_affine(position, rig.ramps[column]))
    _hear(rig, position, outputs, visemes)
    _shut(rig, face, visemes)
    voice = _voice(rig, face, outputs[rig.speech])
    movement = max(voice, 1 - face.doubt) if rig.rests_alone else voice
    for column in range(len(target)):
        if column != rig.shut:
            target[column] *= voice if 0 <= column - first_viseme < _VISEMES else movement
    visemes[0] += 1 - voice
    _share_vowels(rig, target[rig.vowels : first_viseme], visemes)
    for link in range(len(rig.raises.weights)):
        source, raised = rig.raises.pairs[link, 0], rig.raises.pairs[link, 1]
        target[raised] = max(target[raised], rig.raises.weights[link] * target[source])
    for link in range(len(rig.lowers.weights)):
        source, lowered = rig.lowers.pairs[link, 0], rig.lowers.pairs[link, 1]
        target[lowered] *= 1 - rig.lowers.weights[link] * target[source]


@compiled
def _hear(rig: Rig, position: Doubles, outputs: Floats, visemes: Doubles) -> None:
    """Each sound's probability and its logarithm, and their sum for each viseme."""
    logs, chances = rig.logs, rig.chances
    for sound in range(len(logs)):
        if rig.phones < 0:
            logs[sound] = _affine(position, rig.poses[sound])
        else:
            logs[sound] = outputs[rig.phones + sound]
    copy(logs, chances)
    total = softmax(chances)
    for sound in range(len(logs)):
        logs[sound] -= total
        visemes[rig.viseme_of[sound]] += chances[sound]


@compiled
def _shut(rig: Rig, face: Face, visemes: Doubles) -> None:
    """Shuts the lips when leaving them open is likely to be the worse mistake."""
    odds = (visemes[1] + _TINY) / (dot(visemes, rig.shut_costs) + _TINY)
    touching, heard = rig.target[rig.shut], 1 + math.log(odds)
    shut, pressed = max(touching, _unit(heard)), max(touching, _unit(heard - rig.viseme_caution))
    if 0 < face.shut_for < rig.shut_hold:
        shut = 1.0
    face.shut_for = face.shut_for + 1 if shut == 1 else 0
    rig.target[rig.shut] = shut
    for viseme in range(_VISEMES):
        visemes[viseme] *= 1 - pressed
    visemes[1] += pressed


@compiled
def _voice(rig: Rig, face: Face, logit: float) -> float:
    """How far this is a voice. Music keeps the model in two minds, and so must convince it more."""
    surely = _unit((logit - rig.sure) / 2)
    face.convinced = surely == 1 or face.convinced and logit > 0
    maybe = 0.0 if face.convinced else _unit(logit / 2 + 0.5)
    change = rig.doubt_rises * maybe * (1 - surely) - rig.doubt_falls * surely - rig.doubt_fades
    face.doubt = _unit(face.doubt + change)
    return _unit((logit - rig.most_doubt * face.doubt) / 2 + 1)


@compiled
def _share_vowels(rig: Rig, vowels: Doubles, visemes: Doubles) -> None:
    """The vowels share out the mouth's opening, but one that is heard shows without any."""
    heard = 0.0
    for vowel in range(_VOWELS):
        odds = dot(rig.chances, rig.vowel_odds[vowel]) + _TINY
        vowels[vowel] = rig.sharpness * math.log(odds) + _affine(rig.logs, rig.accent[vowel])
        heard += visemes[rig.vowel_visemes[vowel]]
    softmax(vowels)
    for vowel in range(_VOWELS):
        visemes[rig.vowel_visemes[vowel]] = vowels[vowel] * heard
        vowels[vowel] *= max(rig.target[rig.opening], rig.least_vowels[vowel] * heard)


@compiled
def _approach(rig: Rig, shown: Doubles, rate: float) -> None:
    target, shut = rig.target, rig.target[rig.shut]
    for column in range(len(shown)):
        left = (shown[column] - target[column]) * (1 - rate) * (1 - shut * rig.urgent[column])
        shown[column] = target[column] + (left if abs(left) > _UNSEEN else 0.0)


@compiled
def _show(rig: Rig, face: Face, weights: Doubles) -> None:
    copy(face.shown[: len(weights)], weights)
    visemes = weights[rig.vowels + _VOWELS :]
    _steady(rig, face.vowel, weights[rig.vowels : rig.vowels + _VOWELS])
    _steady(rig, face.viseme, visemes)
    for column in range(len(weights)):
        weights[column] = _unit(weights[column] * rig.gains[column])
    # Equal to jawOpen, mouthClose seals the lips over a lowered jaw.
    weights[rig.mouth_close] = weights[rig.jaw_open] * _unit(face.shown[rig.shut] * rig.seal)
    visemes[0] = _unit(1 - total_of(visemes[1:]))


@compiled
def _steady(rig: Rig, leader: Leader, weights: Doubles) -> None:
    """Keeps one shape in the lead until another has clearly passed it, and for a least time."""
    total, ahead = total_of(weights), leader.before
    if leader.index < 0:
        copy(weights, ahead)
    for index in range(len(weights)):
        ahead[index] = weights[index] + rig.foresight * (weights[index] - ahead[index])
    rival = _strongest(ahead, leader.index)
    passed = ahead[rival] - ahead[leader.index] if leader.index >= 0 else math.inf
    leader.patience = leader.patience * _PATIENCE_KEPT if passed > 0 else rig.patience
    leader.wait = max(leader.wait - 1, 0) if leader.index >= 0 else 0
    if not leader.wait and passed > leader.patience * total:
        leader.index, leader.wait, leader.patience = rival, rig.hold, rig.patience
    copy(weights, leader.before)
    behind = weights[_strongest(weights, leader.index)] - weights[leader.index]
    if behind + _LEAD * total > 0:  # each gives the leader the same share of its weight
        given = (behind + _LEAD * total) / (behind + total)
        for index in range(len(weights)):
            weights[index] *= 1 - given
        weights[leader.index] += given * total


@compiled
def _strongest(weights: Doubles, left_out: int) -> int:
    best = 1 if left_out == 0 else 0
    for index in range(len(weights)):
        if index != left_out and weights[index] > weights[best]:
            best = index
    return best


@compiled
def _affine(values: Doubles, weights: Doubles) -> float:
    return dot(values, weights) + weights[len(values)]


@compiled
def _unit(value: float) -> float:
    """Clipped to between 0 and 1. NaN becomes 0."""
    return min(value, 1.0) if value > 0 else 0.0
