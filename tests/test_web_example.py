"""The three.js example, drawn by Chromium."""

import io
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from stream_inv.audio.sources import DEMO_CLIP

from .browser import browser, needs_browser, visit  # noqa: F401
from .conftest import ANY_PORT, DATA, ROOT, needs, needs_data

EXAMPLE = ROOT / "tools/examples/three"
pytestmark = [
    needs_browser,
    needs((EXAMPLE / "node_modules").exists(), f"npm install in {EXAMPLE}"),
]
# Drawing without a graphics card is slow, so the page is held at the widest mouth that is to come.
HOLD = """async () => {
  const { Mouth } = await import("stream-inv"), { weights } = Mouth.prototype;
  Mouth.prototype.weights = function () {
    const coming = Array.from({ length: 100 }, (_, n) => weights.call(this, n / 20));
    const opening = (w) => w.viseme_aa * w.jawOpen;
    const widest = coming.reduce((a, b) => (opening(b) > opening(a) ? b : a));
    if (!this.remaining) window.held = null;
    else if (opening(widest) > 0.15) window.held ??= widest;
    return window.held ?? weights.call(this, 0.15);
  };
}"""


@pytest.fixture
def page(start, visit):
    handler = partial(SimpleHTTPRequestHandler, directory=EXAMPLE)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as files:
        threading.Thread(target=files.serve_forever, args=(0.05,), daemon=True).start()
        origin = f"http://127.0.0.1:{files.server_port}"
        serve = ["serve", "--bind", ANY_PORT, "--ingest", ANY_PORT, "--web", "0"]
        server = start(*serve, "--allow-origin", origin).endpoints[-1]
        page = visit(f"{origin}/?server={server}", viewport={"width": 640, "height": 440})
        page.set_default_timeout(120_000)
        page.evaluate(HOLD)
        yield page
        files.shutdown()


def picture(page):
    """Without the top, where any message is."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return np.array(Image.open(io.BytesIO(page.locator("canvas").screenshot())).convert("L"), int)[
        40:
    ]


@pytest.mark.parametrize(
    "avatar", [None, *(pytest.param(name, marks=needs_data) for name in ("brunette-t", "vroid"))]
)
def test_the_head_opens_its_mouth_and_an_interruption_shuts_it(page, avatar):
    page.set_input_files("#avatar", DATA / f"avatars/{avatar}.glb" if avatar else DEMO_CLIP)
    if avatar:
        page.wait_for_selector(f"canvas[aria-label='{avatar}.glb']")
    else:  # a file that is no avatar is refused, and the plain head stays
        expect(page.locator("output")).to_contain_text("cannot be read", timeout=60_000)
    resting = picture(page)
    for _ in range(5):  # it is queued, so that it lasts
        page.set_input_files("#speech", DEMO_CLIP)
        page.wait_for_function("!document.querySelector('#speech').value")
    page.wait_for_function("window.held")
    rows, columns = np.nonzero(np.abs(picture(page) - resting) > 30)
    height, width = resting.shape
    assert len(rows) > 150 and np.median(rows) > height / 2
    assert abs(np.median(columns) - width / 2) < width / 20
    page.click("#interrupt")
    assert np.abs(picture(page) - resting).max() <= 30
    expect(page.locator("output")).to_be_empty()
