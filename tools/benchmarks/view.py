"""The view in headless Chromium: its frame rate beside twenty other subscribers, and its memory."""

import argparse
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

import numpy as np
import psutil
import soundfile
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from stream_inv import Blendshapes, Inverter
from stream_inv.audio.files import read_audio
from stream_inv.audio.sources import DEMO_CLIP
from stream_inv.sinks.protocol import Movement
from stream_inv.sinks.zeromq import describe
from stream_inv.view.page import add_page, open_server

from ..view_pictures import chromium
from .timing import STREAM_INV, table, usage

TABS = 20
WINDOW = {"width": 1366, "height": 768}
# A subscriber takes what a tab takes, and draws nothing, as a hidden tab does.
FIELDS = "position,std,speech,phone,shapes,sound"
_SUBSCRIBE = """async ([count, fields, secret]) => {
  const { Connection } = await import("/stream-inv/index.js");
  window.received = Array(count).fill(0);
  received.forEach((_, tab) => {
    const connection = new Connection({ watch: "main", fields, secret });
    connection.onframes = (_, frames) => (received[tab] += frames.length);
  });
}"""
_TIME_DRAWS = """() => {
  window.drawn = [];
  new MutationObserver(() => document.body.dataset.time && drawn.push(performance.now()))
    .observe(document.body, { attributeFilter: ["data-time"] });
}"""
_NEWEST = "(await import('/main.js')).player.source.take.frames.at(-1)?.time"


class Tab:
    """The view, with a practice target, and the browser's own account of its memory."""

    def __init__(self, browser, url):
        self.page = browser.new_page(viewport=WINDOW)
        self.page.goto(url)
        self.page.select_option("#target", index=1)
        self._tools = self.page.context.new_cdp_session(self.page)
        self._browser, self.memory = browser.new_browser_cdp_session(), []

    def cpu_seconds(self):
        """Of the whole browser, which here also does a graphics card's work."""
        return sum(each["cpuTime"] for each in self._processes())

    def _processes(self):
        return self._browser.send("SystemInfo.getProcessInfo")["processInfo"]

    def weigh(self, seconds):
        self._tools.send("HeapProfiler.collectGarbage")
        heap, counts = map(self._tools.send, ["Runtime.getHeapUsage", "Memory.getDOMCounters"])
        pages = [psutil.Process(p["id"]) for p in self._processes() if p["type"] == "renderer"]
        sizes = [heap["usedSize"] / 1e6, heap.get("backingStorageSize", 0) / 1e6]
        resident = max(usage(process)[1] for process in pages)
        self.memory.append([seconds / 60, *sizes, counts["nodes"], resident])

    def report(self, how):
        header = ["Minutes of frames", "Heap, MB", "Buffers, MB", "Nodes", "Process, MB"]
        table(f"The view's memory, {how}", header, self.memory)


def subscribe_here(url):
    """Returns a function that gives the number of frames that each subscriber has had."""
    url, _, secret = url.partition("#")
    address = f"ws{url.removeprefix('http')}socket?watch=main&fields={FIELDS}&secret={secret}"
    received = [0] * TABS

    def read(tab):
        with suppress(ConnectionClosed), connect(address, proxy=None) as socket:
            for message in socket:
                received[tab] += message[8:12] == bytes(4)  # one frame, as live sends them

    for tab in range(TABS):
        Thread(target=read, args=(tab,), daemon=True).start()
    return received.copy


def subscribe_in(browser, url):
    page, (url, _, secret) = browser.new_page(), url.partition("#")
    page.goto(f"{url}setup.json")
    page.evaluate(_SUBSCRIBE, [TABS, FIELDS, secret])
    return lambda: page.evaluate("received")


def in_real_time(seconds, in_browser=False):
    """`live --view` on speech. Memory is weighed six times, and draws are timed in between."""
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        path = Path(folder, "speech.wav")
        soundfile.write(path, np.resize(read_audio(DEMO_CLIP), (seconds + 300) * 16_000), 16_000)
        command = [*STREAM_INV, "live", "--input", path, "--bind", "tcp://127.0.0.1:*"]
        command += ["--view", "--no-browser", "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as live:
            try:
                url = next(line for line in live.stderr if "http://" in line).split()[-1]
                tab = Tab(browser, url)
                received = subscribe_in(browser, url) if in_browser else subscribe_here(url)
                time.sleep(2)
                tab.page.evaluate(_TIME_DRAWS)
                draws, cpu, began, before = [], 0, time.perf_counter(), received()
                for part in range(1, 7):
                    cpu -= tab.cpu_seconds()
                    tab.page.evaluate("drawn.length = 0")
                    time.sleep(seconds / 6)
                    draws.append(tab.page.evaluate("drawn.splice(0)"))
                    cpu += tab.cpu_seconds()
                    tab.weigh(part * seconds / 6)
                fewest = np.subtract(received(), before).min() / (time.perf_counter() - began)
            finally:
                live.kill()
    waits = np.concatenate([np.diff(each) if each[1:] else [1000 * seconds / 6] for each in draws])
    figures = {
        "Seconds": seconds,
        "Draws a second": 1000 / waits.mean(),
        "Between draws, p99 ms": np.percentile(waits, 99),
        "Browser's CPU, %": 100 * cpu / seconds,
        "Frames a second to the slowest subscriber": fewest,
    }
    where = "the same browser" if in_browser else "another process"
    table(f"The view beside {TABS} subscribers in {where}", figures, [figures.values()])
    tab.report("in real time")


def hurried(seconds):
    """The page's clock is put on by a second for each second of frames and sound."""
    audio, inverter = np.resize(read_audio(DEMO_CLIP), 7 * 16_000), Inverter()
    frames = inverter.invert(audio)
    values = [frames.position, frames.std, frames.speech, Blendshapes()(frames)]
    phones = frames.phones.argmax(1)
    with open_server(0) as web, chromium() as browser:
        add_page(web)
        web.start(Inverter, Blendshapes())
        tab, feed = Tab(browser, web.url), web.feed("main", describe(inverter))
        tab.page.get_by_text("Waiting for sound").wait_for()
        clock = (
            "const real = performance.now.bind(performance); performance.now = () => real() + on"
        )
        tab.page.evaluate(f"on = 0; {clock}; 0")
        for second in range(seconds):
            feed.hear(audio[16_000 * (second % 7) :][:16_000], 16_000, 16_000 * second)
            rows = slice(100 * (second % 7), 100 * (second % 7 + 1))
            times = range(10**6 * second, 10**6 * (second + 1), 10**4)
            feed.write(Movement(times, *(each[rows] for each in values), phones=phones[rows]))
            while True:
                drawn = "await new Promise(requestAnimationFrame)"
                newest = tab.page.evaluate(
                    f"async () => {{ on += 1000; {drawn}; return {_NEWEST} }}"
                )
                if (newest or 0) > second:
                    break
            if (second + 1) % max(seconds // 6, 1) == 0:
                tab.weigh(second + 1)
        tab.report("fed faster than real time")


def view(inputs):
    in_real_time(inputs.scaled(60))
    hurried(inputs.scaled(3600))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seconds", type=int, default=60, help="in real time; 0 for none (default: 60)")
    add("--fast", type=int, default=3600, metavar="SECONDS", help="of frames, fed faster (3600)")
    add("--in-browser", action="store_true", help="put the subscribers in the browser too")
    options = parser.parse_args()
    if options.seconds:
        in_real_time(options.seconds, options.in_browser)
    if options.fast:
        hurried(options.fast)
