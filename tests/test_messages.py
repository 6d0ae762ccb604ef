"""Every field of every message, given every kind of wrong value, and then seeded damage."""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import msgpack
import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from stream_inv import Blendshapes, Client, Inverter, Subscriber
from stream_inv.serving import wire
from stream_inv.serving.frame_packer import FramePacker, pack_values
from stream_inv.view.bridge import Bridge
from stream_inv.view.page import open_server

from .conftest import ANY_PORT
from .peers import CHANNELS, ScriptedPublisher, audio_message, message, raw_client
from .test_server import SERVE, assert_inverted, follow
from .web_peers import Socket

NUMBERS = [0, -1, 7_999, 2**31, 2**64 - 1, -(2**63), 0.5, 16_000.0, 1e308, math.nan, math.inf]
OTHERS = [None, True, "", "f32le", "=1+1\n", "x" * 5000, b"", b"\xff" * 64, b"\x47" * 64, [], {}]
MIXED = [[1], [[1, 2]], ["a", "a"], [math.nan] * 2, [0, 0], [None] * 3, {"a": "b"}, {b"a": 1}]
WRONG = [
    *map(msgpack.packb, [*NUMBERS, *OTHERS, *MIXED, msgpack.ExtType(5, b"a")]),
    *(opening * depth + b"\0" for opening in (b"\x91", b"\x81\xa1a") for depth in (1000, 5000)),
    b"\xdd\x7f\xff\xff\xff",  # an array, and bytes, that promise gigabytes
    b"\xc6\x7f\xff\xff\xff",
    b"\xa2\xff\xfe",  # not UTF-8
    b"\xc7\x0c\xff" + b"\xff" * 12,  # an impossible timestamp
]
RUN = {"run": "first"}
FRAME = RUN | {"seq": 3, "time_us": 30_000, "position": [1, 2], "std": [1, 2], "speech": True}
PUBLISHED = {
    "meta": RUN
    | {"version": 1, "channels": CHANNELS, "frame_rate": 100, "sample_rate": 16_000}
    | {"delay_ms": 22.5, "nominal": False, "rest": [0, 0], "deviation": [1, 1]},
    "frame": FRAME | {"gap": True, "stamps_us": [1, 2, 3]},
    "shapes": RUN | {"seq": 3, "time_us": 30_000, "weights": {"jawOpen": 0.5}, "phone": "AA"},
    "status": {"state": "running", "level_db": -20, "delay_ms": 24, "drops": 0},
    "end": RUN | {"frames": 4},
}


def variants(topic, good):
    fields = {msgpack.packb(key): msgpack.packb(value) for key, value in good.items()}
    bodies = [fields | {key: value} for key in [*fields, b"\xa3new"] for value in WRONG]
    bodies += [{key: fields[key] for key in fields if key != absent} for absent in fields]
    packed = [bytes([0x80 + len(body)]) + b"".join(map(b"".join, body.items())) for body in bodies]
    yield from (f"{topic} ".encode() + body for body in [*packed, *WRONG])
    random, whole = np.random.default_rng(0), message(topic, good)
    for _ in range(150):
        at = random.integers(len(whole))
        yield whole[:at] + random.bytes(random.integers(3)) + whole[at + random.integers(4) :]


def test_no_message_stops_the_server_or_touches_another_stream(start, speech):
    server = start(*SERVE, "--idle", 900)  # the voice waits while the fuzzing lasts
    ingest, published = server.endpoints
    audio = {"rate": 16_000, "encoding": "s16le", "pcm": bytes(64)}
    with ExitStack() as stack:
        (subscriber,) = follow(stack, published, ["voice"])
        fuzzer, refusals = raw_client(stack, ingest), 0
        with Client("voice", 16_000, ingest) as client:
            client.push(speech[:4_000])
            for topic, good in [
                ("audio.fuzz", audio),
                ("audio.fuzz", audio | {"encoding": "f32le"}),
                ("end.fuzz", {}),
                ("reset.fuzz", {}),
            ]:
                for variant in variants(topic, good):
                    # As a stream's first message, and in the middle of one.
                    for each in (variant, audio_message("fuzz", bytes(64)), variant):
                        fuzzer.send(each)
                    fuzzer.send(message("end.fuzz", {}))
                    fuzzer.send(message("end.mark", {}))
                    while not (reply := fuzzer.recv()).startswith(b"ended.mark "):
                        wire.check(*wire.unpack(reply)[::2])
                        refusals += reply.startswith(b"refused.")
            client.push(speech[4_000:8_000])
        assert_inverted(subscriber, speech[:8_000])
    assert server.poll() is None and refusals > 500


@pytest.mark.parametrize("kind", PUBLISHED)
def test_no_message_breaks_a_subscriber_or_the_page(kind):
    with (
        ScriptedPublisher() as publisher,
        Subscriber(publisher.endpoint, shapes=True) as subscriber,
        closing(Bridge(publisher.endpoint)) as bridge,
        open_server(0) as web,
        ExitStack() as stack,
    ):
        publisher.await_subscriber()
        web.start(Inverter, Blendshapes())
        page = stack.enter_context(Socket(web.url, "watch=main&fields=position,shapes,phone"))
        page.until("streams")
        bridge.carry(web, patience=0)
        while publisher.socket.recv() != b"\1frame.main ":
            bridge.carry(web, patience=0)
        for number, variant in enumerate(variants(f"{kind}.main", PUBLISHED[kind])):
            for each in (
                message("meta.main", PUBLISHED["meta"]),
                variant,
                message("frame.main", FRAME),
                message("status.main", {"drops": 10**6 + number}),
            ):
                publisher.socket.send(each)
            while (subscriber.status or {}).get("drops") != 10**6 + number:
                subscriber.receive(0)
            bridge.carry(web, patience=0)
        publisher.send("meta", channels=CHANNELS)
        publisher.frames(1)
        frame = subscriber.receive(10) or subscriber.receive(10)
        assert frame.seq == 0 and subscriber.malformed > 50
        publisher.send("status", state="done")
        while True:
            try:
                if page.receive(0).get("state") == "done":
                    break
            except TimeoutError:
                bridge.carry(web)
        assert len(page.parts["position"]) > 20


def test_no_reply_breaks_a_client():
    replies = {"taken": {"seconds": 1.0}, "refused": {"reason": "no"}, "ended": {}}
    with zmq.Context() as context, context.socket(zmq.ROUTER) as server:
        server.linger, server.rcvtimeo, server.rcvhwm, refusals = 0, 10_000, 0, 0
        server.bind(ANY_PORT)
        client = Client("voice", 16_000, server.last_endpoint.decode())
        client.push(np.zeros(16))
        identity, _ = server.recv_multipart()
        for kind, good in replies.items():
            for variant in variants(f"{kind}.voice", good):
                if len(variant) < 4096:  # ZeroMQ hangs up on a longer one
                    server.send_multipart([identity, variant])
                    assert client._connection.socket.poll(10_000)
                    try:
                        client._listen(wait=False)
                    except ConnectionRefusedError:
                        refusals += 1
        assert 10 < refusals < 200
        client.close()


@given(
    frames=st.integers(1, 40),
    channels=st.sampled_from([1, 14, 15, 16, 40]),
    seq=st.sampled_from([0, 120, 2**16 - 3, 2**32 - 3]),
    more=st.sampled_from([{}, {"gap": True}, {"gap": True, "stamps_us": [1, 2, 2**40]}]),
)
def test_frames_are_packed_as_msgpack_packs_them(frames, channels, seq, more):
    random, packer = np.random.default_rng(frames), FramePacker("voice", "abc")
    position, std = random.normal(0, 30, (2, frames, channels))
    times, speech = (
        range(10_000 * seq, 10_000 * (seq + frames), 10_000),
        random.random(frames) < 0.5,
    )
    packer.count, values = seq, pack_values(position, std, speech)
    with ThreadPoolExecutor() as other:  # as the web's thread does, beside `live`
        other.submit(pack_values, std, position, speech).result()
    packed = [packer.pack(time, *each) for time, each in zip(times, values, strict=True)]
    assert len(packed) == frames
    for row, ours in enumerate(packed):
        body = {"run": "abc", "seq": seq + row, "time_us": times[row]}
        body |= {"position": position[row].tolist(), "std": std[row].tolist()}
        body |= {"speech": bool(speech[row])} | more
        theirs = b"frame.voice " + msgpack.packb(body, use_single_float=True)
        assert (packer.extend(ours, more) if more else ours) == theirs
