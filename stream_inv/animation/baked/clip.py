"""A recording's shapes on a timeline, at any frame rate."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from stream_inv.animation.vocabulary import NAMES, REST, VISEMES, VOWELS
from stream_inv.arrays import Array

MARK = "stream-inv bake"  # files that have room for it say so near their start
_PARTING = ("jawOpen", "mouthFunnel", "mouthLowerDownLeft", "mouthUpperUpLeft", *VOWELS)
_SHUT = 0.05  # lips count as shut when what parts them sums to less


@dataclass(frozen=True)
class Clip:
    name: str  # the audio file's
    duration: float  # seconds
    fps: float
    weights: Array  # (frames, shapes), the first at time 0

    @property
    def times(self) -> Array:
        return np.arange(len(self.weights)) / self.fps

    def curves(self, *names: str) -> Array:
        return self.weights[:, [NAMES.index(name) for name in names]]

    def at(self, fps: float) -> Clip:
        """With every lip closure on some frame, and a last frame, at or after the end, at rest."""
        count = math.ceil(self.duration * fps - 1e-6) + 1
        places = np.minimum(np.arange(max(count, 2)) * self.fps / fps, len(self.weights) - 1)
        before = places.astype(int)
        after, share = np.ceil(places).astype(int), (places % 1).astype(np.float32)[:, None]
        weights = self.weights[before] * (1 - share) + self.weights[after] * share
        result = replace(self, fps=fps, weights=weights)
        step = fps / self.fps
        for measure in (Clip._unpressed, Clip._parting):  # a rig shows one or the other
            shown = measure(result)
            for first, last, best, depth in _dips(measure(self)):
                nearest = min(round(best * step), len(weights) - 1)
                within = shown[math.ceil(first * step) : int(last * step) + 1]
                if within.min(initial=shown[nearest]) > min(depth + _SHUT, 0):
                    weights[nearest] = self.weights[best]
        weights[-1] = REST
        return result

    def _parting(self) -> Array:
        """Below 0 where the ARKit shapes and the vowels shut the lips."""
        return self.curves(*_PARTING).sum(axis=1) - self.curves("mouthClose")[:, 0] - _SHUT

    def _unpressed(self) -> Array:
        """Below 0 where the viseme of p, b and m leads those of the other sounds."""
        visemes = self.curves(*list(VISEMES)[1:])
        return np.maximum(visemes[:, 1:].max(axis=1), 0.1) - visemes[:, 0]


def _dips(values: Array) -> Iterator[tuple[int, int, int, float]]:
    """Each run below 0: its first and last frames, the middle of its lowest, and their value."""
    edges = np.flatnonzero(np.diff(values < 0, prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2).tolist():
        depth = float(values[start:stop].min())
        lowest = np.flatnonzero(values[start:stop] < depth + 0.01)
        yield start, stop - 1, start + int(lowest[len(lowest) // 2]), depth
