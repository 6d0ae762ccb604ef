import http.client
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from stream_inv import Blendshapes, Inverter
from stream_inv.audio.files import read_audio
from stream_inv.audio.sources import DEMO_CLIP
from stream_inv.model.storage import save_model
from stream_inv.serving.publisher import Publisher
from stream_inv.serving.sockets import Access
from stream_inv.sinks.fanout import Fanout
from stream_inv.sinks.zeromq import PublishedStream
from stream_inv.view.server import ViewServer

from .conftest import ANY_PORT, DATA, ROOT, needs, needs_data, posix_only, refusal, wait_until

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
needs_browser = needs(CHROMIUM, "Chromium")
# Frames of every P, B and M, and of every AA, AE, AW and AY, as pocketsphinx aligned them.
TOKENS = {
    "demo": (
        DEMO_CLIP,
        [
            (73, 78),
            (243, 255),
            (286, 300),
            (369, 389),
            (403, 406),
            (457, 467),
            (496, 501),
            (593, 599),
        ],
        [(164, 180), (255, 274), (389, 403)],
    ),
    "real": (
        DATA / "speech/librispeech-voices/7517/100429/7517-100429-0000.opus",
        [
            (37, 50),
            (269, 275),
            (387, 393),
            (406, 418),
            (713, 720),
            (935, 945),
            (1095, 1110),
            (1434, 1440),
        ],
        [
            (50, 73),
            (275, 286),
            (418, 444),
            (526, 543),
            (559, 564),
            (739, 761),
            (831, 855),
            (945, 959),
            (1069, 1079),
            (1110, 1135),
            (1250, 1268),
            (1466, 1485),
        ],
    ),
}
# At each redraw: the frame's time, the gap between the lips in section, the opening from the front.
WATCH = """() => {
  const box = (id) => document.getElementById(id).getBBox();
  window.drawn = [];
  new MutationObserver(() => document.body.dataset.time && drawn.push([
    Number(document.body.dataset.time),
    box("upper-lip").y - box("lower-lip").y - box("lower-lip").height,
    box("opening").height,
  ])).observe(document.body, { attributes: true });
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error and ask nothing of any other address."""
    page, trouble = browser.new_page(), []
    page.on("pageerror", trouble.append)

    def visit(url):
        page.on("request", lambda r: url in r.url or trouble.append(r.url))
        page.goto(url)
        page.evaluate(WATCH)
        return page

    yield visit
    page.close()
    assert not trouble


@pytest.fixture
def free_endpoint(start, short_clip):
    live = start("live", "--bind", ANY_PORT, "--input", short_clip)
    live.kill()
    live.wait()
    return live.endpoints[0]


def play(start, page, endpoint, *options):
    start("live", "--bind", endpoint, "--wait-for-subscriber", *options)
    wait_until(lambda: page.evaluate("drawn.length"))
    expect(page.locator("#state")).to_have_text("the stream has ended", timeout=30_000)
    return np.array(page.evaluate("drawn.splice(0)"))


@needs_browser
@pytest.mark.parametrize("voice", ["demo", pytest.param("real", marks=needs_data)])
def test_the_drawn_lips_close_on_bilabials_and_part_on_open_vowels(visit, voice):
    """Frames are sent one by one, so that each is drawn however slow the machine."""
    path, bilabials, vowels = TOKENS[voice]
    audio, inverter, gaps = read_audio(path), Inverter(), {}
    wanted = {frame for start, end in bilabials + vowels for frame in range(start - 2, end)}
    with Publisher(ANY_PORT, Access()) as publisher, ViewServer(publisher.endpoint) as view:
        published = PublishedStream(publisher, "main", inverter)
        sinks, page = Fanout([published], inverter.frame_rate, Blendshapes()), visit(view.url)
        expect(page.locator("#state")).to_contain_text("no stream")
        wait_until(
            lambda: publisher.greet_subscribers() or published.followed and published.needs_shapes
        )
        for start in range(0, 160 * (max(wanted) + 5), 160):
            sinks.write(frames := inverter.push(audio[start : start + 160]))
            if len(frames) and frames.first in wanted:
                page.locator(f'body[data-time="{frames.time[0]:g}"]').wait_for()
                _, *gaps[frames.first] = page.evaluate("drawn.at(-1)")
                inverted = frames.position[0, 1] - frames.position[0, 3]
                assert gaps[frames.first][0] == pytest.approx(inverted, abs=1)

    def drawn(start, end):  # the aligner places a closure up to two frames late
        return np.array([gaps[frame] for frame in range(start - 2, end)])

    closed = np.mean([drawn(*token).min(axis=0) < 2 for token in bilabials], axis=0)
    parted = np.mean([drawn(*token).max(axis=0) > 5 for token in vowels], axis=0)
    print(
        closed,
        parted,
        [drawn(*token).min(axis=0).round(1) for token in bilabials],
        [drawn(*token).max(axis=0).round(1) for token in vowels],
    )
    assert closed.min() >= 0.75 and parted.min() >= 0.75  # in section, and from the front


@needs_browser
def test_the_page_reconnects_and_draws_a_trained_model(
    start, visit, free_endpoint, models, short_clip, tmp_path
):
    view = start("view", free_endpoint, "--no-browser")
    page = visit(view.endpoints[0])
    view.kill()
    expect(page.locator("#state")).to_contain_text("no connection")
    start("view", free_endpoint, "--no-browser", "--port", view.endpoints[0].rpartition(":")[2])
    save_model(models["local-regression"], tmp_path / "model")
    drawn = play(start, page, free_endpoint, "--input", short_clip, "--model", tmp_path / "model")
    assert -1 < drawn[:, 1].min() and 3 < np.ptp(drawn[:, 1]) < 20
    assert page.locator("#sensors circle").count() == 4


@needs_browser
@posix_only
def test_the_demo_opens_the_page_and_plays_in_step(start, visit, tmp_path):
    (tmp_path / "open.py").write_text(
        f"import sys; open({str(tmp_path / 'url')!r}, 'w').write(sys.argv[1])"
    )
    demo = start(
        "demo", env=os.environ | {"BROWSER": f"{sys.executable} {tmp_path / 'open.py'} %s"}
    )
    page = visit(wait_until(lambda: (tmp_path / "url").exists() and (tmp_path / "url").read_text()))
    wait_until(lambda: page.evaluate("document.body.dataset.time > 1"))
    if page.locator("#sound").is_visible():
        page.click("#sound")
    in_step = "clip.currentTime > 2 && Math.abs(clip.currentTime - document.body.dataset.time) < .1"
    wait_until(lambda: page.evaluate(in_step))
    page.goto("about:blank")
    assert demo.wait(20) == 0


def test_foreign_hosts_and_origins_are_refused(start, short_clip):
    live = start(
        "live",
        "--bind",
        ANY_PORT,
        "--input",
        short_clip,
        "--wait-for-subscriber",
        "--view",
        "--no-browser",
    )
    own = live.stderr.readline().decode().split("//")[1].strip("/\r\n")

    def status(path, **headers):
        connection = http.client.HTTPConnection(own, timeout=5)
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status

    assert status("/") == status("/main.js", Origin=f"http://{own}") == 200
    assert status("/../server.py") == 404
    assert status("/events", Host="site.invalid") == status("/events", Origin="null") == 403
    assert status("/events", Origin="http://site.invalid") == 403
    assert "cannot serve the view" in refusal(
        "view", live.endpoints[0], "--port", own.split(":")[1]
    )


@needs_browser
def test_the_tool_that_draws_the_docs_pictures(tmp_path):
    program = "import sys, pathlib, tools.view_pictures as tool\n"
    program += "tool.main(pathlib.Path(sys.argv[1]), range(160, 260, 30))"
    subprocess.run([sys.executable, "-c", program, tmp_path], cwd=ROOT, check=True, timeout=300)
    with Image.open(tmp_path / "view.gif") as film, Image.open(tmp_path / "sounds.png") as sheet:
        panels = {sheet.crop((left, 50, left + 480, 650)).tobytes() for left in (0, 480, 960)}
        assert film.n_frames == 4 and len(panels) == 3
