import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import msgpack
import numpy as np
import pytest
import zmq
from scipy.signal import resample_poly

from stream_inv import Client, Inverter, Subscriber

from .conftest import ANY_PORT, ROOT, frames_until_end, run, wait_until

SERVE = ["serve", "--bind", ANY_PORT, "--ingest", ANY_PORT]


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def follow(stack, endpoint, names, **options):
    subscribers = [stack.enter_context(Subscriber(endpoint, name, **options)) for name in names]
    time.sleep(0.5)  # subscriptions travel, and nothing says when they have arrived
    return subscribers


def raw_client(stack, endpoint):
    socket = stack.enter_context(stack.enter_context(zmq.Context()).socket(zmq.DEALER))
    socket.linger, socket.rcvtimeo = 0, 10_000
    socket.connect(endpoint)
    return socket


def audio_message(name, pcm, **more):
    return f"audio.{name} ".encode() + msgpack.packb({"rate": 16_000, "pcm": pcm} | more)


def assert_inverted(subscriber, audio, rate=16_000):
    frames, expected = frames_until_end(subscriber), Inverter(rate).invert(audio)
    assert [frame.time for frame in frames] == expected.time.tolist()
    np.testing.assert_allclose([frame.position for frame in frames], expected.position, atol=2e-3)


def test_streams_at_any_rate_and_pace_equal_one_alone(start, stack, speech):
    ingest, published = start(*SERVE).endpoints
    plans = {"a": (16_000, 320), "a2": (48_000, 137), "b": (8_000, 10**6), "c": (44_100, 4_410)}
    audio = {name: resample_poly(speech, rate, 16_000) for name, (rate, _) in plans.items()}
    audio["b"] = np.tile(audio["b"], 7)  # far more than the backlog allows, in one push

    def send(name, rate, size):
        with Client(name, rate, ingest) as client:
            for at in range(0, len(audio[name]), size):
                client.push(audio[name][at : at + size])

    subscribers = follow(stack, published, plans)
    for name, plan in plans.items():
        threading.Thread(target=send, args=(name, *plan)).start()
    for subscriber, (name, (rate, _)) in zip(subscribers, plans.items(), strict=True):
        assert_inverted(subscriber, audio[name], rate)


def test_a_stream_can_end_reset_and_expire(start, stack, speech):
    ingest, published = start(*SERVE, "--idle", 1).endpoints
    (subscriber,) = follow(stack, published, ["voice"])
    with Client("voice", 16_000, ingest) as client:
        client.push(speech[:8_000])
        client.end()
        assert_inverted(subscriber, speech[:8_000])
        client.push(np.tile(speech, 2)[:230_000])
        client.reset()
        assert len(frames_until_end(subscriber) if subscriber.receive(1) else []) < 1400
        client.push(speech[8_000:16_000])
        assert_inverted(subscriber, speech[8_000:16_000])  # nobody ended it


def test_a_client_is_told_why_it_is_refused(start, stack):
    ingest, _ = start(*SERVE, "--max-streams", 2).endpoints
    first, second = raw_client(stack, ingest), raw_client(stack, ingest)
    first.send(audio_message("taken", bytes(40_000)))
    assert first.recv().startswith(b"taken.taken ")
    second.send(audio_message("mine", b""))
    for parts, reason in [
        ([b"hello"], "kind.stream"),
        ([b"audio.mine \xc1"], "msgpack map"),
        ([b"audio.mine", b"more"], "one part"),
        ([b"frame.mine \x80"], "audio, end or reset"),
        ([audio_message("mine", b"odd")], "whole"),
        ([audio_message("mine", b"", rate=8_000)], "cannot change"),
        ([audio_message("mine", bytes(300_000))], "may hold"),
        ([audio_message("taken", b"")], "another client"),
        ([audio_message("third", b"")], "full"),
    ]:
        second.send_multipart(parts)
        topic, _, body = second.recv().partition(b" ")
        assert topic.startswith(b"refused.") and reason in msgpack.unpackb(body)["reason"]
    with (
        pytest.raises(ConnectionRefusedError, match="full"),
        Client("third", 16_000, ingest) as client,
    ):
        client.push(np.zeros(100))


def test_a_flood_is_refused_while_another_stream_keeps_up(start, stack, speech):
    ingest, published = start(*SERVE).endpoints
    (subscriber,) = follow(stack, published, ["polite"])
    flooder = raw_client(stack, ingest)
    for _ in range(200):  # half an hour of audio
        flooder.send(audio_message("flood", bytes(256_000)))
        flooder.send(b"nonsense")
    with Client("polite", 16_000, ingest) as client:
        client.push(speech[:16_000])
    assert_inverted(subscriber, speech[:16_000])
    wait_until(lambda: b"is waiting" in flooder.recv())


def test_a_client_with_no_server_says_so(start):
    server = start(*SERVE)
    server.kill()
    with (
        pytest.raises(TimeoutError),
        Client("voice", 16_000, server.endpoints[0], timeout=0.3) as client,
    ):
        client.push(np.zeros(100))


def test_two_keyed_ends_talk(start, stack, speech, tmp_path):
    run("keygen", key := tmp_path / "key")
    ingest, published = start(*SERVE, "--key", key).endpoints
    (subscriber,) = follow(stack, published, ["voice"], key=key)
    with Client("voice", 16_000, ingest, key=key) as client:
        client.push(speech[:8_000])
    assert_inverted(subscriber, speech[:8_000])


def test_two_servers_behind_a_proxy(start, stack, speech):
    ingests, published = zip(*(start(*SERVE).endpoints for _ in range(2)), strict=True)
    command = [sys.executable, ROOT / "tools/examples/proxy.py", ANY_PORT, *published]
    proxy = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    stack.callback(proxy.kill)
    names, used = [f"voice{number}" for number in range(6)], set()
    for name, subscriber in zip(
        names, follow(stack, proxy.stdout.readline().strip(), names), strict=True
    ):
        with Client(name, 16_000, ingests) as client:
            client.push(speech[:8_000])
            used.add(client.endpoint)
        assert_inverted(subscriber, speech[:8_000])
    assert used == set(ingests)
