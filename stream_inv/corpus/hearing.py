"""What the built-in model hears in a recording: a witness that has seen none of its sensors."""

from typing import NamedTuple

import numpy as np

from stream_inv.arrays import Array
from stream_inv.corpus.utterance import Corpus
from stream_inv.engine.inverter import Inverter
from stream_inv.frontend.resampler import RATE
from stream_inv.progress import progress

FRAME_RATE = 100
HOP = RATE // FRAME_RATE


class Heard(NamedTuple):
    """In few bytes, since a corpus can have hours of it."""

    position: Array  # (frames, 14) on the nominal tract
    phones: Array  # (frames, 40) the square root of each probability, from 0 to 255
    speech: Array  # (frames,)


def hear(corpus: Corpus) -> list[Heard]:
    inverter, heard = Inverter(lag_ms="full"), []
    for utterance in progress(corpus.utterances, "listening"):
        frames = inverter.invert(utterance.samples)
        phones = frames.phones
        assert frames.hop == HOP and phones is not None
        roots = np.rint(255 * np.sqrt(phones)).astype(np.uint8)
        heard.append(Heard(frames.position.astype(np.float16), roots, frames.speech))
    return heard
