"""The examples, and the small tools, at toy size."""

import os
import runpy
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from stream_inv import Inverter

from .conftest import ANY_PORT, ROOT, wait_until
from .peers import ScriptedPublisher

LIVE = ["live", "--bind", ANY_PORT, "--wait-for-subscriber"]


@pytest.mark.parametrize("example", ["subscriber.py", "node/subscriber.mjs"])
def test_the_example_subscribers(start, short_clip, example):
    path = ROOT / "tools/examples" / example
    if (
        path.suffix == ".mjs"
        and not path.with_name("node_modules").exists()
        and not os.environ.get("CI")
    ):
        pytest.skip("needs npm install in tools/examples/node")
    command = ["node" if path.suffix == ".mjs" else sys.executable, path]
    lines = subprocess.check_output(
        [*command, *start(*LIVE, "--input", short_clip).endpoints], timeout=30
    )
    position = Inverter().invert(soundfile.read(short_clip)[0]).position
    gaps = [float(line.split()[2]) for line in lines.splitlines()]
    np.testing.assert_allclose(gaps, position[:, 1] - position[:, 3], atol=0.06)


def test_the_blender_example_with_a_stand_in_for_blender(monkeypatch):
    keys = [SimpleNamespace(name=name, value=0.25) for name in ("JawOpen", "Basis")]
    timers = []
    bpy = SimpleNamespace(
        app=SimpleNamespace(driver_namespace={}, timers=SimpleNamespace(register=timers.append)),
        data=SimpleNamespace(shape_keys=[SimpleNamespace(key_blocks=keys)]),
    )
    monkeypatch.setitem(sys.modules, "bpy", bpy)
    with ScriptedPublisher() as publisher:
        monkeypatch.setenv("STREAM_INV_ENDPOINT", publisher.endpoint)
        for weight in (0.5, 0.75):  # the second run replaces the first
            runpy.run_path(ROOT / "tools/examples/blender_face.py")
            assert publisher.socket.recv() == b"\1shapes.main "
            publisher.send("shapes", seq=0, weights={"jawOpen": weight, "A": 1})
            wait_until(lambda weight=weight: timers[-1]() and keys[0].value == weight)
    assert timers[0]() is None and keys[1].value == 0.25
    bpy.app.driver_namespace["stream-inv"].close()


def test_the_demo_clip_tool_with_a_stand_in_for_the_voice(monkeypatch, tmp_path):
    tone = np.sin(2 * np.pi * 440 * np.arange(22_050) / 22_050)
    voice = SimpleNamespace(
        config=SimpleNamespace(sample_rate=22_050),
        synthesize=lambda text, settings: [SimpleNamespace(audio_float_array=tone)] * 2,
    )
    piper = SimpleNamespace(PiperVoice=SimpleNamespace(load=lambda *_: voice), SynthesisConfig=dict)
    monkeypatch.setitem(sys.modules, "piper_tts", piper)
    monkeypatch.setitem(sys.modules, "huggingface_hub", SimpleNamespace(hf_hub_download=min))
    monkeypatch.setattr(sys, "argv", ["demo_clip.py", str(tmp_path / "clip.flac")])
    runpy.run_path(ROOT / "tools/demo_clip.py", run_name="__main__")
    clip, rate = soundfile.read(tmp_path / "clip.flac")
    loud = np.abs(clip.reshape(-1, 1600)[:, 100:-100]).max(axis=1).round(1)
    assert rate == 16_000 and loud.tolist() == 2 * ([0] * 3 + [0.6] * 10) + [0] * 6
