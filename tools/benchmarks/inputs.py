"""Inputs for timing, built from a folder of open speech. Their positions are model-labelled."""

from contextlib import contextmanager
from functools import lru_cache
from itertools import cycle
from pathlib import Path
from shutil import rmtree

import numpy as np
import soundfile
from scipy.signal import resample_poly

import stream_inv.training.on_encoder  # noqa: F401 (for its entries)
from stream_inv import Inverter
from stream_inv.audio.files import read_audio
from stream_inv.audio.sources import DEMO_CLIP
from stream_inv.compiler.functions import ENTRIES

from .releases import releases

MOCHA_SECONDS, MOCHA_SENTENCES = 1670, 460


class Inputs:
    """Every length and count that is asked for is multiplied by `scale`."""

    def __init__(self, speech_folder: Path, work: Path, earlier: str, scale: float):
        self._paths = sorted(speech_folder.rglob("*.opus")) or [DEMO_CLIP]
        self.work, self._scale = work, scale
        work.mkdir(parents=True, exist_ok=True)
        self.releases = releases(earlier, work)
        for entry in ENTRIES:  # so that no timed command has to compile
            assert entry.bare

    def scaled(self, amount):
        return max(1, round(amount * self._scale))

    def speech(self, seconds, rate=16_000, unseen=False):
        """`unseen` takes recordings from the other end of the list than the corpora do."""
        paths = self._paths[::-1] if unseen else self._paths
        return resample_poly(next(_pieces(paths, self.scaled(seconds) * 16_000)), rate, 16_000)

    def recording(self, seconds, rate=16_000):
        length = max(self.scaled(seconds), min(seconds, 10))
        path = self.work / f"speech-{length}s-{rate}.wav"
        if not path.exists():
            loop = self.speech(min(seconds, 300), rate, unseen=True)
            soundfile.write(path, np.resize(loop, length * rate), rate)
        return path

    def short_files(self, count):
        folder = self.work / f"short-{self.scaled(count)}"
        if not folder.exists():
            with _filling(folder) as partial:
                pieces = _pieces(self._paths, 32_000)
                for index in range(self.scaled(count)):
                    soundfile.write(partial / f"{index}.wav", next(pieces), 16_000)
        return folder

    def corpus(self, times_mocha=1):
        """A plain corpus of so many times MOCHA's size, labelled by the built-in model."""
        sentences = self.scaled(MOCHA_SENTENCES * times_mocha)
        folder = self.work / f"corpus-{sentences}"
        if not folder.exists():
            with _filling(folder) as partial:
                inverter = Inverter(lag_ms="full")
                header = ",".join(["time", *inverter.channels])
                pieces = _pieces(self._paths, 16_000 * MOCHA_SECONDS // MOCHA_SENTENCES)
                for index in range(sentences):
                    frames, stem = inverter.invert(audio := next(pieces)), partial / f"{index:04}"
                    table = np.column_stack([frames.time, frames.position])
                    soundfile.write(f"{stem}.wav", audio, 16_000)
                    np.savetxt(f"{stem}.csv", table, "%.3f", ",", header=header, comments="")
        return folder


def _pieces(paths, samples):
    """Consecutive pieces of that length from the recordings, round and round."""
    held = np.zeros(0, np.float32)
    for path in cycle(paths):
        held = np.concatenate([held, _decoded(path)])
        while len(held) >= samples:
            yield held[:samples]
            held = held[samples:]


@lru_cache(maxsize=32)
def _decoded(path):
    return read_audio(path).astype(np.float32)


@contextmanager
def _filling(folder):
    """A folder that gets its name once it is whole, so that a stopped run leaves no short one."""
    partial = folder.with_suffix(".part")
    rmtree(partial, ignore_errors=True)
    partial.mkdir()
    yield partial
    partial.rename(folder)
