"""Forced alignment of any language by an English acoustic model. It is model-labelled."""

import json
import multiprocessing
from functools import cache, partial
from pathlib import Path

import numpy as np
from pocketsphinx import Decoder
from tqdm import tqdm

from ..sources import HOP, Source, read
from .lexicon import VOICES, aligned_as, pronounce
from .phones import SILENCE, Timed

_PAD_FRAMES = 20  # quiet added at both ends, so that tightly cut speech can start and finish


def align(data: Path, sources: list[Source], output: Path, jobs: int) -> None:
    """Append a JSON line to `output` for each transcribed source that it does not hold yet."""
    lines = output.read_text().splitlines() if output.exists() else []
    done = dict(map(json.loads, lines))
    pending = [s for s in sources if s.text and s.language in VOICES and s.name not in done]
    with multiprocessing.Pool(jobs) as pool, output.open("a", buffering=1) as file:
        results = pool.imap(partial(_align_one, data), pending, 8)
        for source, phones in zip(tqdm(pending, "align", mininterval=30), results, strict=True):
            file.write(json.dumps([source.name, phones]) + "\n")
            done[source.name] = phones
    print(f"aligned {sum(map(bool, done.values()))} of {len(done)} utterances")


@cache
def _decoder() -> Decoder:
    return Decoder(
        lm=None, dict=None, bestpath=False, beam=1e-100, wbeam=1e-80, pbeam=1e-100, loglevel="FATAL"
    )


def _align_one(data: Path, source: Source) -> list[Timed]:
    decoder, names, labels_of = _decoder(), [], {}
    for word in pronounce(source.text, source.language):
        names.append("|".join("-".join(labels) for labels in word))
        for number, labels in enumerate(word, 1):
            name = names[-1] if number == 1 else f"{names[-1]}({number})"
            labels_of[name] = labels
            if decoder.lookup_word(name) is None:
                decoder.add_word(name, " ".join(aligned_as(labels)), False)
    quiet = np.random.default_rng(0).normal(0, 8, _PAD_FRAMES * HOP)
    samples = np.concatenate([quiet, 32767 * read(data / source.name).clip(-1, 1), quiet])
    try:
        decoder.set_align_text(" ".join(names))
        _decode(samples.astype(np.int16).tobytes())
        decoder.set_alignment()
        _decode(samples.astype(np.int16).tobytes())
    except RuntimeError:
        return []
    phones, spoken = [], 0
    for word in decoder.get_alignment():
        spoken += word.name in labels_of
        for label, phone in zip(labels_of.get(word.name, [SILENCE]), word, strict=True):
            # The aligner's frame k is a 25.6 ms window that starts, not centres, at k * 10 ms.
            start = (phone.start - _PAD_FRAMES + 0.78) / 100
            phones.append((round(start, 3), round(start + phone.duration / 100, 3), label))
    return phones if spoken == len(names) else []


def _decode(pcm: bytes) -> None:
    _decoder().start_utt()
    _decoder().process_raw(pcm, full_utt=True)
    _decoder().end_utt()
