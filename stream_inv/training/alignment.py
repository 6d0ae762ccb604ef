"""A corpus as aligned frames, cut into the inner folds on which settings are chosen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stream_inv.arrays import Array, known_rows
from stream_inv.corpus.utterance import Utterance
from stream_inv.errors import InputError
from stream_inv.frontend.framer import Framer
from stream_inv.frontend.mfcc import Mfcc
from stream_inv.frontend.resampler import RATE

INNER_FOLDS = 4
_FEWEST_FRAMES = 100


@dataclass(frozen=True, eq=False)
class Aligned:
    """One utterance, frame by frame."""

    features: Array  # (frames, dims)
    position: Array  # (frames, channels), NaN where it is unknown or left out
    fold: Array  # (frames,)


def cepstra_of(samples: Array, mfcc: Mfcc) -> Array:
    """(frames, coefficients), through the stages that run live."""
    framer, blocks = Framer(RATE, mfcc.window, mfcc.hop), []
    for start in [*range(0, len(samples), 65_536), None]:
        chunk = None if start is None else samples[start : start + 65_536].astype(np.float64)
        windows = framer.flush() if chunk is None else framer.push(chunk)
        if windows is not None:
            blocks.append(mfcc(windows)[:, 0])
    return np.concatenate(blocks)


def align(utterances: Sequence[Utterance], groups: Sequence[str], mfcc: Mfcc) -> list[Aligned]:
    """Takes whose features are cepstra.

    Folds are runs of neighbouring groups, so repeats of a sentence stay together even when only
    their names show it. With too few groups they are runs of frames.
    """
    positions = [utterance.frames(mfcc.hop) for utterance in utterances]
    usable = [known_rows(position) for position in positions]
    total = sum(known.sum() for known in usable)
    if total < _FEWEST_FRAMES:
        raise InputError(f"only {total} frames have both audio and sensors; too few to train on")
    sizes = dict.fromkeys(groups, 0)
    for group, known in zip(groups, usable, strict=True):
        sizes[group] += known.sum()
    if max(sizes.values()) <= total / INNER_FOLDS * 0.9:
        middles = np.cumsum(list(sizes.values())) - np.array(list(sizes.values())) / 2
        place = dict(zip(sizes, middles, strict=True))
        places = [np.full(len(known), place[g]) for g, known in zip(groups, usable, strict=True)]
    else:
        ends = np.cumsum([len(known) for known in usable])
        places = np.split(np.cumsum(np.concatenate(usable)), ends[:-1])
    return [
        Aligned(
            cepstra_of(u.samples, mfcc), position, (at * INNER_FOLDS // (total + 1)).astype(int)
        )
        for u, position, at in zip(utterances, positions, places, strict=True)
    ]


def join(recordings: Sequence[Aligned]) -> Aligned:
    """One long aligned. Each utterance's last frame becomes unknown, so nothing spans a join."""
    position = np.concatenate([aligned.position for aligned in recordings])
    position[np.cumsum([len(aligned.position) for aligned in recordings]) - 1] = np.nan
    features = np.concatenate([aligned.features for aligned in recordings])
    return Aligned(features, position, np.concatenate([aligned.fold for aligned in recordings]))


def rest_and_deviation(recordings: Sequence[Aligned]) -> tuple[Array, Array]:
    """Where the articulators lie in the quietest tenth of the frames, and how far they move."""
    position = np.concatenate([aligned.position for aligned in recordings])
    known = known_rows(position)
    position, level = position[known], np.concatenate([t.features[:, 0] for t in recordings])[known]
    rest = np.median(position[level <= np.quantile(level, 0.1)], axis=0)
    return rest, np.maximum(position.std(axis=0), 1e-6)
