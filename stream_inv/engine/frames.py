"""What an `Inverter` returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stream_inv.arrays import Array
from stream_inv.arrays.basics import softmax_rows
from stream_inv.frontend.resampler import RATE
from stream_inv.model.parameters import Model


@dataclass(slots=True, eq=False, repr=False)
class Frames:
    """Consecutive frames of one stream.

    >>> from stream_inv import Inverter
    >>> frames = Inverter().invert(np.zeros(480))
    >>> frames.time.tolist(), frames.position.shape, frames.phones.shape
    ([0.0, 0.01, 0.02, 0.03], (4, 14), (4, 40))
    """

    first: int  # the first frame's number in its stream
    hop: int  # samples at 16 kHz from each frame to the next
    position: Array  # (n, channels) mm, x forward and y up
    std: Array  # (n, channels) mm
    speech: Array  # (n,) whether someone is speaking
    outputs: Array  # (n,) records; `outputs[name]` is (n, size), as `Model.outputs` declares

    @staticmethod
    def join(parts: Sequence[Frames]) -> Frames:
        """Consecutive results as one."""
        first = parts[0]
        columns = ((p.position, p.std, p.speech, p.outputs.view(np.float32)) for p in parts)
        position, std, speech, outputs = map(np.concatenate, zip(*columns, strict=True))
        return Frames(
            first.first, first.hop, position, std, speech, outputs.view(first.outputs.dtype)
        )

    @staticmethod
    def at_rest(model: Model, number: int) -> Frames:
        """One frame of silence, for when there is no audio to go by."""
        outputs = np.zeros(1, model.output_type)
        outputs["speech"] = -30
        if "phones" in model.outputs:
            outputs["phones"][:, 1:] = -30  # the first phone is silence
        position, std = np.array([[model.rest], [model.deviation]], np.float64)
        return Frames(number, model.mfcc.hop, position, std, np.zeros(1, bool), outputs)

    def __len__(self) -> int:
        return len(self.position)

    def __repr__(self) -> str:
        return f"<{len(self)} frames from {self.first * self.hop / RATE:g} s>"

    @property
    def time(self) -> Array:
        """(n,) the instant that each frame describes, in seconds after the first sample."""
        return np.arange(self.first, self.first + len(self)) * self.hop / RATE

    @property
    def last_time(self) -> float:
        return (self.first + len(self) - 1) * self.hop / RATE

    @property
    def activity(self) -> Array:
        """(n, 1) 1 in speech, fading to 0 where there is clearly none."""
        return np.minimum(np.maximum(self.outputs["speech"] / 2 + 1, 0), 1)

    @property
    def phones(self) -> Array | None:
        """(n, 40) the probability of each of `anatomy.PHONES`; None for the papers' recipes."""
        if (logits := self.phone_logits) is None:
            return None
        softmax_rows(probabilities := logits.astype(np.float64))
        return probabilities.astype(np.float32)

    @property
    def phone_logits(self) -> Array | None:
        return self.outputs["phones"] if "phones" in (self.outputs.dtype.names or ()) else None
