import json
import os
import signal
import subprocess
import sys
import time

import msgpack
import numpy as np
import pytest
import soundfile
import zmq
from scipy.signal import resample_poly

from stream_inv import InputError, Inverter, Subscriber
from stream_inv.evaluation.latency import collect, engine, split
from stream_inv.model.storage import save_model
from stream_inv.serving.sockets import is_local

from .conftest import (
    ANY_PORT,
    attempt,
    frames_until_end,
    posix_only,
    read_csv,
    refusal,
    run,
    wait_until,
)

LIVE = ["live", "--bind", ANY_PORT, "--wait-for-subscriber"]


@pytest.fixture(scope="module")
def long_clip(speech, tmp_path_factory):
    path = tmp_path_factory.mktemp("audio") / "long.wav"
    soundfile.write(path, np.tile(speech, 8), 16_000)
    return path


@pytest.mark.parametrize(
    ("recipe", "lag"), [("built-in", 10), ("built-in", "full"), ("glds-map", 54)]
)
def test_live_gives_what_invert_gives_at_real_pace(start, models, speech, tmp_path, recipe, lag):
    options, audio = ["--lag", lag], tmp_path / "in.flac"
    soundfile.write(audio, resample_poly(speech[:20_000], 441, 160), 44_100)
    if models[recipe]:
        save_model(models[recipe], tmp_path / "model")
        options += ["--model", tmp_path / "model"]
    run("invert", audio, "-o", tmp_path / "offline.csv", *options)
    live, began = start(*LIVE, "--input", audio, *options), time.monotonic()
    run("listen", live.endpoints[0], "-o", tmp_path / "live.csv")
    assert time.monotonic() - began > 1.25 and live.wait(10) == 0
    assert b"drops 0" in live.stderr.read()
    offline, heard = (read_csv(tmp_path / name) for name in ("offline.csv", "live.csv"))
    assert heard.dtype == offline.dtype
    np.testing.assert_allclose(heard.tolist(), offline.tolist(), atol=0.01)


def test_the_wire_format_as_a_stranger_reads_it(start, short_clip):
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.rcvtimeo = 10_000
        socket.connect(start(*LIVE, "--input", short_clip).endpoints[0])
        socket.subscribe(b"")
        seen = {}
        while b"end.main" not in seen:
            (message,) = socket.recv_multipart()
            topic, _, body = message.partition(b" ")
            seen.setdefault(topic, []).append(msgpack.unpackb(body))
    meta, frames = seen[b"meta.main"], seen[b"frame.main"]
    assert next(iter(seen)) == b"meta.main" and len(meta) >= 2
    assert (meta[0]["version"], meta[0]["frame_rate"], meta[0]["delay_ms"]) == (1, 100, 22.5)
    assert [(f["seq"], f["time_us"]) for f in frames] == [(k, 10_000 * k) for k in range(126)]
    kinds = {"run": str, "seq": int, "time_us": int, "position": list, "std": list, "speech": bool}
    assert {key: type(value) for key, value in frames[50].items()} == kinds
    assert seen[b"end.main"] == [{"run": meta[0]["run"], "frames": 126}]
    assert len(seen[b"shapes.main"]) == 126
    assert -40 < max(status["level_db"] for status in seen[b"status.main"]) < 0


@pytest.mark.parametrize("form", ["wav", "wav of no length", "raw", "raw stereo floats"])
def test_standard_input(start, short_clip, tmp_path, form):
    content, samples = short_clip.read_bytes(), soundfile.read(short_clip)[0]
    data, options = {
        "wav": (content + b"LIST\4\0\0\0junk" * 50, []),
        "wav of no length": (content[:40] + bytes(4) + content[44:], []),
        "raw": (content[44:], ["--rate", 16_000]),
        "raw stereo floats": (
            np.column_stack([samples[::-1], samples]).astype("<f4").tobytes(),
            ["--rate", 16_000, "--encoding", "f32le", "--channels", 2, "--channel", 2],
        ),
    }[form]
    (tmp_path / "in").write_bytes(data)
    with subprocess.Popen(
        [
            sys.executable,
            "-c",
            "import sys; sys.stdout.buffer.write(open(sys.argv[1], 'rb').read())",
            tmp_path / "in",
        ],
        stdout=subprocess.PIPE,
    ) as writer:
        with Subscriber(
            start(*LIVE, "--input", "-", *options, stdin=writer.stdout).endpoints[0]
        ) as subscriber:
            positions = [frame.position for frame in frames_until_end(subscriber)]
    np.testing.assert_allclose(positions, Inverter().invert(samples).position, atol=0.01)


def test_late_slow_stalled_and_dead_subscribers_harm_nobody(start, long_clip):
    (endpoint,) = start(*LIVE, "--input", long_clip).endpoints
    with Subscriber(endpoint) as steady, Subscriber(endpoint):  # the second never reads
        first = steady.receive(10)
        doomed = start("listen", endpoint, stdout=subprocess.PIPE)
        doomed.stdout.readline()
        doomed.kill()
        for _ in range(4):  # meta comes once a second anyway, so ask often enough to tell
            with Subscriber(endpoint) as late:
                newest = steady.latest(5)
                assert late.receive(5).seq < newest.seq + 25 and len(late.channels) == 14
        with Subscriber(endpoint, latest=True) as slow:
            frames = iter(slow)
            before = next(frames)
            time.sleep(0.6)
            assert next(frames).time > before.time + 0.4
        assert steady.latest(5).seq > first.seq + 60 and steady.missed == 0


def test_a_subscriber_outlives_a_publisher(start, long_clip):
    first = start(*LIVE, "--input", long_clip)
    with Subscriber(first.endpoints[0]) as subscriber:
        wait_until(lambda: subscriber.receive(5).seq > 20)
        first.kill()
        first.wait()
        list(subscriber)
        start(*LIVE, "--input", long_clip, "--bind", first.endpoints[0])
        run = subscriber.run
        assert subscriber.receive(10).seq == 0 and subscriber.run != run


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_both_sides_with_the_recording_whole(start, long_clip, tmp_path, number):
    live = start(*LIVE, "--input", long_clip)
    listener = start("listen", live.endpoints[0], "-o", tmp_path / "heard.csv")
    wait_until(lambda: any(path.stat().st_size > 5000 for path in tmp_path.iterdir()))
    with Subscriber(live.endpoints[0]) as subscriber:
        subscriber.receive(5)
        for process in (listener, live):
            process.send_signal(number)
            assert process.wait(3) == 0 and b"Traceback" not in process.stderr.read()
        frames_until_end(subscriber)
    heard = read_csv(tmp_path / "heard.csv")
    assert len(heard) > 10
    np.testing.assert_allclose(heard["time"], np.arange(len(heard)) / 100)


@posix_only
def test_a_silent_pipe_ends_quietly(start):
    reading, writing = os.pipe()
    os.write(writing, bytes(1000))
    waiting = start("live", "--bind", ANY_PORT, "--input", "-", "--rate", 16_000, stdin=reading)
    waiting.terminate()
    assert waiting.wait(3) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--input", "missing.wav"], "missing.wav: No such file"),
        (["--model", "missing.model"], "cannot read the model"),
        (["--channel", 2], "has 1 channel"),
        (["--lag", "soon"], "milliseconds"),
        (["--bind", "5555"], "write it like"),
        (["--bind", "tcp://127.0.0.1:99999"], "port"),
        (["--vmc", "39539"], "HOST:PORT"),
        (["--gain", "nose=2"], "no shape"),
        (["--key", "missing.key"], "keygen"),
        (["--input", "-"], "empty"),
        (["--colour"], "unrecognized"),
    ],
)
def test_a_mistake_gets_one_line(short_clip, options, message):
    assert message in refusal(*LIVE, "--input", short_clip, *options, stdin=subprocess.DEVNULL)


def test_a_busy_port_gets_one_line(start, short_clip):
    (taken,) = start(*LIVE, "--input", short_clip).endpoints
    assert "in use" in refusal("live", "--input", short_clip, "--bind", taken)


def test_other_addresses_need_a_key_or_a_choice(monkeypatch):
    from stream_inv.serving.sockets import Access, Connection

    bound = []
    monkeypatch.setattr(
        Connection, "_attach", lambda _self, _how, endpoint, _doing: bound.append(endpoint)
    )
    for endpoint in ("tcp://*:5555", "tcp://0.0.0.0:5555", "tcp://[::]:5555", "tcp://eth0:5555"):
        with pytest.raises(InputError, match="--insecure"):
            Connection(zmq.PUB).bind(endpoint, Access())
    chosen = Connection(zmq.PUB)
    chosen.bind("tcp://*:5555", Access(insecure=True))
    chosen.close()
    assert bound == ["tcp://*:5555"] and is_local("tcp://[::1]:5555")


def test_only_holders_of_the_key_receive(start, long_clip, tmp_path):
    for name in ("key", "other"):
        run("keygen", tmp_path / name)
    assert "exists" in refusal("keygen", tmp_path / "key")
    (endpoint,) = start(*LIVE, "--input", long_clip, "--key", tmp_path / "key").endpoints
    with Subscriber(endpoint, key=tmp_path / "key") as friend, Subscriber(endpoint) as stranger:
        with zmq.Context() as context, context.socket(zmq.SUB) as impostor:
            impostor.linger = 0
            impostor.curve_publickey, impostor.curve_secretkey = zmq.curve_keypair()
            impostor.curve_serverkey = (tmp_path / "key").read_bytes().split(b'"')[1]  # not secret
            impostor.connect(endpoint)
            impostor.subscribe(b"")
            assert friend.receive(10) and not stranger.receive(0.5) and not impostor.poll(100)


def test_the_demo_plays_in_the_terminal_and_ends():
    env = {
        k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    }
    result = run("demo", "--once", env=env | {"SSH_CONNECTION": "-"})
    lips = {line[8:22].strip() for line in result.stdout.splitlines()}
    assert "http://127.0.0.1:" in result.stderr and len(lips) > 5


def test_the_harness_finds_a_known_delay(tmp_path):
    """A busy machine only adds delay, so the bounds are all from below."""
    options = ["--seconds", 2, "--json", "--inject", 6, "--budget", 27]
    result = attempt("latency", *options, "--plot", tmp_path / "delay.png")
    assert result.returncode == 1 and "over the budget" in result.stderr
    report = json.loads(result.stdout)
    parts = {name: part["p50"] for name, part in report["parts_ms"].items()}
    assert parts["compute"] >= 6 and parts["total"] >= 23.5 + 6 and abs(parts["block_wait"]) < 0.1
    assert report["missed_deadlines"] == report["frames"] > 190
    assert 23 < report["measured_look_ahead_ms"] <= report["delay_ms"] == 23.5
    assert (tmp_path / "delay.png").stat().st_size > 5000
    assert attempt("latency", "--seconds", 0.5, "--budget", 60_000).returncode == 0


@posix_only
def test_a_stall_counts_against_every_frame_that_it_delays(long_clip):
    with engine(input=long_clip) as live:
        script = f"sleep 1; kill -STOP {live.process.pid}; sleep 0.4; kill -CONT {live.process.pid}"
        with subprocess.Popen(["sh", "-c", script]):
            total = split(collect(live.endpoint, 2.5)[0], Inverter())["total"]
    assert total.max() > 400 and (total > 100).sum() >= 30
