"""Inputs for timing, built from a folder of open speech. Their positions are model-labelled."""

from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

from stream_inv import Inverter, load_model
from stream_inv.audio.files import read_audio
from stream_inv.audio.sources import DEMO_CLIP

MOCHA_FRAMES, MOCHA_SENTENCES = 167_000, 460


class Material:
    def __init__(self, speech_folder: Path, work: Path):
        self.paths, self.work = sorted(speech_folder.rglob("*.opus")) or [DEMO_CLIP], work
        self._decoded = {}
        load_model()  # at start-up, as a program would: later, it may miss out on huge pages
        work.mkdir(parents=True, exist_ok=True)

    def speech(self, seconds, rate=16_000, unseen=False):
        """`unseen` takes recordings from the other end of the list than the corpora do."""
        parts, have = [], 0
        while have < seconds * 16_000:
            index = (-1 - len(parts) if unseen else len(parts)) % len(self.paths)
            if index not in self._decoded:
                self._decoded[index] = read_audio(self.paths[index]).astype(np.float32)
            parts.append(self._decoded[index])
            have += len(parts[-1])
        return resample_poly(np.concatenate(parts)[: int(seconds * 16_000)], rate, 16_000)

    def recording(self, seconds, rate=16_000):
        path = self.work / f"speech-{seconds}s-{rate}.wav"
        if not path.exists():
            loop = self.speech(min(seconds, 300), rate, unseen=True)
            soundfile.write(path, np.resize(loop, seconds * rate), rate)
        return path

    def short_files(self, count):
        folder = self.work / f"short-{count}"
        if not folder.exists():
            folder.mkdir()
            for index, part in enumerate(np.split(self.speech(2 * count), count)):
                soundfile.write(folder / f"{index}.wav", part, 16_000)
        return folder

    def corpus(self, times_mocha=1):
        """A plain corpus of MOCHA's size, labelled by the built-in model."""
        folder, sentences = self.work / f"corpus-{times_mocha}", MOCHA_SENTENCES * times_mocha
        if folder.exists():
            return folder
        folder.mkdir()
        inverter = Inverter(lag_ms="full")
        for index, part in enumerate(np.array_split(self.speech(1670 * times_mocha), sentences)):
            frames, stem = inverter.invert(part), folder / f"{index:04}"
            table, header = np.column_stack([frames.time, frames.position]), inverter.channels
            soundfile.write(stem.with_suffix(".wav"), part, 16_000)
            np.savetxt(
                f"{stem}.csv", table, "%.3f", ",", header=",".join(["time", *header]), comments=""
            )
            edges = np.flatnonzero(np.diff(frames.speech, prepend=False, append=False)) / 100
            spans = [f"{start} {end} speech\n" for start, end in edges.reshape(-1, 2)]
            stem.with_suffix(".lab").write_text("".join(spans) or "0 1 sil\n")
        return folder
