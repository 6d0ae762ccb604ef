"""Rhubarb's mouth cues, for drawn animation."""

import json
import math
from collections import Counter

import numpy as np

from stream_inv.animation.baked.clip import MARK, Clip
from stream_inv.animation.vocabulary import VISEMES, VOWELS

# sil PP FF TH DD kk CH SS nn RR aa E I O U
_DRAWINGS = np.array(list("XAGBBBBBBECCBEF"))
_SHORTEST = 4  # hundredths of a second, in which all times are
_WIDE_OPEN = 0.65  # the weight of A from which its drawing is D
_TONGUE_SEEN = 0.3  # the vowels' sum from which a raised tongue tip shows, as in a long l


def tsv(clip: Clip) -> bytes:
    rows = [*_cues(clip), (_hundredths(clip.duration), "X")]
    return "".join(f"{start / 100:.2f}\t{drawing}\n" for start, drawing in rows).encode()


def rhubarb_json(clip: Clip) -> list[bytes]:
    cues, duration = _cues(clip), _hundredths(clip.duration)
    ends = [start for start, _ in cues[1:]] + [duration]
    lines = (
        f'{{"start": {start / 100:.2f}, "end": {end / 100:.2f}, "value": "{drawing}"}}'
        for (start, drawing), end in zip(cues, ends, strict=True)
    )
    metadata = json.dumps({"generator": MARK, "soundFile": clip.name, "duration": duration / 100})
    body = ",\n    ".join(lines)
    return [f'{{\n  "metadata": {metadata},\n  "mouthCues": [\n    {body}\n  ]\n}}\n'.encode()]


def _cues(clip: Clip) -> list[tuple[int, str]]:
    """Each starts on a frame. Drawings too brief to show give way to the commonest, or to A."""
    drawings, least = _drawings(clip), math.ceil(_SHORTEST / 100 * clip.fps - 1e-6)
    latest = _hundredths(clip.duration) - _SHORTEST
    cues: list[tuple[int, str]] = []
    frame = 0
    while (start := _hundredths(frame / clip.fps)) <= latest:
        coming = drawings[frame : frame + least]
        if cues and coming[0] == cues[-1][1]:
            frame += 1
            continue
        drawing = "A" if "A" in coming else Counter(coming).most_common(1)[0][0]
        if not cues or drawing != cues[-1][1]:
            cues.append((start, drawing))
        frame += least
    return cues or [(0, "X")]


def _drawings(clip: Clip) -> str:
    strongest, vowels = clip.curves(*VISEMES).argmax(axis=1), clip.curves(*VOWELS)
    drawings, viseme = _DRAWINGS[strongest], np.array(list(VISEMES))[strongest]
    drawings[(viseme == "viseme_aa") & (vowels[:, 0] >= _WIDE_OPEN)] = "D"
    drawings[(viseme == "viseme_nn") & (vowels.sum(axis=1) >= _TONGUE_SEEN)] = "H"
    return "".join(drawings.tolist())


def _hundredths(seconds: float) -> int:
    """Rounded down, so that a cue has begun by its frame's time."""
    return int(100 * seconds + 1e-6)
