"""VMC and Live Link, as receivers on real sockets see them. Times are bounded from below only."""

import io
import os
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import soundfile
from pylivelinkface import FaceBlendShape, PyLiveLinkFace
from pythonosc.osc_bundle import OscBundle

from stream_inv import Blendshapes, Client, Inverter, Subscriber
from stream_inv.animation.livelink import LiveLink
from stream_inv.animation.playout import Playout
from stream_inv.animation.vmc import NAME_SETS, Vmc
from stream_inv.animation.vocabulary import ARKIT
from stream_inv.sinks.avatar import Avatar
from stream_inv.sinks.cast import Turns
from stream_inv.sinks.fanout import Fanout
from stream_inv.sinks.udp import UdpSender

from .conftest import (
    ANY_PORT,
    frames_until_end,
    needs_microphone,
    posix_only,
    refusal,
    run,
    wait_until,
)
from .faces import face, offline_vowels, vmc_values
from .peers import ScriptedPublisher
from .rigs import udp_receiver, virtual_microphone

RESET = b"stream-inv reset"


def pcm(audio):
    return (32_767 * audio).astype("<i2").tobytes()


def wav(audio, rate=16_000):
    soundfile.write(file := io.BytesIO(), audio, rate, format="wav")
    return file.getvalue()


def likeness(seen, expected):
    """r between the updates and the frames that their timecodes name. Each rest shifts those."""
    ticks, vowels = np.round(60 * seen.timecodes[:-4]), seen.vowels[:-4].ravel()
    frames = (np.ceil((ticks - shift) * 100 / 60).astype(int) for shift in range(20))
    return max(np.corrcoef(vowels, expected.take(k, 0, mode="clip").ravel())[0, 1] for k in frames)


@pytest.fixture
def on_a_pipe(start):
    """`live`, with its first bytes written, and `.write` for more."""

    def on_a_pipe(first, *options, **more):
        reading, writing = os.pipe()
        os.write(writing, first[:1000])
        live = start("live", "--bind", ANY_PORT, "--input", "-", *options, stdin=reading, **more)
        os.close(reading)
        live.pipe = open(writing, "wb")
        live.write = lambda data: (live.pipe.write(data), live.pipe.flush())
        live.rest = first[1000:]
        return live

    return on_a_pipe


def test_independent_decoders_read_every_value():
    weights = np.random.default_rng(0).random(len(Blendshapes.names))
    named = dict(zip(Blendshapes.names, weights, strict=True))
    for name, sent in NAME_SETS.items():
        assert vmc_values(Vmc((name,))(weights, 0)) == pytest.approx(
            {k: named[v] for k, v in sent.items()}
        )
    packet = Vmc(("vrm0", "arkit"))(weights, 1.5)
    ending = [(message.address, message.params) for message in OscBundle(packet)][-3:]
    assert ending == [("/VMC/Ext/Blend/Apply", []), ("/VMC/Ext/OK", [1]), ("/VMC/Ext/T", [1.5])]
    assert len(packet) <= 1472 and {"A", "O", "JawOpen", "MouthClose"} <= set(vmc_values(packet))

    decoded, subject = PyLiveLinkFace.decode(LiveLink("Zoë")(weights, 2))
    assert decoded and (subject.name, subject.fps, subject._frames) == ("Zoë", 60, 120)
    for name in ARKIT:
        shape = FaceBlendShape[name[0].upper() + name[1:]]
        assert subject.get_blendshape(shape) == pytest.approx(named[name])


def test_a_file_gives_sixty_a_second_and_ends_at_rest(short_clip):
    with face() as vmc, face() as livelink:
        targets = ["--vmc", vmc.address, "--livelink", livelink.address]
        run("live", "--bind", ANY_PORT, "--input", short_clip, *targets)
    assert len(vmc.packets) == len(livelink.packets) >= 1.25 * 60
    assert set(vmc_values(vmc.packets[0][1])) == set("AIUEO")
    assert vmc.vowels.max() > 0.2 and not vmc.vowels[-3:].any()
    assert np.mean(np.isclose(np.diff(vmc.timecodes), 1 / 60, atol=1e-5)) > 0.95
    last = PyLiveLinkFace.decode(livelink.packets[-1][1])[1]
    assert not any(last.get_blendshape(shape) for shape in FaceBlendShape)


def test_a_receiver_may_be_absent_and_come_back_and_live_frames_leave_at_once(speech, monkeypatch):
    for module in ("sinks.avatar", "animation.playout"):
        monkeypatch.setattr(f"stream_inv.{module}.STALL_S", 1000)
    inverter, chunks = Inverter(), speech[:32_000].reshape(2, -1, 160)
    with udp_receiver() as (_, address):
        pass
    avatar = Avatar([(Vmc(), UdpSender(address))], 60, Playout(live=True))
    sinks = Fanout([avatar], 100, Blendshapes())
    try:
        for chunk in chunks[0]:
            sinks.write(inverter.push(chunk))
        with face(int(address.split(":")[1])) as seen:
            for chunk in chunks[1]:
                sinks.write(inverter.push(chunk))
        assert len(seen.packets) == 60
    finally:
        avatar.interrupt()


def test_a_burst_plays_at_its_own_pace_with_look_ahead_and_subscribers_do_not_wait(
    start, on_a_pipe, speech
):
    with face() as direct, face() as relayed:
        live = on_a_pipe(wav(speech), "--vmc", direct.address, "--wait-for-subscriber")
        listen = start("listen", live.endpoints[0], "--vmc", relayed.address)
        wait_until(lambda: direct.packets, 60)
        with Subscriber(live.endpoints[0]) as subscriber:
            wait_until(lambda: subscriber.receive(0.1) or subscriber.meta)
            live.write(live.rest), live.pipe.close()
            frames, all_in = frames_until_end(subscriber), time.perf_counter()
        assert live.wait(60) == listen.wait(60) == 0
    seconds, offline = len(speech) / 16_000, offline_vowels(speech)
    assert frames[-1].time == pytest.approx(seconds, abs=0.02)
    assert np.mean(direct.arrivals > all_in) > 0.05
    for seen in (direct, relayed):
        assert len(seen.packets) > 30 * seconds and np.ptp(seen.arrivals) > seconds - 1
        assert not seen.vowels[-3:].any()
    assert likeness(relayed, offline_vowels(speech, lag_ms=10)) > 0.95
    assert likeness(direct, offline) > max(0.95, likeness(relayed, offline))


def test_the_mouth_rests_while_a_pipe_stalls_in_mid_vowel_and_then_goes_on(on_a_pipe, speech):
    cut = 160 * (int(offline_vowels(speech[:32_000], lag_ms=10).max(1).argmax()) + 3)
    with face() as seen:
        live = on_a_pipe(pcm(speech[:cut]), "--rate", 16_000, "--vmc", seen.address)
        live.write(live.rest)
        wait_until(lambda: seen.packets and seen.vowels.max() > 0.3 and seen.is_still(), 60)
        stalled = len(seen.packets)
        assert seen.vowels[-5].max() > 0.2 and live.poll() is None
        live.write(pcm(speech[cut : cut + 24_000])), live.pipe.close()
        assert live.wait(60) == 0
    assert np.ptp(seen.arrivals[stalled:]) > 1 and (np.diff(seen.timecodes) > 0).all()


@pytest.mark.parametrize("form", ["raw", "wav"])
def test_a_reset_on_a_pipe_stops_the_sentence_and_the_next_one_plays(on_a_pipe, speech, form):
    long, following = np.tile(speech, 20), speech[:24_000]
    first, second = pcm(long) + b"\1", pcm(following)  # cut in the middle of a sample, or a file
    if form == "wav":
        first, second = wav(long)[:-50_001], wav(following.repeat(3), 48_000)
    with face() as seen:
        live = on_a_pipe(first, "--vmc", seen.address, *["--rate", 16_000] * (form == "raw"))
        live.write(live.rest)
        wait_until(seen.is_open, 60)
        live.write(RESET[:7]), live.write(RESET[7:] + RESET)
        wait_until(seen.is_still, 60)
        live.write(second), live.pipe.close()
        assert live.wait(60) == 0 and b"drops 0" in live.stderr.read()
    jumps = np.diff(seen.timecodes)  # over what was never shown
    after = seen.vowels[jumps.argmax() + 1 :]
    assert jumps.max() > 10 and 20 < len(after) < 130 and after.max() > 0.2


def test_listen_drops_what_is_waiting_at_a_reset_before_or_after_the_end(start):
    def send(seconds, weight):
        for time_us in range(seconds * 10**6, seconds * 10**6 + 200_000, 10_000):
            frame = {"seq": publisher.sent, "time_us": time_us}
            publisher.send("shapes", **frame, weights={"A": weight})
            publisher.send("frame", **frame, position=[0, 0], std=[1, 1], speech=True)
            publisher.sent += 1

    with face() as seen, ScriptedPublisher() as publisher:
        listen = start("listen", publisher.endpoint, "--vmc", seen.address)
        publisher.await_subscriber()
        send(0, 0.3), send(200, 1)
        wait_until(lambda: seen.packets, 60)
        publisher.send("reset")
        send(201, 0.75), send(400, 1), publisher.end()
        wait_until(lambda: 0.75 in seen.vowels and seen.is_still(), 60)
        assert listen.poll() is None
        publisher.send("reset")
        assert listen.wait(60) == 0 and seen.vowels.max() == 0.75


def test_serve_gives_each_stream_its_face_and_sentences_follow_each_other(start, speech):
    first, second = speech[:40_000], speech[40_000:64_000]
    with face() as named, face() as anyones, face() as livelink:
        options = ["--vmc", f"a:1={named.address}", "--vmc", anyones.address]
        options += ["--livelink", livelink.address]
        ingest, _ = start("serve", "--bind", ANY_PORT, "--ingest", ANY_PORT, *options).endpoints
        with Client("a:1", 16_000, ingest) as a, Client("b", 48_000, ingest) as b:
            b.push(second.repeat(3))
            for sentence in (first, second):
                a.push(sentence), a.end()
        for seen in (named, anyones):
            wait_until(lambda seen=seen: len(seen.packets) > 30 and seen.is_still(), 60)
    assert np.ptp(named.arrivals) > 3.5 and (np.diff(named.timecodes) > 0).all()
    assert likeness(named, np.vstack([offline_vowels(first), offline_vowels(second)])) > 0.9
    assert likeness(anyones, offline_vowels(second.repeat(3), 48_000)) > 0.9
    assert {PyLiveLinkFace.decode(packet)[1].name for _, packet in livelink.packets} == {"a:1", "b"}


@pytest.mark.parametrize("ended", [False, True])
def test_a_clients_reset_stops_the_face_and_tells_subscribers(start, speech, ended):
    with face() as seen:
        options = ["--bind", ANY_PORT, "--ingest", ANY_PORT, "--vmc", seen.address]
        ingest, frames = start("serve", *options).endpoints
        with Client("a", 16_000, ingest) as client, Subscriber(frames, "a") as subscriber:
            client.push(np.tile(speech, 12))
            wait_until(lambda: subscriber.receive(0.1) or subscriber.meta)
            if ended:
                client.end()
            wait_until(seen.is_open, 60)
            client.reset()
            wait_until(lambda: not subscriber.latest(0.1) and subscriber.resets == 1, 60)
            wait_until(seen.is_still, 30)
            before = len(seen.packets)
            client.push(speech[:24_000])
        wait_until(lambda: len(seen.packets) > before + 30 and seen.is_still(), 30)
    assert seen.vowels[before:].max() > 0.2 and len(seen.packets) - before < 130


def test_streams_take_turns_at_a_shared_face(monkeypatch):
    now, sent = [10.0], []
    monkeypatch.setattr("stream_inv.sinks.cast.time", SimpleNamespace(perf_counter=lambda: now[0]))
    turns = Turns(sent.append, 60)
    for now[0], stream in [(10, "a"), (10.1, "b"), (10.11, "a"), (10.2, "b"), (10.3, "b")]:
        turns.send(stream, (now[0], stream))
    assert sent == [(10, "a"), (10.11, "a"), (10.3, "b")]


@pytest.mark.parametrize(
    ("option", "message"),
    [("--vmc=a=39539", "HOST:PORT"), ("--vmc=a b=127.0.0.1:1", "name"), ("--offset=1e9", "from")],
)
def test_serve_refuses_a_bad_face(option, message):
    assert message in refusal("serve", "--bind", ANY_PORT, "--ingest", ANY_PORT, option)


@posix_only
def test_a_signal_stops_a_mouth_that_has_a_minute_left(start, on_a_pipe, speech):
    with face() as direct, face() as relayed:
        options = ["--vmc", direct.address, "--wait-for-subscriber"]
        live = on_a_pipe(wav(np.tile(speech, 8)), *options)
        listen = start("listen", live.endpoints[0], "--vmc", relayed.address)
        live.write(live.rest), live.pipe.close()
        wait_until(direct.is_open, 60), wait_until(relayed.is_open, 60)
        live.terminate()
        assert live.wait(30) == listen.wait(30) == 0
    assert not direct.vowels[-3:].any() and not relayed.vowels[-3:].any()


@posix_only
@pytest.mark.parametrize("way", ["Enter", "SIGUSR1"])
def test_a_mute_rests_every_frame_until_it_is_lifted(start, speech, tmp_path, way):
    soundfile.write(tmp_path / "long.wav", np.tile(speech, 20), 16_000)
    keyboard, terminal = os.openpty()
    live = start("live", "--bind", ANY_PORT, "--input", tmp_path / "long.wav", stdin=terminal)

    def toggle():
        os.write(keyboard, b"\n") if way == "Enter" else live.send_signal(signal.SIGUSR1)

    with Subscriber(live.endpoints[0], shapes=True) as subscriber:
        wait_until(lambda: subscriber.receive(10).speech)
        toggle()
        wait_until(lambda: subscriber.receive(10) and subscriber.resets)
        muted = [subscriber.receive(10) for _ in range(150)]
        assert subscriber.status["state"] == "muted" and subscriber.status["level_db"] == -120
        np.testing.assert_allclose([f.position for f in muted], [subscriber.meta["rest"]] * 150)
        assert all(frame.shapes["viseme_sil"] > 0.95 for frame in muted[12:])
        toggle()
        wait_until(lambda: subscriber.receive(10).speech)
    os.close(keyboard), os.close(terminal)


def test_the_gate_is_an_option_of_live(short_clip):
    with face() as seen:
        run("live", "--bind", ANY_PORT, "--input", short_clip, "--vmc", seen.address, "--gate", -3)
    assert len(seen.packets) > 70 and seen.vowels.max() < 0.01


@needs_microphone
def test_play_sounds_a_burst_with_the_mouth_and_a_reset_stops_both(on_a_pipe, speech, tmp_path):
    with virtual_microphone(16_000, 1) as rig, face() as seen:
        (home := tmp_path / "alsa.conf").write_text('pcm.!default { type pulse device "mic" }')
        command = "parec -d mic.monitor --format=s16le --rate=16000 --channels=1 --latency-msec=20"
        with (
            open(tmp_path / "heard", "wb") as file,
            subprocess.Popen(command.split(), env=rig.env, stdout=file) as recorder,
        ):
            try:
                options = ["--rate", 16_000, "--play", "--vmc", seen.address]
                env = rig.env | {"ALSA_CONFIG_PATH": str(home)}
                live = on_a_pipe(pcm(np.tile(speech, 8)), *options, env=env)
                children = psutil.Process(live.pid).children()
                live.write(live.rest)
                wait_until(lambda: seen.packets and seen.timecodes[-1] > 3, 60)
                live.write(RESET)
                wait_until(seen.is_still, 60)
                time.sleep(1)
            finally:
                recorder.terminate()
        live.pipe.close()
        assert live.wait(30) == 0 and children and not any(c.is_running() for c in children)
    heard = np.fromfile(tmp_path / "heard", "<i2")
    sounding = np.ptp(np.flatnonzero(heard)) / 16_000
    assert sounding == pytest.approx(np.ptp(seen.arrivals), abs=1) and not heard[-8000:].any()
    pieces = [each for each in speech[:48_000].reshape(-1, 160) if each.std() > 0.01]
    found = [pcm(piece)[:40] in heard.tobytes() for piece in pieces]
    assert np.mean(found) > 0.5  # sample for sample; a busy machine drops some


def test_play_says_what_it_needs(short_clip, tmp_path):
    assert "--input" in refusal("live", "--bind", ANY_PORT, "--play")
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    options = ["--bind", ANY_PORT, "--input", short_clip, "--play"]
    assert "libportaudio2" in refusal("live", *options, env=env)
