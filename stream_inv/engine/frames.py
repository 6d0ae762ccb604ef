"""What an `Inverter` returns."""

from collections.abc import Sequence

import numpy as np

from stream_inv.arrays import Array
from stream_inv.engine.pipeline import Estimates
from stream_inv.frontend.resampler import RATE
from stream_inv.model.parameters import PHONE_LOGITS, SPEECH, Model


class Frames:
    """Consecutive frames of one stream, starting with frame number `first`."""

    __slots__ = ("_cues", "_hop", "_std", "_stream", "first", "position")

    def __init__(self, first: int, hop: int, estimates: Estimates, stream: int = 0) -> None:
        self.first, self._hop, self._stream = first, hop, stream
        position, self._std, self._cues = estimates  # these two are cut out only when asked for
        self.position = position[:, stream]  # (n, channels), mm

    @staticmethod
    def join(parts: Sequence["Frames"]) -> "Frames":
        """Consecutive results as one."""
        columns = zip(*((p.position, p.std, p._cues[:, p._stream]) for p in parts), strict=True)
        position, std, cues = (np.concatenate(column)[:, None] for column in columns)
        return Frames(parts[0].first, parts[0]._hop, (position, std, cues))

    @staticmethod
    def at_rest(model: Model, number: int) -> "Frames":
        """One frame of silence, for when there is no audio to go by."""
        cues = np.full((1, 1, model.readouts[0].cues.outputs), -30.0)
        cues[..., PHONE_LOGITS][..., :1] = 0  # the first phone is silence
        return Frames(
            number, model.mfcc.hop, (model.rest[None, None], model.deviation[None, None], cues)
        )

    def __len__(self) -> int:
        return len(self.position)

    def __repr__(self) -> str:
        return f"<{len(self)} frames from {self.first * self._hop / RATE:g} s>"

    @property
    def time(self) -> Array:
        """(n,) the instant that each frame describes, in seconds after the first sample."""
        return np.arange(self.first, self.first + len(self)) * self._hop / RATE

    @property
    def last_time(self) -> float:
        return (self.first + len(self) - 1) * self._hop / RATE

    @property
    def std(self) -> Array:
        """(n, channels), mm."""
        rows = self._std[:, self._stream % self._std.shape[1]]
        return rows.copy() if len(rows) == len(self.position) else rows.repeat(len(self), axis=0)

    @property
    def speech(self) -> Array:
        """(n,) whether someone is speaking."""
        return self._cues[:, self._stream, SPEECH] > 0

    @property
    def activity(self) -> Array:
        """(n, 1) 1 in speech, fading to 0 where there is clearly none."""
        return (self._cues[:, self._stream, SPEECH, None] / 2 + 1).clip(0, 1)

    @property
    def phones(self) -> Array | None:
        """(n, 40) the probability of each of `anatomy.PHONES`; None for the papers' recipes."""
        if self._cues.shape[2] < PHONE_LOGITS.stop:
            return None
        logits = self._cues[:, self._stream, PHONE_LOGITS]
        odds = np.exp(logits - np.maximum.reduce(logits, axis=1, keepdims=True))
        return odds / np.add.reduce(odds, axis=1, keepdims=True)
