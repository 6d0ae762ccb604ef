import importlib
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import settings

import stream_inv
from stream_inv import Inverter
from stream_inv.audio.files import read_audio
from stream_inv.audio.sources import DEMO_CLIP
from stream_inv.compiler.functions import ENTRIES
from stream_inv.corpus.folder import read_corpus
from stream_inv.training.recipe import Recipe

from .rigs import HAVE_PULSEAUDIO

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("STREAM_INV_DATA", ROOT.parent / "shared" / "data"))
COMMAND = [sys.executable, "-m", "stream_inv"]
ANY_PORT = "tcp://127.0.0.1:*"

# A command run in another folder would otherwise find an installed copy, not the one under test.
os.environ["PYTHONPATH"] = str(Path(stream_inv.__file__).parents[1])

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def needs(present, what):
    """A user's machine may lack these. CI installs them, so there a skip would hide a fault."""
    return pytest.mark.skipif(not present and not os.environ.get("CI"), reason=f"needs {what}")


needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the recordings in STREAM_INV_DATA")
needs_microphone = needs(HAVE_PULSEAUDIO, "PulseAudio")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def run(*arguments, **options):
    """A command that must succeed."""
    result = attempt(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result


def attempt(*arguments, **options):
    options = {"capture_output": True, "text": True, "timeout": 900} | options
    return subprocess.run([*COMMAND, *map(str, arguments)], **options)


def refusal(*arguments, **options):
    """The one line with which a command must fail."""
    result = attempt(*arguments, **options)
    assert result.returncode != 0
    (line,) = result.stderr.splitlines()
    return line


def wait_until(condition, seconds=15):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def mean_r(first, second):
    return np.mean([np.corrcoef(a, b)[0, 1] for a, b in zip(first.T, second.T, strict=True)])


def read_csv(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def frames_until_end(subscriber):
    frames = []
    while frame := subscriber.receive(20):
        frames.append(frame)
    assert subscriber.ended
    return frames


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """Fills the cache, so that no command under test begins by saying that it compiles."""
    for module in ("engine.inverter", "engine.shaping", "training.on_encoder"):
        importlib.import_module(f"stream_inv.{module}")
    for entry in ENTRIES:
        assert entry.bare


@pytest.fixture
def start():
    """Starts a command, and gives it `.endpoints` from its first line. Kills it afterwards."""
    processes = []

    def start(*arguments, **options):
        process = subprocess.Popen(
            [*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, **options
        )
        processes.append(process)
        if arguments[0] in ("live", "serve", "view", "demo"):
            line = process.stderr.readline().decode()
            process.endpoints = re.findall(r"\w+://127\.0\.0\.1:\d+", line)
            assert process.endpoints, line
        return process

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def speech():
    return read_audio(DEMO_CLIP)


@pytest.fixture(scope="session")
def short_clip(speech, tmp_path_factory):
    path = tmp_path_factory.mktemp("audio") / "short.wav"
    soundfile.write(path, speech[:20_000], 16_000)
    return path


@pytest.fixture(scope="session")
def corpus_folder(speech, tmp_path_factory):
    """Eight overlapping pieces of the demo's clip, model-labelled, in another speaker's place."""
    folder, random = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0)
    inverter = Inverter(lag_ms="full")
    kept = [0, 1, 2, 3, 6, 7, 10, 11]
    header = ",".join(["time", *(inverter.channels[index] for index in kept)])
    for index in range(8):
        audio = speech[9_000 * index :][:48_000] + random.normal(0, 1e-3, 48_000)
        frames = inverter.invert(audio)
        position = 1.2 * frames.position[:, kept] + 100 + random.normal(0, 0.1, (len(frames), 8))
        stem = folder / f"s{index // 2}_take{index % 2}"
        soundfile.write(stem.with_suffix(".wav"), audio, 16_000)
        table = np.column_stack([frames.time, position])
        np.savetxt(stem.with_suffix(".csv"), table, "%.3f", ",", header=header, comments="")
    return folder


@pytest.fixture(scope="session")
def models(corpus_folder):
    """A model of each recipe, trained when a test first asks for it."""
    corpus = read_corpus(corpus_folder)

    class Models(dict):
        def __missing__(self, recipe):
            with pytest.MonkeyPatch.context() as patch:  # these tests need no accuracy
                patch.setattr("stream_inv.training.ensemble.LEAST_STEPS", 60)
                return self.setdefault(recipe, Recipe(recipe).fit(corpus))

    return Models({"built-in": None})
