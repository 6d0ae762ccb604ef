"""The view in Chromium, served from this process."""

import time

import pytest
from playwright.sync_api import expect

from stream_inv import Blendshapes, Inverter
from stream_inv.audio.sources import DEMO_CLIP
from stream_inv.engine.frames import Frames
from stream_inv.sinks.fanout import Fanout
from stream_inv.sinks.zeromq import describe
from stream_inv.view.page import add_page, open_server

from .conftest import wait_until

expect.set_options(timeout=60_000)


def eventually(condition):
    """Each look costs the browser some work, so they are few."""
    return wait_until(lambda: condition() or time.sleep(0.05), 60)


@pytest.fixture
def web():
    with open_server(0) as server:
        add_page(server)
        server.start(Inverter, Blendshapes())
        yield server


def script(page, body, argument=None, module="main"):
    """Runs `body` with one of the page's modules as `m`, and `argument` as `x`."""
    return page.evaluate(
        f"async x => {{ const m = await import('/{module}.js'); {body} }}", argument
    )


def of_player(page, expression):
    return script(page, f"return m.player.{expression}")


def says(page, text):
    expect(page.locator("#state")).to_contain_text(text)


def shows(page, seconds):
    expect(page.locator("body")).to_have_attribute("data-time", f"{seconds:.2f}")


def seek(page, frame):
    of_player(page, f"seek({frame})")
    shows(page, frame / 100)


def open_file(page, path=DEMO_CLIP):
    """It is left paused."""
    says(page, "Waiting")
    page.set_input_files("#file", path)
    eventually(lambda: of_player(page, "take.frames.length"))
    seek(page, 0)


def stop_the_clock(page):
    """Returns a function that sets the page's clock, in seconds from now."""
    page.evaluate("const t = performance.now(); passed = 0; performance.now = () => t + passed; 0")
    return lambda seconds: page.evaluate(f"passed = {1000 * seconds}")


def burst(web, audio, page=None, name="main"):
    """Publishes audio as fast as `page` takes it. Returns the feed, still open, and the frames."""
    inverter, shapes, parts = Inverter(), Blendshapes(), []
    eventually(lambda: name in web.watched)
    feed = web.feed(name, describe(inverter))
    sinks = Fanout([feed], inverter.frame_rate, shapes)
    for start in range(0, len(audio), 160_000):
        feed.hear(piece := audio[start : start + 160_000], 16_000, start)
        parts.append(inverter.push(piece))
        sinks.write(parts[-1])
        if page:
            arrived(page, sum(map(len, parts)))
    return feed, Frames.join(parts)


def arrived(page, count):
    kept = "source.take.frames.length + m.player.source.pacer.waiting.length"
    eventually(lambda: of_player(page, kept) == count)


def saved(page, key):
    with page.expect_download() as download:
        page.keyboard.press(key)
    return download.value
