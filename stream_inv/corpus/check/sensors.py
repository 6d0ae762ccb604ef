"""Sensors that give numbers, but no longer follow the mouth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stream_inv.anatomy import CHANNELS
from stream_inv.arrays import Array, known_rows
from stream_inv.corpus.check.reading import Pair, movement
from stream_inv.corpus.hearing import FRAME_RATE, HOP
from stream_inv.corpus.names import by_sensor

_PIECE = 4 * FRAME_RATE  # a long recording is judged in pieces of one to two times this
_LEAST_SPEECH = 0.25  # seconds
_RUN = 9  # pieces: one says too little about a sensor that drifts smoothly
_UNRELATED, _DOUBTFUL, _STRONG = 0.15, 0.3, 0.5  # correlations


@dataclass(frozen=True)
class Pieces:
    """The stretches that have both speech and sensors."""

    recording: Array  # (pieces,) its index among the pairs
    speech: Array  # (pieces,) seconds
    correlation: Array  # (pieces, channels, 14) with each channel as heard
    size: Array  # (pieces, channels) the movement's standard deviation
    roughness: Array  # (pieces, channels) about 0.02 for a mouth, and 4 for white noise

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> Pieces | None:
        rows = []
        for index, (utterance, heard) in enumerate(pairs):
            frames = utterance.frames(HOP)
            usable = known_rows(frames)
            tracks = movement(frames), movement(heard.position)
            for own in np.array_split(np.arange(len(frames)), max(1, len(frames) // _PIECE)):
                own = own[usable[own]]
                if (speech := heard.speech[own].sum() / FRAME_RATE) >= _LEAST_SPEECH:
                    measured, estimated = (track[own] for track in tracks)
                    lengths = [np.linalg.norm(a, axis=0) + 1e-6 for a in (measured, estimated)]
                    jitter = np.linalg.norm(np.diff(measured, 2, axis=0), axis=0)
                    correlation = measured.T @ estimated / np.outer(*lengths)
                    size, roughness = lengths[0] / len(own) ** 0.5, (jitter / lengths[0]) ** 2
                    rows.append((index, speech, correlation, size, roughness))
        return cls(*map(np.array, zip(*rows, strict=True))) if rows else None

    @property
    def following(self) -> Array:
        """(pieces, channels) the correlation with whichever channel as heard suits it best."""
        overall = self.correlation.mean(axis=0)
        channels, best = np.arange(len(overall)), np.abs(overall).argmax(axis=1)
        return self.correlation[:, channels, best] * np.sign(overall[channels, best])

    def unrelated(self, columns: Sequence[int]) -> bool:
        """Whether there is enough to tell, and none of them follows the sound beyond chance."""
        seconds, best = self.speech.sum(), self.following[:, columns].mean(axis=0).max()
        return bool(seconds >= 12 and best < _UNRELATED + 0.3 / seconds**0.5)

    def dead(self, channels: Sequence[str]) -> Array:
        """(pieces, channels). Sideways movement is not judged: the sound tells little about it."""
        from scipy.ndimage import median_filter

        following = self.following
        long = self.speech[:, None] >= 1  # in one word a sensor may well rest
        usual = np.clip(20 * np.quantile(self.roughness, 0.25, axis=0), 0.5, 2)
        hissing = self.roughness > np.where(long, usual, 2)
        still = long & (self.size < 0.1 * np.quantile(self.size, 0.75, axis=0))
        dead = (hissing | still) & (following < _DOUBTFUL)
        dead[:, [name[-1] == "z" for name in channels]] = False
        for sensor, own in by_sensor(channels).items():
            own = [index for index in own if channels[index] in CHANNELS]
            # Elsewhere the sound can say little about one axis of a sound sensor.
            alone = [[i] for i in own if "tongue" in sensor or channels[i] == "lower_lip_y"]
            for columns in (own, *alone) if own else ():
                dead[:, columns] |= self.unrelated(columns)
            score = following[:, own].mean(axis=1) if own else np.zeros(1)
            if len(score) >= _RUN and long.mean() > 0.8 and np.quantile(score, 0.75) > _STRONG:
                lost = (median_filter(score, _RUN) < _UNRELATED) & (score < _DOUBTFUL)
                dead[:, own] |= lost[:, None]
        return dead
