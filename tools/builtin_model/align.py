"""Forced alignment of folders in LibriSpeech's layout. Every boundary is model-labelled."""

import json
import multiprocessing
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from pocketsphinx import Decoder
from tqdm import tqdm

from .lexicon import Lexicon, build_lexicon, without_stress

PAD_FRAMES = 20  # quiet added at both ends, so that tightly cut speech can start and finish
_decoder: Decoder
_lexicon: Lexicon


def align(folders: list[Path], output: Path, jobs: int) -> None:
    """Append a JSON line to `output` for each utterance that it does not hold yet."""
    transcripts = _transcripts(folders)
    lines = output.read_text().splitlines() if output.exists() else []
    done = {json.loads(line)["audio"] for line in lines}
    pending = [item for item in transcripts.items() if item[0] not in done]
    if pending:
        lexicon = build_lexicon(word for _, words in pending for word in words)
        pool = multiprocessing.Pool(jobs, _start_worker, (lexicon,))
        with pool, output.open("a", buffering=1) as file:
            for record in tqdm(pool.imap(_align_one, pending, 8), "align", len(pending)):
                file.write(json.dumps(record) + "\n")
    aligned = sum(bool(json.loads(line)["phones"]) for line in output.read_text().splitlines())
    print(f"aligned {aligned} of {len(transcripts)} utterances")


def _transcripts(folders: list[Path]) -> dict[str, list[str]]:
    transcripts = {}
    for listing in sorted(path for folder in folders for path in folder.rglob("*.trans.txt")):
        audio = {path.stem: path for path in listing.parent.iterdir()}
        for line in filter(str.strip, listing.read_text().splitlines()):
            name, *words = line.split()
            transcripts[str(audio[name].resolve())] = [word.lower() for word in words]
    return transcripts


def _start_worker(lexicon: Lexicon) -> None:
    global _decoder, _lexicon
    _lexicon = lexicon
    _decoder = Decoder(
        lm=None, dict=None, bestpath=False, beam=1e-100, wbeam=1e-80, pbeam=1e-100, loglevel="FATAL"
    )
    for word, variants in lexicon.items():
        for number, phones in enumerate(variants, 1):
            name = word if number == 1 else f"{word}({number})"
            _decoder.add_word(name, without_stress(" ".join(phones)), False)


def _align_one(item: tuple[str, list[str]]) -> dict[str, Any]:
    path, words = item
    samples, rate = soundfile.read(path, dtype="int16")
    if rate != 16_000 or samples.ndim != 1:
        raise ValueError(f"{path}: LibriSpeech's layout holds mono audio at 16 kHz")
    quiet = np.random.default_rng(0).normal(0, 8, PAD_FRAMES * 160).astype(np.int16)
    pcm = np.concatenate([quiet, samples, quiet]).tobytes()
    try:
        _decoder.set_align_text(" ".join(word for word in words if _lexicon[word]))
        _decode(pcm)
        _decoder.set_alignment()
        _decode(pcm)
    except RuntimeError:
        return {"audio": path, "phones": []}
    phones = []
    for word in _decoder.get_alignment():
        name, _, number = word.name.rstrip(")").partition("(")
        names = _lexicon[name][int(number or 1) - 1] if name in _lexicon else ["SIL"]
        for label, phone in zip(names, word, strict=True):
            # The aligner's frame k is a 25.6 ms window that starts, not centres, at k * 10 ms.
            start = (phone.start - PAD_FRAMES + 0.78) / 100
            phones.append((round(start, 4), round(start + phone.duration / 100, 4), label))
    return {"audio": path, "phones": phones}


def _decode(pcm: bytes) -> None:
    _decoder.start_utt()
    _decoder.process_raw(pcm, full_utt=True)
    _decoder.end_utt()
