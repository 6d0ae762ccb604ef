"""Live Link Face, version 6: what Epic's iPhone app sends to Unreal Engine."""

import struct
import uuid

import numpy as np

from stream_inv.animation.vocabulary import ARKIT
from stream_inv.arrays import Array

_VALUES = 61
_SLOTS = np.array([*range(14, 41), 51])  # where the ARKit mouth shapes lie among them


class LiveLink:
    def __init__(self, subject: str = "stream-inv", rate: int = 60) -> None:
        device = str(uuid.uuid5(uuid.NAMESPACE_OID, subject)).upper()  # the same after a restart
        fields = (device.encode(), subject.encode())
        self._head = b"\6" + b"".join(struct.pack(">i", len(field)) + field for field in fields)
        self._rate, self._values = rate, np.zeros(_VALUES, ">f4")

    def __call__(self, weights: Array, seconds: float) -> bytes:
        self._values[_SLOTS] = weights[: len(ARKIT)]
        timecode = struct.pack(
            ">ifiiB", round(seconds * self._rate) % 2**31, 0, self._rate, 1, _VALUES
        )
        return self._head + timecode + self._values.tobytes()
