"""The channels, and the nominal adult vocal tract that the built-in model moves.

Millimetres in the midsagittal plane: x forward, y up, the origin at the upper incisor's edge.
The lip points lie on the lips' inner edges, so they share one height when the mouth is shut.
"""

from collections.abc import Sequence

import numpy as np

from stream_inv.arrays import Affine, Array
from stream_inv.compiler import compiled

_REST = {
    "upper_lip": (10.0, -1.0),
    "lower_lip": (8.5, -5.0),
    "jaw": (-3.5, -5.0),
    "tongue_tip": (-13.0, 1.0),
    "tongue_body": (-32.0, 9.0),
    "tongue_dorsum": (-51.0, 9.5),
    "velum": (-72.0, 15.0),
}
ARTICULATORS = tuple(_REST)
CHANNELS = tuple(f"{articulator}_{axis}" for articulator in ARTICULATORS for axis in "xy")
REST = np.array(list(_REST.values())).ravel()
# Each channel's standard deviation in the gestural model's speech.
_MOVEMENT = np.array([0.8, 0.7, 1.4, 3.2, 0.6, 1.9, 2.1, 4.1, 1.9, 2.7, 1.9, 2.9, 1.1, 1.9])

# The roof of the mouth, from the soft palate forward to the back of the incisors.
PALATE_X = np.array([-66.0, -58.0, -50.0, -40.0, -30.0, -22.0, -15.0, -10.0, -6.0, -2.0])
PALATE_Y = np.array([16.5, 18.3, 19.5, 20.5, 20.0, 17.5, 13.0, 9.0, 6.5, 2.0])

_NEIGHBOURS = {
    "jaw": ("lower_lip",),
    "lower_lip": ("jaw",),
    "tongue_tip": ("tongue_body",),
    "tongue_body": ("tongue_dorsum", "tongue_tip"),
    "tongue_dorsum": ("tongue_body",),
}
_UPPER_LIP_Y, _LOWER_LIP_Y = CHANNELS.index("upper_lip_y"), CHANNELS.index("lower_lip_y")
_TONGUE_X = tuple(CHANNELS.index(f"{name}_x") for name in ARTICULATORS if "tongue" in name)


@compiled
def palate_height(x: Array) -> Array:
    """In mm, above one x or an array of them. It is level beyond both ends."""
    height = PALATE_Y[0]
    for point in range(1, len(PALATE_X)):
        back, front = PALATE_X[point - 1], PALATE_X[point]
        share = (np.minimum(np.maximum(x, back), front) - back) / (front - back)
        height = height + share * (PALATE_Y[point] - PALATE_Y[point - 1])
    return height


def stop_at_contact(position: Array) -> Array:
    """Stop the lower lip at the upper, and the tongue at the palate, in (..., 14). In place."""
    stop_channels(position.T)
    return position


@compiled
def stop_channels(channels: Array) -> None:
    """`stop_at_contact` with the channels on the first axis."""
    channels[_LOWER_LIP_Y] = np.minimum(channels[_LOWER_LIP_Y], channels[_UPPER_LIP_Y])
    for x in _TONGUE_X:
        channels[x + 1] = np.minimum(channels[x + 1], palate_height(channels[x]))


def to_nominal(channels: Sequence[str], rest: Array, deviation: Array) -> Affine:
    """Maps a speaker's channels onto the nominal tract: rest to rest, and range to range.

    A missing channel follows the first of its neighbours that is there, or else stays at rest.
    """
    weights = np.zeros((len(channels), len(CHANNELS)))
    for target, name in enumerate(CHANNELS):
        articulator, axis = name[:-2], name[-2:]
        for source in (articulator, *_NEIGHBOURS.get(articulator, ())):
            if source + axis in channels:
                index = channels.index(source + axis)
                weights[index, target] = _MOVEMENT[target] / deviation[index]
                break
    return Affine(weights, REST - rest @ weights)
