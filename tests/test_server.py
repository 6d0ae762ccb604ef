import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import msgpack
import numpy as np
import psutil
import pytest
from scipy.signal import resample_poly

from stream_inv import Client, Inverter, Subscriber
from stream_inv.animation.vocabulary import NAMES
from tools.benchmarks.server import HEADER, load

from .conftest import ANY_PORT, ROOT, frames_until_end, posix_only, run, wait_until
from .peers import audio_message, message, raw_client

SERVE = ["serve", "--bind", ANY_PORT, "--ingest", ANY_PORT]


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def follow(stack, endpoint, names, **options):
    subscribers = [stack.enter_context(Subscriber(endpoint, name, **options)) for name in names]
    time.sleep(1)  # subscriptions travel, and nothing says when they have arrived
    return subscribers


def assert_inverted(subscriber, audio, rate=16_000):
    frames, expected = frames_until_end(subscriber), Inverter(rate).invert(audio)
    assert [frame.time for frame in frames] == expected.time.tolist()
    np.testing.assert_allclose([frame.position for frame in frames], expected.position, atol=0.01)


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


def test_a_stream_can_end_and_expire(start, stack, speech):
    ingest, published = start(*SERVE, "--idle", 1).endpoints
    (subscriber,) = follow(stack, published, ["voice"])
    with Client("voice", 16_000, ingest) as client:
        client.push(speech[:8_000])
        client.end()
        assert_inverted(subscriber, speech[:8_000])
        runs = {subscriber.run}
        client.push(speech[8_000:16_000])
        assert_inverted(subscriber, speech[8_000:16_000])  # nobody ended it
        assert subscriber.run not in runs


def test_a_reset_drops_the_waiting_audio_and_no_other(start, stack, speech):
    server = start(*SERVE)
    ingest, published = server.endpoints
    (subscriber,) = follow(stack, published, ["voice"])
    client, pcm = raw_client(stack, ingest), (32_768 * speech).astype("<i2").tobytes()
    client.send(audio_message("voice", pcm[:16_000]))
    assert subscriber.receive(10).seq == 0
    psutil.Process(server.pid).suspend()  # so that the reset finds 24 s of audio waiting
    for _ in range(3):
        client.send(audio_message("voice", (2 * pcm)[:256_000]))
    client.send(message("reset.voice", {}))
    client.send(audio_message("voice", pcm[:16_000]))
    client.send(message("end.voice", {}))
    psutil.Process(server.pid).resume()
    assert len(frames_until_end(subscriber)) < 1200 and not subscriber.cut_off
    assert_inverted(subscriber, speech[:8_000])


@pytest.mark.parametrize("how", ["an exception", "a kill"])
def test_an_interrupted_client_has_its_name_back_at_once(start, stack, speech, how):
    ingest, published = start(*SERVE, "--idle", 1000).endpoints
    (subscriber,) = follow(stack, published, ["voice"])
    if how == "an exception":
        with pytest.raises(KeyboardInterrupt), Client("voice", 16_000, ingest) as client:
            client.push(speech)
            assert subscriber.receive(10)
            raise KeyboardInterrupt
    else:
        with ExitStack() as life:
            raw_client(life, ingest).send(audio_message("voice", bytes(200_000)))
            assert subscriber.receive(10)
    with Client("voice", 16_000, ingest) as client:
        client.push(speech[:8_000])
    frames_until_end(subscriber)
    assert_inverted(subscriber, speech[:8_000])


def test_the_stream_of_a_client_that_has_gone_is_finished(start, stack, speech):
    ingest, published = start(*SERVE, "--idle", 1000).endpoints
    gone, quiet = follow(stack, published, ["gone", "quiet"])
    raw_client(stack, ingest).send(audio_message("quiet", bytes(4_000)))
    with ExitStack() as life:
        raw_client(life, ingest).send(audio_message("gone", bytes(4_000)))
        assert gone.receive(10).seq == 0
    assert len(frames_until_end(gone)) == 12 and not gone.cut_off
    assert quiet.latest(1).seq < 12 and not quiet.receive(1) and not quiet.ended


def test_shapes_and_gaps_are_published_beside_plain_streams(start, stack, speech):
    ingest, published = start(*SERVE).endpoints
    plain, broken = follow(stack, published, ["plain", "broken"])
    (shaped,) = follow(stack, published, ["shaped"], shapes=True)
    client, pcm = raw_client(stack, ingest), (32_768 * speech[:16_000]).astype("<i2")
    for number, part in enumerate(np.split(pcm, 50)):
        for name in ("plain", "shaped", "broken"):
            client.send(audio_message(name, part.tobytes()))
        if number == 24:
            client.send(audio_message("broken", bytes(320_000)))  # ten seconds, refused
    for name in ("plain", "shaped", "broken"):
        client.send(message(f"end.{name}", {}))
    assert_inverted(plain, pcm)
    assert [len(frame.shapes) for frame in frames_until_end(shaped)] == [len(NAMES)] * 101
    frames = frames_until_end(broken)
    assert [frame.time for frame in frames if frame.gap] == [10.5] and frames[-1].time == 11


def test_many_unusual_rates_at_once(start, stack, speech):
    ingest, published = start(*SERVE).endpoints
    rates = {f"r{rate}": rate for rate in range(16_001, 56_001, 1_000)}
    subscribers, client = follow(stack, published, rates), raw_client(stack, ingest)
    pcm = (32_768 * speech[20_000:36_000]).astype("<i2")
    for part in np.split(pcm, 40):
        for name, rate in rates.items():
            client.send(audio_message(name, part.tobytes(), rate=rate))
    for subscriber, (name, rate) in zip(subscribers, rates.items(), strict=True):
        client.send(message(f"end.{name}", {}))
        assert_inverted(subscriber, pcm, rate)


@posix_only
def test_a_server_that_is_stopped_ends_its_streams(start, stack):
    server = start(*SERVE)
    (subscriber,) = follow(stack, server.endpoints[1], ["voice"])
    raw_client(stack, server.endpoints[0]).send(audio_message("voice", bytes(4_000)))
    assert subscriber.receive(10).seq == 0
    server.terminate()
    assert len(frames_until_end(subscriber)) == 12 and not subscriber.cut_off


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
        ([audio_message("mine", b"G" * 400, encoding="f32le")], "from -1 to 1"),
        ([audio_message("third", b"")], "full"),
    ]:
        second.send_multipart(parts)
        while (reply := second.recv()).startswith(b"taken."):
            pass
        topic, _, body = reply.partition(b" ")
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


@pytest.mark.skipif(not hasattr(psutil.Process, "cpu_affinity"), reason="needs processor affinity")
def test_the_benchmark_at_toy_size(speech):
    row = dict(zip(HEADER, load(speech, 20, 1, flooded=True, patience=60), strict=True))
    assert row["Frames lost"] == 0 and row["p50 ms"] > 0 and row["Flood, × real time"] > 0
