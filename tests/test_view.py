"""The view's time, sources, overlay and commands."""

import http.server
import io
import os
import re
import sys
import threading
from urllib.parse import urlsplit

import av
import numpy as np
import pytest
import soundfile
from PIL import Image
from playwright.sync_api import expect

from stream_inv import Blendshapes, Client, Inverter
from stream_inv.anatomy import PHONES
from stream_inv.view import page as view_page

from .browser import browser, needs_browser, visit  # noqa: F401
from .conftest import ANY_PORT, ROOT, needs, posix_only, refusal
from .peers import ScriptedPublisher
from .viewing import (  # noqa: F401
    arrived,
    burst,
    eventually,
    of_player,
    open_file,
    saved,
    says,
    script,
    seek,
    shows,
    stop_the_clock,
    web,
)

AXE = ROOT / "tests/readers/node_modules/axe-core/axe.min.js"
OPENING = "document.querySelector('#front .opening').getBBox().height"


@needs_browser
def test_a_burst_is_shown_at_its_own_time_and_a_reset_or_an_end_rests_the_mouth(web, visit, speech):
    page = visit(web.url)
    says(page, "nothing is being published")
    set_clock = stop_the_clock(page)
    feed, _ = burst(web, speech, page)
    for time in (0, 0.5, 3.96):
        set_clock(time + 0.005)
        shows(page, time)
    assert page.evaluate(OPENING) > 3
    feed.interrupt()
    arrived(page, 397)
    set_clock(3.965 + 0.15)
    expect(page.locator("body")).to_have_attribute("data-time", "")
    assert page.evaluate(OPENING) < 0.1
    feed.close()
    says(page, "The stream has ended")
    expect(page.locator("#state")).to_have_attribute("class", "")


@needs_browser
def test_the_pacer_gives_back_a_live_hiccup_but_keeps_a_synthesisers_lead(web, visit):
    program = """const pacer = new m.Pacer(), shown = [];
        for (let ms = 0, next = 0; ms < 9000; ms++) {
          while (1000 * x[next] <= ms) pacer.add({ run: 1, time: next++ / 100 }, ms / 1000);
          for (const _ of pacer.release(ms / 1000)) shown.push(ms / 1000);
        }
        return shown"""
    page, times = visit(web.url), np.arange(500) / 100

    def lateness(arrivals):
        return np.array(script(page, program, arrivals.tolist(), "pacer")) - times

    hiccup = np.where((times > 1) & (times < 1.4), 1.4, times)
    assert abs(lateness(hiccup)[300:]).max() < 0.005
    assert abs(lateness(np.maximum(times - 0.5, 0))).max() < 0.05  # half a second ahead
    two_sentences = lateness(np.where(times < 2, 0, 3.5))
    assert np.allclose(two_sentences, np.where(times < 2, 0, 1.5), atol=0.005)


@needs_browser
def test_two_minutes_can_be_scrubbed_replayed_and_saved_while_the_stream_goes_on(
    web, visit, speech
):
    page, audio = visit(web.url), np.resize(speech, 130 * 16_000)
    says(page, "Waiting")
    set_clock = stop_the_clock(page)
    _, frames = burst(web, audio, page)
    set_clock(125.005)
    shows(page, 125)
    for keys, time in [("Space Home", 5.01), ("End Shift+ArrowLeft ArrowLeft ArrowLeft", 124.88)]:
        for key in keys.split():
            page.keyboard.press(key)
        shows(page, time)
    set_clock(128.005)
    page.locator("#scrubber").fill("6000")
    shows(page, 65.01)

    table = np.genfromtxt(saved(page, "t").path(), delimiter=",", names=True, dtype=None)
    rows = np.round(100 * table["time"]).astype(int)
    assert len(rows) == 500 and 6501 in rows and (np.diff(rows) == 1).all()
    for index, name in enumerate(Inverter().channels):
        assert np.allclose(table[name], frames.position[rows, index], atol=1e-3)
        assert np.allclose(table[f"{name}_std"], frames.std[rows, index], atol=1e-3)
    assert list(table["phone"]) == [PHONES[best] for best in frames.phones[rows].argmax(1)]

    # The replay's sound is the stream's own, from the first frame that is kept.
    start = "const { player } = await import('/main.js');"
    start += "return [...new Uint8Array(await m.wave(player.take).slice(0, 32044).arrayBuffer())]"
    heard, rate = soundfile.read(io.BytesIO(bytes(script(page, start, module="wave"))))
    assert rate == 16_000 and np.allclose(heard, audio[501 * 160 :][:16_000], atol=1e-4)
    for key in ["[", "[", "[", "Space"]:
        page.keyboard.press(key)
    eventually(lambda: of_player(page, "index") > 6005)
    assert page.evaluate("[media.playbackRate, media.paused]") == [0.25, False]
    page.keyboard.press("l")
    says(page, "Live")
    set_clock(129.005)
    shows(page, 129)


@needs_browser
def test_a_silent_replay_runs_at_the_chosen_speed_and_repeats_the_stretch(web, visit, speech):
    page = visit(web.url)
    says(page, "Waiting")
    set_clock = stop_the_clock(page)
    script(page, "m.player.source.hear = () => {}")  # as for a server's stream
    burst(web, speech, page)
    set_clock(7.005)
    shows(page, 7)
    page.select_option("#span", "2")
    page.select_option("#speed", "0.5")
    for button in ("#play", "#repeat", "#play"):
        page.click(button)
    for clock, time in [(7.005, 5.01), (8.005, 5.51), (12.005, 5.01), (12.205, 5.11)]:
        set_clock(clock)
        shows(page, time)


def write_video(path, audio):
    with av.open(str(path), "w", format="webm") as file:
        picture = file.add_stream("libvpx", rate=2, width=64, height=48)
        sound = file.add_stream("libopus", rate=16_000, layout="stereo")
        for _ in range(2 * len(audio) // 16_000):
            file.mux(picture.encode(av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8))))
        cancelling = np.stack([audio, -audio]).astype(np.float32)
        frame = av.AudioFrame.from_ndarray(cancelling, "fltp", "stereo")
        frame.sample_rate, frame.pts = 16_000, 0
        file.mux([*sound.encode(frame), *sound.encode(None), *picture.encode(None)])


def drop(page, name, content):
    program = """([name, bytes]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
      dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    page.evaluate(program, [name, list(content)])


@needs_browser
def test_a_dropped_video_is_inverted_and_bad_files_are_named(web, visit, speech, tmp_path):
    page, name = visit(web.url), "=1+1,<img src=x onerror=alert(1)>.webm"
    says(page, "Waiting")
    drop(page, name, b"not sound")
    says(page, f"Cannot open {name}: this browser finds no sound")
    soundfile.write(tmp_path / "long.flac", np.zeros(8_000 * 601, np.int16), 8_000)
    page.set_input_files("#file", tmp_path / "long.flac")
    says(page, "over 10 minutes")

    write_video(tmp_path / "talk.webm", speech[:64_000])
    drop(page, name, (tmp_path / "talk.webm").read_bytes())
    expect(page.locator("#state")).to_have_text(name)
    seek(page, 170)
    expect(page.locator("video")).to_be_visible()
    assert page.evaluate("media.currentTime") == pytest.approx(1.7, abs=0.001)
    text = saved(page, "t").path().read_text()
    gap = np.genfromtxt(io.StringIO(text), delimiter=",", names=True)["lower_lip_y"][:390]
    assert np.corrcoef(gap, Inverter().invert(speech).position[:390, 3])[0, 1] > 0.85
    assert "=" not in text and not page.locator("img").count()
    with Image.open(saved(page, "p").path()) as picture:
        pixels = np.asarray(picture.convert("RGB"))
    assert (pixels == (0xE0, 0x83, 0x90)).all(axis=2).mean() > 0.03  # the tongue


@needs_browser
def test_the_microphone_moves_the_mouth_until_it_is_muted_and_can_be_replayed(web, visit):
    page = visit(web.url)
    says(page, "Waiting")
    page.click("#microphone")
    says(page, "Listening")
    eventually(lambda: of_player(page, "take.frames.filter((f) => f.speech).length") > 30)
    expect(page.locator("#level")).to_be_visible()
    page.keyboard.press("m")
    says(page, "Muted")
    expect(page.locator("body")).to_have_attribute("data-time", "")
    page.keyboard.press("Home")
    seconds = eventually(lambda: page.evaluate("media.duration || 0"))
    assert seconds == pytest.approx(of_player(page, "take.frames.length") / 100, abs=0.02)


@needs_browser
def test_the_overlay_is_transparent_and_takes_custom_css(web, visit, speech):
    for part, selector, colour in [("mouth", ".lip", "--lip"), ("profile", ".tongue", "--muscle")]:
        url = f"{web.url}overlay?show={part}&stream={part}"
        page = visit(url, viewport={"width": 300, "height": 300})
        page.add_style_tag(content=f":root {{ {colour}: lime; }}")  # as OBS does
        expect(page.locator(selector)).to_have_attribute("d", re.compile("M"))
        pixels = np.asarray(Image.open(io.BytesIO(page.screenshot(omit_background=True))))
        assert (pixels == (0, 255, 0, 255)).all(axis=2).mean() > 0.05
        assert not pixels[[0, 0, -1, -1], [0, -1, 0, -1], 3].any()
        resting = page.get_attribute(selector, "d")
        burst(web, np.tile(speech, 4), name=part)
        expect(page.locator(f"body.speaking {selector}")).not_to_have_attribute("d", resting)
        page.close()


@needs_browser
def test_view_tells_each_state_of_a_publisher_and_reconnects(start, visit):
    with ScriptedPublisher() as publisher:
        view = start("view", publisher.endpoint, "--no-browser", "--port", 0)
        page = visit(view.endpoints[0])
        says(page, "nothing is being published")
        while publisher.socket.recv() != b"\1frame.main ":
            pass
        meta = {"channels": ["jaw_x", "jaw_y"], "delay_ms": 22.5}
        publisher.send("meta", **meta)
        publisher.frames(5)
        arrived(page, 5)
        assert page.inner_text("#delay") == "" and page.is_hidden("#level")

        def told(**status):
            publisher.send("meta", **meta)
            publisher.send("status", **status)
            return page.inner_text("#readings")

        eventually(lambda: "delay 31 ms" in told(level_db=-20, delay_ms=31))
        eventually(lambda: "microphone is gone" in told(state="lost"))
        publisher.end()
        says(page, "The stream has ended")
        publisher.run = "second"
        publisher.send("meta", **meta)
        says(page, "Waiting for sound")
    says(page, "The stream was cut off")
    port = view.endpoints[0].rpartition(":")[2]
    assert "cannot serve" in refusal("view", publisher.endpoint, "--port", port)
    view.kill()
    says(page, "No connection")
    start("view", publisher.endpoint, "--no-browser", "--port", port)
    expect(page.locator("#state")).not_to_contain_text("No connection")


@needs_browser
def test_a_servers_streams_are_listed_and_a_wrong_name_is_called_one(start, visit, speech):
    ingest, frames = start(
        "serve", "--bind", ANY_PORT, "--ingest", ANY_PORT, "--idle", 600
    ).endpoints
    page = visit(
        start("view", frames, "--no-browser", "--port", 0, "--stream", "alcie").endpoints[0]
    )
    with Client("alice", 16_000, ingest) as alice, Client("bob", 16_000, ingest) as bob:
        for client in (alice, bob):
            client.push(speech[:1600])
        says(page, "No stream is called “alcie”. Choose from alice, bob")
        page.select_option("#streams", "bob")
        spoken = "take.frames.some((frame) => frame.speech && frame.phone && frame.phone != 'SIL')"
        eventually(lambda: bob.push(speech[8_000:8_800]) or of_player(page, spoken))
        assert page.inner_text("#delay") == "" and page.is_hidden("#level")
    page.goto(f"{page.url.partition('?')[0]}?stream=<b>x</b>")
    says(page, "not '<b>x</b>'")


@needs_browser
def test_live_gives_the_page_its_sound_and_a_mute_and_eight_tabs_all_work(start, visit):
    (reading, writing), noise = os.pipe(), np.random.default_rng(0).integers(-99, 99, 800, "<i2")
    os.write(writing, noise.tobytes())
    command = ["live", "--bind", ANY_PORT, "--input", "-", "--rate", 16_000]
    live = start(*command, "--view", "--no-browser", "--port", 0, stdin=reading)
    url = live.stderr.readline().decode().split()[-1]
    tabs = [page := visit(url, viewport={"width": 400, "height": 200})]
    for _ in range(7):
        tabs.append(page.context.new_page())
        tabs[-1].goto(url.partition("#")[0])  # the browser has the secret by now

    def heard(tab):
        return os.write(writing, noise.tobytes()) and of_player(tab, "take.sounds.length")

    for tab in tabs:
        eventually(lambda tab=tab: heard(tab))
    for tab in tabs[1:]:
        tab.close()
    page.click("#mute")
    eventually(lambda: heard(page) and page.inner_text("#state") == "Muted")
    os.close(writing)
    assert live.wait(60) == 0
    says(page, "The stream has ended, and stream-inv has stopped")


@needs_browser
def test_a_foreign_page_can_neither_read_the_stream_nor_frame_the_view(web, visit):
    class Blank(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    attempt = """async (url) => {
      const socket = new WebSocket(`ws${url.slice(4)}socket?watch=main`);
      const frame = document.body.appendChild(document.createElement("iframe"));
      return Promise.all([
        new Promise((done) => { socket.onmessage = () => done(true); socket.onclose = () => done(false); }),
        fetch(`${url}setup.json`).then(() => true, () => false),
        new Promise((done) => Object.assign(frame, { onload: () => done(), src: url })),
      ]);
    }"""  # noqa: E501
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        foreign = visit(f"http://127.0.0.1:{site.server_port}/", also=[web.url])
        assert foreign.evaluate(attempt, web.url)[:2] == [False, False]
        assert not foreign.frames[1].locator("#side").count()
        site.shutdown()
    assert (
        visit(web.url).evaluate(attempt.replace("src: url", "src: ''"), web.url)[:2] == [True] * 2
    )


@needs_browser
@posix_only
def test_the_demo_opens_the_page_plays_with_sound_and_outlives_a_reload(start, visit, tmp_path):
    opener, url = tmp_path / "open.py", tmp_path / "url"
    opener.write_text(f"import sys; open({str(url)!r}, 'w').write(sys.argv[1])")
    demo = start("demo", "--port", 0, env=os.environ | {"BROWSER": f"{sys.executable} {opener} %s"})
    page = visit(eventually(lambda: url.exists() and url.read_text()))
    for _ in range(2):
        page.reload()
        playing = "document.body.dataset.time > 0.3 && !media.paused && !media.muted"
        eventually(lambda playing=playing: page.evaluate(playing))
    page.goto(f"{page.url}overlay")
    page.locator("body.speaking").wait_for()
    demo.terminate()
    assert demo.wait(20) == 0


@needs_browser
@needs(AXE.exists(), "npm install in tests/readers")
@pytest.mark.parametrize("theme, width", [("light", 1280), ("dark", 1280), ("dark", 390)])
def test_axe_finds_nothing_and_nothing_overflows(web, visit, theme, width):
    page = visit(web.url, color_scheme=theme, viewport={"width": width, "height": 800})
    page.evaluate(AXE.read_text("utf-8"))

    def violations():
        found = page.evaluate("axe.run()")["violations"]
        return [(each["id"], node["html"]) for each in found for node in each["nodes"]]

    open_file(page)
    page.select_option("#target", label="/i/ as in see")
    seek(page, 396)
    assert not violations()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.get_attribute("html", "data-theme") == theme
    if width == 390:
        for button in ("#overlay", "#help"):
            page.click(button)
            assert not violations()
            page.keyboard.press("Escape")
        page.keyboard.press("d")
        page.reload()
        expect(page.locator("html")).to_have_attribute("data-theme", "light")


@needs_browser
def test_nothing_is_drawn_while_nothing_changes(web, visit):
    page = visit(web.url)
    open_file(page)
    counted = "window.requestAnimationFrame = (draw) => ask(draw, asked++)"
    page.evaluate(f"asked = 0; const ask = requestAnimationFrame; {counted}; 0")
    page.wait_for_timeout(700)
    idle = page.evaluate("asked")
    seek(page, 5)
    assert idle <= 1 and page.evaluate("asked") > idle  # the file's own loading may ask once


def test_the_usual_port_is_kept_unless_it_is_taken(web, monkeypatch):
    def address_when_usual_is(port):
        monkeypatch.setattr(view_page, "USUAL_PORT", port)
        with view_page.open_server(None) as server:
            server.start(Inverter, Blendshapes())
            return view_page.address(server, None)

    moved, _, remark = address_when_usual_is(urlsplit(web.url).port).partition(" ")
    assert "is taken" in remark and address_when_usual_is(urlsplit(moved).port) == moved
