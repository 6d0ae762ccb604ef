import http.client
import os
import shutil
import sys

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

from stream_inv.model.storage import save_model

from .conftest import ANY_PORT, DATA, needs, needs_data, posix_only, refusal, wait_until

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
needs_browser = needs(CHROMIUM, "Chromium")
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
@pytest.mark.parametrize("real", [pytest.param(True, marks=needs_data), False])
def test_the_drawn_lips_close_on_p_and_open_on_a(
    start, visit, free_endpoint, speech, tmp_path, real
):
    audio, closure, vowel = (speech[:70_000], 16_000), (3.70, 3.90), (3.90, 4.04)
    if real:  # a voice that the model never heard, with the aligner's times
        recording = DATA / "speech/librispeech-voices/7517/100429/7517-100429-0000.opus"
        audio, closure, vowel = soundfile.read(recording, 32_000), (0.38, 0.51), (0.51, 0.74)
    soundfile.write(tmp_path / "speech.wav", *audio)
    page = visit(start("view", free_endpoint, "--no-browser").endpoints[0])
    expect(page.locator("#state")).to_contain_text("no stream")
    drawn = play(start, page, free_endpoint, "--input", tmp_path / "speech.wav")
    in_p, in_a = (drawn[(drawn[:, 0] >= a) & (drawn[:, 0] <= b), 1:] for a, b in (closure, vowel))
    assert (in_p.min(axis=0) < 1).all() and (in_a.max(axis=0) > 5).all()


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
    assert "in use" in refusal("view", live.endpoints[0], "--port", own.split(":")[1])
