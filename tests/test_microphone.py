"""Through PortAudio and a real sound server, except where that cannot show the fault."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import soundfile
from scipy.signal import resample_poly

from stream_inv import Inverter, Subscriber
from stream_inv.anatomy import REST
from stream_inv.audio.capture import choose_device, list_inputs
from stream_inv.audio.device_clock import DeviceClock
from stream_inv.audio.microphone import Microphone
from stream_inv.corpus.folder import read_corpus

from .conftest import ANY_PORT, DATA, mean_r, needs_data, needs_microphone, refusal, run, wait_until
from .rigs import virtual_microphone

PLAIN_SUBSCRIBER = """
import json, sys, msgpack, zmq
socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1])
socket.subscribe(b"frame.main ")
for _ in range(int(sys.argv[2])):
    print(json.dumps(msgpack.unpackb(socket.recv().split(b" ", 1)[1])), flush=True)
"""


@pytest.fixture
def microphone():
    with virtual_microphone() as microphone:
        yield microphone


def overhear(microphone, endpoint, audio, folder, gains=(1, 0)):
    """The positions that another process receives while `audio` plays on the two channels."""
    stereo = resample_poly(audio, 441, 160)[:, None] * gains
    soundfile.write(folder / "played.wav", stereo, 44_100)
    command = [sys.executable, "-c", PLAIN_SUBSCRIBER, endpoint, str(len(audio) // 160 + 150)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as subscriber:
        subscriber.stdout.readline()
        with microphone.play(folder / "played.wav"):
            frames = [json.loads(line) for line in subscriber.stdout]
    return np.array([frame["position"] for frame in frames])


def best_match(heard, expected):
    """Playback starts at an unknown moment, so try each."""
    return max(
        mean_r(heard[k : k + len(expected)], expected) for k in range(len(heard) - len(expected))
    )


@needs_data
@needs_microphone
def test_a_trained_model_follows_held_out_sensors_through_the_microphone(
    start, microphone, tmp_path
):
    for path in (DATA / "ema/stem-e2va/m1").iterdir():
        part = tmp_path / ("test" if path.name.startswith("s04") else "training")
        part.mkdir(exist_ok=True)
        (part / path.name).symlink_to(path)
    run("train", tmp_path / "training", "-o", tmp_path / "m1.model")
    utterances = read_corpus(tmp_path / "test").utterances[:3]
    audio = np.concatenate([u.samples[: len(u.samples) // 160 * 160] for u in utterances])
    sensors = np.concatenate([u.frames(160)[:-1] for u in utterances])
    sensors = np.where(np.isnan(sensors), np.nanmean(sensors, axis=0), sensors)
    live = start("live", "--model", tmp_path / "m1.model", "--bind", ANY_PORT, env=microphone.env)
    assert best_match(overhear(microphone, live.endpoints[0], audio, tmp_path), sensors) > 0.65


@needs_microphone
@pytest.mark.parametrize("options", [[], ["--device", "DEFA", "--channel", 2]])
def test_speech_on_the_second_channel_is_heard(start, microphone, speech, tmp_path, options):
    live, audio = start("live", "--bind", ANY_PORT, *options, env=microphone.env), speech[:56_000]
    heard = overhear(microphone, live.endpoints[0], audio, tmp_path, gains=(0, 1))
    assert best_match(heard, Inverter().invert(audio).position) > 0.9


@needs_microphone
def test_devices_are_listed_and_wrong_ones_refused(microphone):
    assert run("devices", env=microphone.env).stdout.startswith("* default")
    live = ["live", "--bind", ANY_PORT]
    assert "no microphone is called 'studio'" in refusal(
        *live, "--device", "studio", env=microphone.env
    )
    assert "channel(s), not 64" in refusal(*live, "--channel", 64, env=microphone.env)


@needs_microphone
def test_nothing_is_recorded_until_the_engine_is_ready(microphone, monkeypatch):
    for name, value in microphone.env.items():
        monkeypatch.setenv(name, value)
    with closing(Microphone()) as source:
        time.sleep(2)
        assert not microphone.control("list", "short", "source-outputs").stdout
        source.wait()
        wait_until(lambda: microphone.control("list", "short", "source-outputs").stdout)


@needs_microphone
def test_digital_silence_gets_a_hint(start, microphone):
    live = start("live", "--bind", ANY_PORT, env=microphone.env)
    assert b"muted" in live.stderr.readline()
    with Subscriber(live.endpoints[0]) as subscriber:
        wait_until(lambda: subscriber.receive(5) and subscriber.status)
        assert subscriber.status["state"] == "silent"


def delay_of(frame):
    return time.perf_counter() - frame.stamps_us[0] / 1e6 - frame.time


@needs_microphone
@pytest.mark.parametrize("fault", ["killed", "frozen", "unplugged"])
def test_a_lost_device_is_reported_and_resumed(start, microphone, fault):
    live = start("live", "--bind", ANY_PORT, "--stamps", env=microphone.env)
    with Subscriber(live.endpoints[0]) as subscriber:
        before, began = subscriber.latest(10), time.perf_counter()
        if fault == "unplugged":
            microphone.control("unload-module", "module-null-sink")
        else:
            microphone.server.send_signal(signal.SIGKILL if fault == "killed" else signal.SIGSTOP)
        while not (last := subscriber.receive(10)).gap:
            pass
        np.testing.assert_allclose(last.position, REST)
        assert not subscriber.receive(1) and subscriber.status["state"] == "lost"

        if fault == "killed":
            microphone.start()
        elif fault == "frozen":
            microphone.server.send_signal(signal.SIGCONT)
        else:
            microphone.control("load-module", "module-null-sink", "sink_name=mic", "norewinds=1")
        resumed = subscriber.receive(15)
        assert resumed.gap and resumed.seq == last.seq + 1
        assert resumed.time - before.time == pytest.approx(time.perf_counter() - began, abs=0.3)
    live.terminate()
    said = live.stderr.read().decode()
    assert live.wait(3) == 0 and said.count("waiting for it") == said.count("is back") == 1


@needs_microphone
@pytest.mark.parametrize("frozen", ["sound server", "capture process"])
def test_it_can_be_stopped_while_its_source_is_frozen(start, microphone, frozen):
    live = start("live", "--bind", ANY_PORT, env=microphone.env)
    children = psutil.Process(live.pid).children()
    with Subscriber(live.endpoints[0]) as subscriber:
        assert subscriber.receive(10)
    (microphone.server if frozen == "sound server" else children[0]).send_signal(signal.SIGSTOP)
    time.sleep(0.1)
    live.send_signal(signal.SIGINT)
    assert live.wait(3) == 0 and children and not any(child.is_running() for child in children)


@needs_microphone
def test_a_stopped_capture_process_is_replaced(start, microphone):
    live = start("live", "--bind", ANY_PORT, env=microphone.env)
    (capture,) = psutil.Process(live.pid).children()
    with Subscriber(live.endpoints[0]) as subscriber:
        assert subscriber.receive(10)
        capture.suspend()
        wait_until(lambda: not capture.is_running())
        subscriber.latest(0)
        assert all(subscriber.receive(15) for _ in range(20))


@needs_microphone
def test_stereo_whose_sides_cancel_is_heard(start, microphone, speech, tmp_path):
    live, audio = start("live", "--bind", ANY_PORT, env=microphone.env), speech[:56_000]
    heard = overhear(microphone, live.endpoints[0], audio, tmp_path, gains=(1, -1))
    assert best_match(heard, Inverter().invert(audio).position) > 0.9


@needs_microphone
@pytest.mark.parametrize("whole_family", [False, True])
def test_after_a_suspension_stale_audio_is_dropped_and_time_stays_true(
    start, microphone, whole_family
):
    live = start("live", "--bind", ANY_PORT, "--stamps", env=microphone.env)
    engine = psutil.Process(live.pid)
    family = [engine, *(engine.children() if whole_family else [])]
    with Subscriber(live.endpoints[0]) as subscriber:
        before = wait_until(lambda: (frame := subscriber.latest(10)).time > 0.5 and frame)
        began = time.perf_counter()
        for act in (
            psutil.Process.suspend,
            lambda _: time.sleep(3 / len(family)),
            psutil.Process.resume,
        ):
            for process in family:
                act(process)
        frames = []
        while time.perf_counter() < began + 4:
            frames.append(subscriber.receive(5))
        assert any(frame.gap for frame in frames) and len(frames) < 180
        assert frames[-1].time - before.time == pytest.approx(4, abs=0.15)
        assert min(delay_of(subscriber.latest(5)) for _ in range(20)) < 0.06


@needs_microphone
def test_latency_through_a_device_says_what_it_cannot_see(microphone):
    assert (
        "not seen: the converter"
        in run("latency", "--device", "default", "--seconds", 1, env=microphone.env).stdout
    )


def test_without_portaudio_live_says_what_to_install(short_clip, tmp_path):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert "libportaudio2" in refusal("live", "--bind", ANY_PORT, env=env)
    run("live", "--bind", ANY_PORT, "--input", short_clip, env=env)


@pytest.mark.parametrize("working", [["MME", "DirectSound", "WASAPI", "WDM-KS"], ["MME", "WDM-KS"]])
def test_windows_microphones_are_listed_once_through_the_best_system(working):
    names, systems, devices = (
        ["Headset (2- USB Audio)", "Microphone Array (Realtek(R) Audio)"],
        [],
        [],
    )
    for index, system in enumerate(["MME", "DirectSound", "WASAPI", "WDM-KS"]):
        title = system if system == "MME" else f"Windows {system}"
        systems.append({"name": title, "default_input_device": len(devices) + 1})
        for name in names * (system in working):
            device = {"index": len(devices), "name": name[: 31 if system == "MME" else None]}
            devices.append(
                device | {"hostapi": index, "max_input_channels": 2, "default_samplerate": 48e3}
            )
    library = SimpleNamespace(query_hostapis=lambda: systems, query_devices=lambda: devices)
    found = list_inputs(library)
    best = "Windows WASAPI" if "WASAPI" in working else "MME"
    assert [(each["system"], each["default"]) for each in found] == [(best, False), (best, True)]
    assert choose_device(found, "array") == choose_device(found, names[1][:31]) == found[1]


def test_a_name_must_pick_one_device():
    devices = [{"name": name, "default": False} for name in ("USB Mic 2", "USB Mic", "Webcam")]
    assert [choose_device(devices, name)["name"] for name in ("usb mic", "cam")] == [
        "USB Mic",
        "Webcam",
    ]
    with pytest.raises(LookupError, match="several"):
        choose_device(devices, "usb")


@pytest.mark.parametrize(
    ("lost", "flagged"), [(0, False), (0, True), (3, True), (40, True), (40, False)]
)
@pytest.mark.parametrize("speed", [0.9998, 1.0002])
def test_the_clock_finds_out_how_much_an_overflow_lost(lost, flagged, speed):
    clock, random = DeviceClock(0.01), np.random.default_rng(0)
    for number in range(30_000):
        true_place = number + lost * (number >= 200)
        arrived = 7 + (true_place + 1) * 0.01 * speed + random.exponential(0.001)
        if 900 <= number < 1000:  # a stall that loses nothing: its blocks all come at its end
            arrived = 7 + (1000 + lost) * 0.01 * speed
        place, due = clock.place(number, arrived, flagged and number == 200)
        assert place == true_place or 200 <= number < 290
    assert abs(due - arrived) < 0.01
