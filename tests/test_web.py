"""The WebSocket, as a client that is not a browser sees it."""

import http.client
import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from urllib.parse import urlsplit

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.frames import BINARY, TEXT, Frame

from stream_inv import Blendshapes, Client, Inverter, Subscriber
from stream_inv.errors import InputError
from stream_inv.serving.wire import MOST_AUDIO_BYTES
from stream_inv.sinks.fanout import Fanout
from stream_inv.sinks.protocol import Movement
from stream_inv.web.access import WebAccess, parse_origin
from stream_inv.web.feed import describe
from stream_inv.web.server import WebServer

from .conftest import ANY_PORT, frames_until_end, refusal, wait_until
from .web_peers import Socket, int16

SERVE = ["serve", "--bind", ANY_PORT, "--ingest", ANY_PORT, "--web", "0"]
EVERYTHING = "fields=shapes,position,std,speech"
SECRET = "correct horse battery staple"


@pytest.fixture(scope="module")
def pcm(speech):
    return int16(speech[:40_000])


@pytest.fixture
def serve():
    """Starts a web server in this process, as `live` does."""
    with ExitStack() as stack:

        def serve(**access):
            web = stack.enter_context(WebServer(WebAccess(**access)))
            web.start(Inverter, Blendshapes())
            return web

        yield serve


def get(url, path="/stream-inv/index.js", **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=20)
    connection.request("GET", path, headers=headers)
    return connection.getresponse()


def assert_frames(got, pcm, **settings):
    expected = Inverter(**settings).invert(pcm)
    assert_allclose(got["time"], expected.time, atol=1e-9)
    # Processes can differ in a last bit, which can move a change of viseme by a frame.
    assert np.isclose(got["shapes"], Blendshapes()(expected), 0, 0.005).mean() > 0.995
    for name in {"position", "std", "speech"} & got.keys():
        assert_allclose(got[name].squeeze(), getattr(expected, name), atol=0.01)


def test_a_socket_gets_what_the_library_gives_however_the_audio_is_cut(serve, pcm):
    with Socket(serve().url, EVERYTHING) as peer:
        assert peer.hello["shapes"] == list(Blendshapes.names)
        for size in (37, 320, 40_000):
            assert_frames(peer.invert(pcm, size), pcm)
        assert_frames(peer.invert(pcm, rate=22_050), pcm, sample_rate=22_050)
        assert_frames(peer.invert(pcm, lookahead_ms=120), pcm, lag_ms=100)
        floats = (pcm / 32768).astype("<f4")
        assert_frames(peer.invert(floats, encoding="f32le"), pcm)
        peer.say("start", rate=16_000, id="in fragments")
        peer.raw.send([pcm.tobytes()[:1001], pcm.tobytes()[1001:]])
        peer.say("end")
        assert_frames(peer.run(), pcm)
        assert peer.start["id"] == peer.told[-1]["id"] == "in fragments"


def test_many_sockets_at_once_each_get_their_own_frames(serve, pcm):
    url = serve().url
    with ExitStack() as stack:
        peers = [stack.enter_context(Socket(url)) for _ in range(24)]
        clips = [pcm[1000 * index :][:6400] for index in range(len(peers))]
        for peer in peers:
            peer.say("start", rate=16_000)
        for start in range(0, 6400, 320):
            for peer, clip in zip(peers, clips, strict=True):
                peer.send(clip[start : start + 320])
        for peer, clip in zip(peers, clips, strict=True):
            peer.say("end")
            assert_frames(peer.run(), clip)


def test_named_streams_cross_between_the_two_doors_and_private_ones_do_not(start, pcm):
    ingest, frames, url = start(*SERVE).endpoints
    with (
        Socket(url, f"watch=agent&{EVERYTHING}") as watcher,
        Socket(url, "stream=agent") as named,
        Socket(url) as private,
        Subscriber(frames, "agent") as subscriber,
    ):
        assert watcher.until("streams")["names"] == []
        private.say("start", rate=16_000)
        private.until("start")
        with Client("agent", 16_000, ingest) as client:
            client.push(pcm)
            assert watcher.until("streams")["names"] == ["agent"]
            wait_until(lambda: subscriber.receive(0.1) or subscriber.meta)
            named.say("start", rate=16_000)
            assert "another client" in named.until("refused")["reason"]
        assert_frames(watcher.run(), pcm)
        frames_until_end(subscriber)

        assert_frames(named.invert(pcm[9000:]), pcm[9000:])
        assert_frames(watcher.run(), pcm[9000:])
        positions = [frame.position for frame in frames_until_end(subscriber)]
        assert_allclose(positions, Inverter().invert(pcm[9000:]).position, atol=0.01)
        named.say("reset")  # though its run has ended, a watcher may still be showing it
        watcher.until("reset")
        listed = [message["names"] for message in watcher.told if message["type"] == "streams"]
        assert {name for names in listed for name in names} == {"agent"}


def test_live_offers_its_stream_its_sound_and_a_mute_and_inverts_a_pages_audio(
    start, pcm, tmp_path
):
    (tmp_path / "secret").write_text(secret := "x" * 16)
    options = ["--input", "-", "--rate", 16_000, "--wait-for-subscriber", "--web", 0]
    options += ["--secret", tmp_path / "secret"]
    reading, writing = os.pipe()
    os.write(writing, pcm[:2000].tobytes())  # it must wait, for nobody is there yet
    live = start("live", "--bind", ANY_PORT, *options, stdin=reading)
    live.stdin = open(writing, "wb")
    os.close(reading)
    with Socket(live.endpoints[1], f"secret={secret}") as sender:
        assert_frames(sender.invert(pcm), pcm)
    query = f"secret={secret}&watch=main&{EVERYTHING},phone,sound"
    with Socket(live.endpoints[1], query) as watcher:
        live.stdin.write(pcm[2000:].tobytes())
        live.stdin.flush()
        while sum(map(len, watcher.parts["sound"])) < len(pcm):
            watcher.receive()
        watcher.say("mute", muted=True)
        while watcher.until("status")["state"] != "muted":
            pass
        live.stdin.write(pcm.tobytes())
        live.stdin.close()
        got, expected = watcher.run(), Inverter().push(pcm)
        assert_allclose(got["sound"], np.concatenate([pcm / 32768, 0 * pcm]), atol=1e-7)
        assert_allclose(got["position"][: len(expected)], expected.position, atol=0.01)
        assert (got["phone"][: len(expected), 0] == expected.phones.argmax(1)).mean() > 0.98
        assert got["speech"].any() and not got["speech"][len(expected) :].any()
    assert live.wait(30) == 0


def test_without_a_secret_nobody_hears_lives_sound(start, short_clip):
    options = ["--input", short_clip, "--wait-for-subscriber", "--web", 0]
    live = start("live", "--bind", ANY_PORT, *options)
    with Socket(live.endpoints[1], "watch=main&fields=position,sound&secret=guess") as watcher:
        got = watcher.run()
    assert len(got["position"]) > 100 and "sound" not in got


def test_a_watcher_gets_the_whole_of_a_burst_that_it_cannot_read_at_once(serve):
    web, second = serve(), np.zeros(48_000)
    with Socket(web.url, "watch=main&fields=sound") as watcher:
        feed = web.feed("main", {"channels": ["jaw_y"]})
        watcher.until("start")
        for index in range(200):
            feed.hear(second, len(second), index * len(second))
        feed.close()
        wait_until(lambda: not web._hub.feeds)
        assert len(watcher.run()["sound"]) == 200 * len(second)


def test_a_reset_drops_the_audio_that_waits_and_the_next_run_is_whole(serve, pcm):
    with Socket(serve().url) as peer:
        run = [Frame(TEXT, b'{"type": "start", "rate": 8000}'), Frame(BINARY, bytes(48_000))]
        messages = [*run, *run, Frame(TEXT, b'{"type": "reset"}')]  # three seconds, twice
        peer.raw.socket.sendall(b"".join(each.serialize(mask=True) for each in messages))
        assert sum(len(peer.run().get("time", ())) for _ in range(2)) < 300
        assert_frames(peer.invert(pcm), pcm)


def test_the_limits_of_serve_hold(start, pcm):
    ingest, _, url = start(*SERVE, "--max-streams", 1, "--idle", 4).endpoints
    with Socket(url) as first, Socket(url) as second:
        first.say("start", rate=16_000)
        first.until("start")
        second.say("start", rate=16_000, id=7)
        assert second.until("refused") | {"reason": 0} == {"type": "refused", "reason": 0, "id": 7}
        assert "full" in second.told[-1]["reason"]
        first.until("end")  # it was idle
        first.send(pcm)  # which begins no run, since its time would be wrong

        second.say("start", rate=16_000)
        second.raw.send(bytes(MOST_AUDIO_BYTES + 2))
        assert str(MOST_AUDIO_BYTES) in second.until("refused")["reason"]
        second.run()
        second.say("start", rate=8_000)
        second.send(np.resize(pcm, 20 * MOST_AUDIO_BYTES // 2), MOST_AUDIO_BYTES // 2)
        assert "30 s of audio is waiting" in second.until("refused")["reason"]
        second.run()
        for message in (bytes(4 * MOST_AUDIO_BYTES + 1), [bytes(MOST_AUDIO_BYTES)] * 5):
            with Socket(url) as third, pytest.raises(ConnectionClosed):
                third.raw.send(message)
                third.receive()
        assert_frames(first.invert(pcm), pcm)
    with Client("other", 16_000, ingest) as client:
        client.push(pcm)


def test_a_flood_of_small_messages_is_read_to_its_end_beside_another_stream(serve, pcm):
    url = serve().url
    with Socket(url) as flooder, Socket(url) as peer:
        flooder.say("start", rate=16_000)
        flooder.until("start")
        flooder.raw.socket.sendall(b"\x82\x80mask" * 20_000)  # each is empty audio
        flooder.say("end")
        assert_frames(peer.invert(pcm[:3200]), pcm[:3200])
        flooder.until("end")


def test_a_watcher_that_stops_reading_is_dropped_and_holds_up_nobody(serve):
    web, inverter = serve(), Inverter()
    feed, frames = web.feed("main", describe(inverter)), inverter.invert(np.zeros(160_000))
    sinks = Fanout([feed], inverter.frame_rate, Blendshapes())
    with Socket(web.url, "watch=main", max_queue=1), Socket(web.url, "watch=main") as reader:
        wait_until(lambda: web.watchers == 2)
        for _ in range(800):
            sinks.write(frames)
            reader.until("frames")
            reader.parts.clear()
            if web.watchers == 1:
                break
        else:
            pytest.fail("it was sent 200 MB")
        sinks.close()
        reader.until("end")


def test_a_feed_gives_its_gaps_sound_status_mute_and_kind_of_end(serve):
    web, muted, meta = serve(), [], {"channels": ["jaw_y"], "frame_rate": 100}
    with Socket(web.url, "watch=main&fields=position,phone,sound") as watcher:
        watcher.say("mute", muted=True)
        assert "cannot be muted" in watcher.until("refused")["reason"]
        feed, values = web.feed("main", meta, muted.append), np.arange(3.0)[:, None]
        assert watcher.until("start")["meta"]["can_mute"]
        watcher.say("mute", muted=True)
        wait_until(lambda: muted == [True])
        feed.hear(np.array([0.5, -0.25]), 8000, 4000)
        feed.write(Movement([0, 10_000, 50_000], values, values, values[:, 0] > 0, values))
        feed.status({"level_db": -20})
        feed.close("failed")
        got = watcher.run()
        assert_allclose(got["time"], [0, 0.01, 0.05])
        assert got["position"].tolist() == values.tolist() and (got["phone"] == -1).all()
        assert got["sound"].tolist() == [0.5, -0.25] and got["sound_time"][0] == 0.5
        assert {"type": "status", "level_db": -20} in watcher.told
        assert watcher.told[-1]["reason"] == "failed"


def test_nonsense_is_refused_and_the_socket_goes_on(serve, pcm):
    url = serve().url
    values = st.sampled_from([None, True, -1, 1e308, 8000, 50.5, float("nan"), "", "f32le", [], {}])
    keys = st.sampled_from(["rate", "encoding", "lookahead_ms", "id", "pcm", "all"])
    kinds = st.sampled_from(["start", "start", "end", "reset", "audio", None, []])
    commands = st.builds(
        lambda kind, body: json.dumps({"type": kind, "rate": 16_000} | body),
        kinds,
        st.dictionaries(keys, values, max_size=2),
    )
    with Socket(url) as peer:

        @given(st.lists(commands | st.binary(max_size=9) | st.text(max_size=9), max_size=8))
        def survives(messages):
            for message in [*messages, "[" * 1000]:
                peer.raw.send(message)
            peer.say("start", rate=16_000, id="good")
            while peer.until("start")["id"] != "good":
                pass
            peer.parts.clear()
            peer.send(pcm[:800])
            peer.say("end")
            assert_frames(peer.run(), pcm[:800])

        survives()
    for query in ("fields=all", "fields=sound", "stream=a", "watch=", "watch=a%20b", "watch=~0"):
        with Socket(url, query) as peer, pytest.raises(ConnectionClosed, match="1008"):
            assert peer.receive()["type"] == "refused"
            peer.receive()


def test_foreign_origins_and_hosts_are_refused_unless_allowed(serve):
    url = serve(origins=("https://app.example",)).url
    port = urlsplit(url).port
    for origin in (url.rstrip("/"), f"http://localhost:{port}", "https://app.example"):
        Socket(url, origin=origin).raw.close()
        assert get(url, Origin=origin).headers["Access-Control-Allow-Origin"] == origin
    foreign = [
        "null",
        "http://app.example",
        "https://app.example.net",
        f"http://localhost:{port + 1}",
    ]
    for origin in foreign:
        assert get(url, Origin=origin).status == 403
        with pytest.raises(InvalidStatus, match="403"):
            Socket(url, "watch=main", origin=origin)
    # After DNS rebinding, a page reaches us under its own name, and so is its own origin.
    for host in (f"rebound.example:{port}", f"127.0.0.1.rebound.example:{port}", "", "[", "a:b"):
        for path in ("/socket", "/stream-inv/index.js"):
            assert get(url, path, Host=host).status == 403
            assert get(url, path, Host=host, Origin=f"http://{host}").status == 403
    assert get(url, Host="app.example").status == 200  # as a proxy passes it on
    assert get(url).headers["Cross-Origin-Resource-Policy"] == "same-origin"
    for path in ("/stream-inv/../server.py", "/stream-inv/", "//stream-inv/index.js"):
        assert get(url, path).status == 404


def test_a_secret_guards_the_socket(start, tmp_path, pcm):
    (file := tmp_path / "secret").write_text(f"{SECRET}\r\n", "utf-16")  # as PowerShell does
    url = start(*SERVE, "--secret", file).endpoints[-1]
    for query in ("", "secret=", "watch=main", f"secret={'x' * len(SECRET)}", "secret=%ff"):
        with pytest.raises(InvalidStatus, match="403"):
            Socket(url, query)
    with Socket(url, f"secret={SECRET.replace(' ', '+')}") as peer:
        assert_frames(peer.invert(pcm), pcm)


def test_other_addresses_need_a_secret_and_still_refuse_strangers_names():
    for host in ("0.0.0.0", "::", "192.0.2.1", "studio.example"):
        with pytest.raises(InputError, match="--secret"):
            WebAccess(host)
    access = WebAccess("0.0.0.0", secret=SECRET)
    assert not access.refusal("192.0.2.1:80", "http://192.0.2.1:80")
    assert access.refusal("192.0.2.1:80", "http://192.0.2.2:80")
    assert access.refusal("rebound.example:80", "http://rebound.example:80")
    assert WebAccess().refusal("192.0.2.1:80", None)


def test_origins_are_read_as_a_browser_writes_them():
    assert parse_origin("HTTPS://App.Example:443/") == "https://app.example"
    assert parse_origin("http://[::1]:5173") == "http://[::1]:5173"
    assert parse_origin("https://bücher.example") == "https://xn--bcher-kva.example"
    for text in ("*", "null", "localhost:5173", "https://*.example", "http://a/page", "http://a:b"):
        with pytest.raises(InputError):
            parse_origin(text)


def test_bad_options_get_one_line(tmp_path):
    (short := tmp_path / "short").write_text("1234")
    assert "16 characters" in refusal(*SERVE, "--secret", short)
    assert "go with --web" in refusal(*SERVE[:-2], "--allow-origin", "http://localhost:1")
    assert "HOST:PORT" in refusal(*SERVE[:-1], "65536")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot serve the web" in refusal(*SERVE[:-1], taken.getsockname()[1])


def test_nothing_of_the_web_is_loaded_unless_it_is_asked_for():
    program = "import sys, stream_inv.cli.live, stream_inv.cli.serve; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "stream_inv.cli.options.web" in loaded
    assert not {"stream_inv.web", "picows", "asyncio"} & set(loaded)
