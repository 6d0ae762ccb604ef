import subprocess
import sys

import msgpack
import pytest
import zmq

from stream_inv import Subscriber

from .conftest import ANY_PORT, ROOT

PARSERS = [
    *"csv tsv pos ema est mat lab textgrid txt ema2wav ssff mngu0 xlabel".split(),
    *("palate", "tokens"),
    *"joined aiff caf nist flac vorbis opus mp3 m4a aac webm wma".split(),
    *("wav extensible", "wav MS_ADPCM"),
    *"message 1-glds-map 1-local-regression 1-default".split(),
]


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
@pytest.mark.parametrize("parser", PARSERS)
def test_damaged_input_is_read_or_refused_within_bounds(parser, tmp_path):
    command = [sys.executable, "-m", "tests.mutations", parser, tmp_path]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0 and not result.stderr, result.stderr
    assert int(result.stdout) > 20


def test_a_subscriber_ignores_nonsense():
    good = {"seq": 0, "time_us": 0, "position": [1.0], "std": [1.0], "speech": True}
    changes = [
        {"position": [float("nan")]},
        {"position": [1, 2]},
        {"std": "a"},
        {"seq": None},
        {"position": {}},
    ]
    bad = [
        b"",
        b"\xc1",
        b"\xdd\xff\xff\xff\xff",
        b"\x01",
        b"\x80",
        *(msgpack.packb(good | c) for c in changes),
    ]
    with zmq.Context() as context, context.socket(zmq.XPUB) as publisher:
        publisher.bind(ANY_PORT)
        with Subscriber(publisher.last_endpoint.decode()) as subscriber:
            for _ in range(4):
                publisher.recv()
            publisher.send(b"meta.main " + msgpack.packb({"channels": ["jaw_y"]}))
            for body in [*bad, msgpack.packb(good)]:
                publisher.send(b"frame.main " + body)
            assert subscriber.receive(5).position.tolist() == [1] and subscriber.malformed == len(
                bad
            )
