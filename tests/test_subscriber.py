"""A subscriber gets every frame of one run, or learns what it missed, and is never left waiting."""

import signal
import subprocess
import time

import numpy as np
import pytest

from stream_inv import Subscriber
from stream_inv.serving import subscriber as subscribing

from .conftest import ANY_PORT, frames_until_end, posix_only, read_csv, wait_until
from .peers import CHANNELS, ScriptedPublisher


@pytest.fixture
def pair(request):
    """With `small`, a few hundred frames fill every queue between the two."""
    small = getattr(request, "param", None) == "small"
    with (
        ScriptedPublisher(**{"sndhwm": 50, "sndbuf": 4096} if small else {}) as publisher,
        Subscriber(publisher.endpoint, queue=50 if small else 50_000) as subscriber,
    ):
        publisher.await_subscriber()
        publisher.frames(10)
        assert [subscriber.receive(10).seq for _ in range(10)] == list(range(10))
        yield publisher, subscriber


@pytest.mark.parametrize("pair", ["small"], indirect=True)
@pytest.mark.parametrize("then", ["exits", "serves on", "runs again"])
def test_one_that_stalls_past_the_end_learns_what_it_missed(pair, monkeypatch, then):
    publisher, subscriber = pair
    monkeypatch.setattr(subscribing, "SILENCE_S", 2)
    for _ in range(100):
        publisher.frames(300)
        time.sleep(0.01)
    publisher.end()
    if then == "exits":
        publisher.vanish(1000)
    received = []
    while frame := subscriber.receive(1 if then == "runs again" else 20):
        received.append(frame)
    if then == "runs again":
        publisher.run = "second"
        publisher.send("meta", channels=CHANNELS)
        assert subscriber.receive(20) is None
    assert subscriber.ended and not subscriber.cut_off
    assert len(received) + subscriber.missed == 30_000 and subscriber.missed > 10_000


@pytest.mark.parametrize("how", ["dies", "freezes"])
def test_it_does_not_wait_for_a_publisher_that_has_gone(pair, monkeypatch, how):
    publisher, subscriber = pair
    monkeypatch.setattr(subscribing, "SILENCE_S", 1 if how == "freezes" else 1000)
    publisher.frames(500)
    if how == "dies":
        publisher.vanish()
    assert len(frames_until_end(subscriber)) == 500 and subscriber.cut_off


def test_nor_for_one_that_goes_before_its_stream_begins():
    with ScriptedPublisher() as publisher, Subscriber(publisher.endpoint) as subscriber:
        publisher.socket.recv(), publisher.socket.recv()
        assert subscriber.receive(0.3) is None and not subscriber.ended
        publisher.vanish()
        assert frames_until_end(subscriber) == [] and subscriber.cut_off


@pytest.mark.parametrize("restart", ["a new process", "behind a proxy"])
def test_two_runs_are_never_joined(pair, restart):
    """The second is seen from beyond the first one's last frame, so only its identity can tell."""
    publisher, subscriber = pair
    publisher.frames(5)
    if restart == "a new process":
        publisher.vanish()
        first = list(subscriber)
        publisher = ScriptedPublisher(publisher.endpoint)
    with publisher:
        publisher.run, publisher.sent = "second", 15
        if restart == "a new process":
            wait_until(lambda: subscriber.receive(0.05) or publisher.socket.poll(0))
            publisher.await_subscriber()
        else:
            publisher.send("meta", channels=CHANNELS)
        publisher.frames(20)
        publisher.end()
        if restart == "behind a proxy":
            first = list(subscriber)
        assert [(f.run, f.seq) for f in first] == [("first", seq) for seq in range(10, 15)]
        assert subscriber.cut_off and subscriber.missed == 0
        assert [(f.run, f.seq) for f in subscriber] == [("second", seq) for seq in range(15, 35)]
        assert not subscriber.cut_off and subscriber.missed == 15


def test_frames_that_come_before_their_meta_are_kept(pair):
    publisher, subscriber = pair
    publisher.end()
    assert frames_until_end(subscriber) == []
    publisher.run, publisher.sent = "second", 0
    publisher.frames(30)
    publisher.send("meta", channels=CHANNELS)
    publisher.frames(5)
    publisher.end()
    assert [frame.seq for frame in subscriber] == list(range(35)) and not subscriber.missed


def test_a_loop_over_the_latest_frames_ends(pair):
    publisher, subscriber = pair
    publisher.frames(30)
    publisher.end()
    publisher.vanish()
    assert max(frame.seq for frame in iter(subscriber.latest, None)) == 39


def test_a_run_goes_on_after_a_broken_connection(pair):
    publisher, subscriber = pair
    publisher.vanish()
    assert frames_until_end(subscriber) == [] and subscriber.cut_off
    with ScriptedPublisher(publisher.endpoint) as again:
        assert subscriber.receive(0.5) is None
        again.await_subscriber()
        again.sent = 14
        again.frames(1)
        assert subscriber.receive(10).seq == 14
    assert (subscriber.ended, subscriber.cut_off, subscriber.missed) == (False, False, 4)


@posix_only
def test_a_listener_that_is_suspended_until_live_has_exited_counts_its_loss(
    start, speech, tmp_path
):
    pcm = np.resize(32_767 * speech, 300 * 16_000).astype("<i2").tobytes()
    options = ["--bind", ANY_PORT, "--input", "-", "--rate", 16_000, "--wait-for-subscriber"]
    (tmp_path / "head").write_bytes(pcm[:32_000])
    with subprocess.Popen(["cat", tmp_path / "head", "-"], stdin=-1, stdout=-1) as feed:
        live = start("live", *options, stdin=feed.stdout)
        listener = start("listen", *live.endpoints, "-o", tmp_path / "take.csv")
        wait_until((tmp_path / "take.partial.csv").exists, 60)
        listener.send_signal(signal.SIGSTOP)
        feed.stdin.write(pcm[32_000:])
    assert live.wait(120) == 0
    listener.send_signal(signal.SIGCONT)
    status, kept = listener.wait(60), len(read_csv(tmp_path / "take.csv"))
    complaint = f"{30_001 - kept} frames were lost".encode() in listener.stderr.read()
    assert (status, complaint) == ((0, False) if kept == 30_001 else (1, True))
