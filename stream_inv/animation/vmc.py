"""The Virtual Motion Capture protocol: one OSC bundle an update."""

import struct

import numpy as np

from stream_inv.animation.shapes import DRIVEN
from stream_inv.animation.vocabulary import ARKIT, NAMES, TONGUE, VISEMES, VOWELS, VRM1
from stream_inv.arrays import Array
from stream_inv.errors import InputError

# Shapes that speech does not drive are not sent, so a face tracker can keep them.
_ARKIT = [name for name in ARKIT if name in DRIVEN]
NAME_SETS = {  # each maps the name sent to ours
    "vrm0": {name: name for name in VOWELS},
    "vrm1": VRM1,
    "arkit": {name[0].upper() + name[1:]: name for name in _ARKIT},  # as Perfect Sync spells them
    "arkit-camel": {name: name for name in _ARKIT},
    "visemes": {name: name for name in VISEMES},
    "tongue": {name: name for name in TONGUE if name in DRIVEN},
}
DEFAULT_SETS = ("vrm0",)


class Vmc:
    def __init__(self, sets: tuple[str, ...] = DEFAULT_SETS) -> None:
        if not sets or set(sets) - set(NAME_SETS):
            raise InputError(f"the VMC name sets are {', '.join(NAME_SETS)}")
        names = {sent: ours for name in sets for sent, ours in NAME_SETS[name].items()}
        packet, slots = _text("#bundle") + struct.pack(">Q", 1), []
        for sent in names:
            packet += _element("/VMC/Ext/Blend/Val", "sf", _text(sent) + bytes(4))
            slots.append(len(packet) // 4 - 1)
        packet += _element("/VMC/Ext/Blend/Apply", "", b"")
        packet += _element("/VMC/Ext/OK", "i", struct.pack(">i", 1))
        packet += _element("/VMC/Ext/T", "f", bytes(4))
        # OSC aligns everything to four bytes, so an update only overwrites the numbers' words.
        self._words, self._slots = np.frombuffer(bytearray(packet), ">f4"), np.array(slots)
        self._columns = np.array([NAMES.index(ours) for ours in names.values()])

    def __call__(self, weights: Array, seconds: float) -> bytes:
        self._words[self._slots] = weights[self._columns]
        self._words[-1] = seconds
        return self._words.tobytes()


def _text(text: str) -> bytes:
    return text.encode() + bytes(4 - len(text) % 4)


def _element(address: str, tags: str, arguments: bytes) -> bytes:
    message = _text(address) + _text("," + tags) + arguments
    return struct.pack(">i", len(message)) + message
