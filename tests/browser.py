"""A real Chromium for the tests. Import its fixtures into a test module to use them."""

import shutil
from urllib.parse import urlsplit

import pytest
import soundfile
from playwright.sync_api import sync_playwright

from .conftest import needs

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
needs_browser = needs(CHROMIUM, "Chromium")


@pytest.fixture(scope="module")
def browser(speech, tmp_path_factory):
    """It plays sound without a click, and its microphone repeats the demo's clip."""
    clip = tmp_path_factory.mktemp("browser") / "microphone.wav"
    soundfile.write(clip, speech, 16_000)
    switches = [
        "--autoplay-policy=no-user-gesture-required",
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={clip}",
        "--enable-unsafe-swiftshader",  # WebGL with no graphics card
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=switches)


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error, and ask nothing of any address but `also`."""
    contexts, trouble = [], []

    def visit(url, also=(), **options):
        hosts = {"", *(urlsplit(each).netloc for each in (url, *also))}
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", trouble.append)
        page.on("request", lambda r: urlsplit(r.url).netloc in hosts or trouble.append(r.url))
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not trouble
