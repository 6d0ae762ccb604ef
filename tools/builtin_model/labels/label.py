"""Labels the recordings of each part, and keeps them in the work folder."""

import itertools
import json
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed

from stream_inv.files import replacing

from ..sources import Source, read, tracked_lips
from .phones import Timed
from .probe import Probe
from .recordings import LEAST_AGREEMENT, Recording, agreement, draft, redraw
from .teacher import Listener, fit_probe, with_tracked_lips

ALIGNMENTS = "alignments.jsonl"
_PROBE_RECORDINGS = 1_200


class Labeller:
    def __init__(
        self, data: Path, sources: list[Source], work: Path, teacher: str, device: torch.device
    ) -> None:
        self.data, self.sources, self.work = data, sources, work
        self._listener = lambda: Listener(teacher, device)

    def recordings(self, part: str) -> list[Recording]:
        return cached(self.work / f"{part}.pickle", lambda: self._label(part))

    def probe(self) -> Probe:
        return cached(self.work / "probe.pickle", self._fit)

    def _label(self, part: str) -> list[Recording]:
        probe, drafts = self.probe(), self._draft([s for s in self.sources if s.part == part])
        outputs = self._listener().redraw(probe, [recording.samples for recording in drafts])
        jobs = (delayed(redraw)(probe, *pair) for pair in zip(drafts, outputs, strict=True))
        labelled = Parallel(max_nbytes=None)(jobs)
        believed, aligned = sum(r.believed for r in labelled), sum(r.aligned for r in drafts)
        print(f"{part}: {len(labelled)} recordings, {believed} of {aligned} alignments believed")
        return labelled

    def _fit(self) -> Probe:
        """Fitted twice: the second time without the alignments that the first fit doubts."""
        aligned = {name for name, phones in self._alignments().items() if phones}
        usable = [s for s in self.sources if s.part == "train" and s.name in aligned]
        filmed = [self.data / source.name for source in usable if source.collection == "grid"]
        usable = [source for source in usable if source.collection != "grid"]  # one voice
        drafts = self._draft(usable[:: max(1, len(usable) // _PROBE_RECORDINGS)])
        listener = self._listener()
        features = list(listener.features([recording.samples for recording in drafts]))

        def fit(chosen: list[int]) -> Probe:
            labels = [drafts[index].labels(past_contact=True) for index in chosen]
            return fit_probe([features[index] for index in chosen], *zip(*labels, strict=True))

        weights = fit(list(range(len(drafts)))).weights.astype(np.float32)
        outputs = (rows.float().cpu().numpy() @ weights[:-1] + weights[-1] for rows in features)
        agreements = np.array(list(map(agreement, drafts, outputs, strict=True)))
        probe = fit(list(np.flatnonzero(agreements >= LEAST_AGREEMENT)))
        heard = list(listener.features(list(map(read, filmed))))
        return with_tracked_lips(probe, heard, list(map(tracked_lips, filmed)))

    def _draft(self, sources: list[Source]) -> list[Recording]:
        phones = self._alignments()
        jobs = (
            delayed(_draft_speaker)(self.data, {s: phones.get(s.name, []) for s in some})
            for _, spoken in itertools.groupby(sources, lambda source: source.speaker)
            for some in _batches(list(spoken), 100)
        )
        return [recording for speaker in Parallel()(jobs) for recording in speaker]

    def _alignments(self) -> dict[str, list[Timed]]:
        return dict(map(json.loads, (self.work / ALIGNMENTS).read_text().splitlines()))


def cached(path: Path, compute: Callable[[], Any]) -> Any:
    if path.exists():
        return pickle.loads(path.read_bytes())
    value = compute()
    with replacing(path) as file:
        pickle.dump(value, file)
    return value


def _batches(sources: list[Source], size: int) -> list[list[Source]]:
    return [sources[start : start + size] for start in range(0, len(sources), size)]


def _draft_speaker(data: Path, phones: dict[Source, list[Timed]]) -> list[Recording]:
    return draft([(source, read(data / source.name), timed) for source, timed in phones.items()])
