"""The JavaScript module, in Chromium. Long leads and delays keep a slow machine from mattering."""

import json
import re
import shutil
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import resample_poly

from stream_inv import Blendshapes, Client, Inverter, __version__
from stream_inv.audio.sources import DEMO_CLIP
from stream_inv.web.access import WebAccess
from stream_inv.web.server import MODULE, WebServer
from tools.benchmarks import web_sync

from .browser import browser, needs_browser, visit  # noqa: F401
from .conftest import ANY_PORT, ROOT, needs
from .web_peers import int16

JAW = Blendshapes.names.index("jawOpen")
TOOLS = ROOT / "tools/examples/node/node_modules"
HELPERS = """async ([url, pcm]) => {
  Object.assign(window, await import(`${url}stream-inv/index.js`));
  window.pcm = Int16Array.from(pcm);
  window.sleep = (seconds) => new Promise((wake) => setTimeout(wake, 1000 * seconds));
  window.until = async (condition) => {
    for (let tries = 0; !condition(); tries++) {
      if (tries > 3000) throw new Error(`it never happened: ${condition}`);
      await sleep(0.01);
    }
  };
  window.make = async (options) => {
    window.errors = [];
    window.starts = [];
    window.mouth = Object.assign(new Mouth(options), { onerror: (e) => errors.push(e.message) });
    mouth.connection.onstart = (run) => starts.push(run.meta.delay_ms);
    await until(() => mouth.connection.connected);
  };
  window.atRest = (ahead) => Object.entries(mouth.weights(ahead)).every(
    ([name, weight]) => weight === Number(name === "viseme_sil"));
  // What leaves the mouth's output, and the jaw at each instant at which that is heard.
  window.record = async (done) => {
    const { context } = mouth, blocks = [], jaw = [];
    let first;
    const stop = await capture(mouth.output, (samples, time) => {
      first ??= time;
      blocks.push(...samples);
    });
    await until(() => first !== undefined);
    const timer = setInterval(() => {
      const { contextTime, performanceTime } = context.getOutputTimestamp();
      const heard = contextTime + (performance.now() - performanceTime) / 1000;
      jaw.push([heard - first, mouth.weights().jawOpen]);
    }, 10);
    await done();
    await sleep(0.3);
    clearInterval(timer);
    stop();
    return { sound: blocks, jaw };
  };
}"""


@pytest.fixture(scope="module")
def pcm(speech):
    return int16(speech[8_000:48_000])


@pytest.fixture
def web():
    with ExitStack() as stack:
        web = stack.enter_context(WebServer(WebAccess(), {"/": b"<p>", "/clip": DEMO_CLIP}))
        web.start(Inverter, Blendshapes())
        web.stop = stack.close
        yield web


@pytest.fixture
def page(visit, web, pcm):
    page = visit(web.url)
    page.evaluate(HELPERS, [web.url, pcm.tolist()])
    return page


def assert_in_step(recorded, rate, lag_ms):
    """The jaw follows the shapes of the sound that really came out, and best with no shift."""
    sound, (times, jaw) = np.array(recorded["sound"]), np.array(recorded["jaw"]).T
    start = np.flatnonzero(sound)[0]
    frames = Inverter(rate, lag_ms=lag_ms).invert(sound[start:])
    expected, shifts = Blendshapes()(frames)[:, JAW], np.arange(-100, 101, 2) / 1000
    shifted = [np.interp(times - start / rate + s, frames.time, expected, 0, 0) for s in shifts]
    fit = [np.corrcoef(jaw, each)[0, 1] for each in shifted]
    assert max(fit) > 0.9 and abs(shifts[np.argmax(fit)]) <= 0.01


@needs_browser
def test_a_burst_is_played_whole_and_shown_in_step_with_look_ahead(page, pcm):
    recorded = page.evaluate("""async () => {
      await make({ lead: 1, context: new AudioContext({ sampleRate: 16000 }) });
      return record(async () => {
        for (let at = 0; at < pcm.length; at += 777) mouth.push(pcm.subarray(at, at + 777), 16000);
        await until(() => !mouth.remaining);  // with no end(): the audio just stalls
      });
    }""")
    assert_allclose(np.trim_zeros(np.array(recorded["sound"])), np.trim_zeros(pcm) / 32768, 0, 1e-4)
    assert_in_step(recorded, 16_000, 100)
    assert page.evaluate("[starts, errors, atRest()]") == [
        [Inverter(lag_ms=100).delay_ms],
        [],
        True,
    ]


@needs_browser
def test_audio_that_comes_just_in_time_gets_no_look_ahead_and_is_one_run(page):
    starts = page.evaluate("""async () => {
      await make({ lead: 2 });
      for (let at = 0; at < 9600; at += 1600) {
        mouth.push(pcm.subarray(at, at + 1600), 16000);
        await until(() => starts.length);
      }
      mouth.end();
      await until(() => !mouth.remaining);
      return starts;
    }""")
    assert starts == [Inverter().delay_ms]


@needs_browser
def test_an_element_is_played_and_shown_in_step_and_an_interruption_pauses_it(page):
    recorded = page.evaluate("""async () => {
      await make({ context: new AudioContext({ sampleRate: 16000 }) });
      window.element = new Audio("/clip");
      await mouth.play(element, { delay: 1 });
      return record(async () => {
        await element.play();
        await until(() => element.currentTime > 3.5);
      });
    }""")
    assert_in_step(recorded, 16_000, 250)
    assert page.evaluate("""async () => {
      await until(() => !atRest());
      mouth.interrupt();
      return atRest(0.15) && atRest(0.6) && element.paused;
    }""")
    assert not np.any(page.evaluate("sleep(0.2).then(() => record(() => sleep(0.5)))")["sound"])


@needs_browser
def test_the_microphone_moves_the_mouth_and_is_not_played_or_kept(page):
    assert page.evaluate("""async () => {
      const real = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
      navigator.mediaDevices.getUserMedia = async (wish) => (window.stream = await real(wish));
      await make();
      await mouth.listen();
      const { sound } = await record(() => until(() => mouth.weights().jawOpen > 0.1));
      mouth.stop();
      return !sound.some(Boolean) && atRest(0.15) && stream.getTracks()[0].readyState === "ended";
    }""")


@needs_browser
def test_the_mouth_rests_within_150_ms_of_an_interruption_a_stall_or_a_lost_server(page, web, pcm):
    widest = 160 * int(Blendshapes()(Inverter().invert(pcm))[:, JAW].argmax())
    page.evaluate("make({ lead: 1 })")
    rests = page.evaluate(
        """async (widest) => {
      const rests = [];
      mouth.push(pcm, 16000);
      await until(() => !atRest());
      mouth.interrupt();
      rests.push(atRest(0.15) && atRest(0.5) && !mouth.remaining);
      await sleep(0.2);
      rests.push(!(await record(() => sleep(0.2))).sound.some(Boolean));

      mouth.push(pcm.subarray(Math.max(widest - 8000, 0), widest), 16000);  // it stops wide open
      mouth.end();
      await until(() => !atRest(mouth.remaining - 0.01));
      rests.push(atRest(mouth.remaining + 0.15));

      for (let times = 0; times < 8; times++) mouth.push(pcm, 16000);
      await until(() => !atRest(5));
      mouth.onerror = () => rests.push([0.15, 1, 2, 3].every(atRest));
      return window.rests = rests;
    }""",
        widest,
    )
    assert rests == [True] * 3
    web.stop()
    assert page.evaluate("until(() => rests.length > 3).then(() => rests[3])")


@needs_browser
def test_another_origin_watches_a_burst_at_its_own_pace_until_it_is_reset(start, visit, web, pcm):
    serve = ["serve", "--bind", ANY_PORT, "--ingest", ANY_PORT, "--web", "0"]
    ingest, _, url = start(*serve, "--allow-origin", web.url).endpoints
    web.headers.pop("Content-Security-Policy")
    page = visit(web.url, also=[url])
    page.evaluate(HELPERS, [f"{url}/", []])
    page.evaluate("capture(new GainNode(new AudioContext()), () => {}).then((stop) => stop())")
    page.evaluate("""make({ watch: "agent" }).then(() => {
      mouth.connection.onend = () => {
        const now = performance.now();
        window.jaw = Array.from({ length: 3000 }, (_, n) => {
          return mouth.weights(n / 100 - (performance.now() - now) / 1000).jawOpen;
        });
      };
    })""")
    with Client("agent", 16_000, ingest) as client:
        client.push(long := np.tile(pcm, 10))
    shown = np.array(page.evaluate("until(() => window.jaw).then(() => jaw)"))
    expected = Blendshapes()(Inverter().invert(long))[:, JAW]
    pieces = np.lib.stride_tricks.sliding_window_view(shown, 1000)  # it began at some time
    assert max(np.corrcoef(piece, expected[-1000:])[0, 1] for piece in pieces if piece.any()) > 0.95
    assert page.evaluate("""async () => {
      const sender = new Connection({ stream: "agent" });
      await until(() => sender.connected);
      const moving = () => [0.15, 0.5, 1, 1.5, 2].some((ahead) => !atRest(ahead));
      const before = moving(), { onreset } = mouth.connection;
      sender.reset();
      await new Promise((told) => { mouth.connection.onreset = () => told(onreset()); });
      return before && !moving();
    }""")


@needs_browser
def test_a_page_that_is_not_allowed_gets_nothing(visit, web):
    with WebServer(WebAccess(), {"/": b"<p>"}, {"Content-Security-Policy": ""}) as foreign:
        foreign.start(Inverter, Blendshapes())
        page = visit(foreign.url, also=[web.url])
        page.evaluate(HELPERS, [foreign.url, []])
        opened = """(url) => new Promise((settle) => Object.assign(
          new Connection({ url, watch: "main" }),
          { onopen: () => settle(true), onclose: () => settle(false) }))"""
        assert page.evaluate(opened, foreign.url) and not page.evaluate(opened, web.url)


@needs_browser
def test_a_connection_paces_a_long_file_and_many_short_runs_and_reconnects(page, web, pcm):
    got = page.evaluate("""async () => {
      const runs = [], fields = ["position", "speech", "phone"];
      window.connection = Object.assign(new Connection({ fields }), {
        onframes: (run, frames) => run.frames.push(...frames),
        onend: (run, reason) => { run.reason = reason; },
      });
      for (const times of [40, ...Array(80).fill(1)]) {
        runs.push(Object.assign(connection.begin(16000), { frames: [] }));
        for (let n = 0; n < times; n++) runs.at(-1).send(times > 1 ? pcm : pcm.subarray(0, 8000));
      }
      runs.at(-1).end();
      await until(() => runs.at(-1).reason);
      return runs.map(({ frames, reason }) => [reason, frames.length, frames.at(-1).time,
                                               [...frames.at(-1).position]]);
    }""")
    for audio, runs in ((np.tile(pcm, 40), got[:1]), (pcm[:8000], got[1:])):
        frames = Inverter().invert(audio)
        for reason, count, time, position in runs:
            assert (reason, count) == ("ended", len(frames))
            assert_allclose([time, *position], [frames.last_time, *frames.position[-1]], atol=1e-4)
    web.stop()
    page.evaluate("until(() => !connection.connected)")
    with WebServer(WebAccess(port=int(web.url.split(":")[2].strip("/")))) as again:
        again.start(Inverter, Blendshapes())
        page.evaluate("until(() => connection.connected)")


@needs_browser
@pytest.mark.parametrize(("given", "played"), [(22_050, 48_000), (8000, 44_100), (48_000, 44_100)])
def test_pieces_are_resampled_with_no_seam(page, given, played):
    output = page.evaluate(
        """async ([from, to]) => {
      const resampler = new (await import("/stream-inv/resampler.js")).Resampler(from, to);
      const tone = Float32Array.from({ length: from / 10 }, (_, n) => Math.sin(1e4 * n / from));
      const output = [];
      for (let at = 0, size = 0; at < tone.length; at += size++) {
        output.push(...resampler.push(tone.subarray(at, at + size)));
      }
      return output;
    }""",
        [given, played],
    )
    exact = np.sin(1e4 * (np.arange(played // 10) / played - 16 / given))
    assert_allclose(output[300:], exact[300:], atol=0.002)


def test_the_benchmark_finds_a_mouth_that_is_late_and_one_that_hangs_open(speech):
    sound = int16(resample_poly(speech[8_000:72_000], 3, 1)) | 1  # never digital silence
    frames, times = Inverter(48_000, lag_ms=100).invert(sound), np.arange(0, 5, 1 / 60)
    weights = dict(zip(Blendshapes.names, Blendshapes()(frames).T, strict=True))
    shown = [np.interp(times - 0.03, frames.time, weights[name]) for name in web_sync.SHAPES]
    notes = np.column_stack([times, times > 4.3, *(each * (times <= 4.3) for each in shown)])
    recorded = np.pad(sound, (0, 48_000))
    late, dropouts, _, resting = web_sync.score(notes, recorded, lambda sample: sample / 48_000)
    assert len(late) >= 2 and abs(late - 30).max() <= 2 and not dropouts.any()
    assert_allclose(resting, [300], atol=17)


@needs((TOOLS / "typescript").exists(), "npm install in tools/examples/node")
def test_the_package_packs_imports_and_has_true_types(tmp_path):
    def run(*command):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=200)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    npm = shutil.which("npm") or pytest.skip("needs npm")
    (packed,) = json.loads(run(npm, "pack", "--json", MODULE))
    assert packed["version"] == __version__
    (tmp_path / "package.json").write_text('{"type": "module"}')
    run(npm, "install", "--offline", "--no-audit", packed["filename"])
    assert [path.name for path in (tmp_path / "node_modules").glob("[!.]*")] == ["stream-inv"]

    examples = re.findall(r"```js\n(.*?)```", (ROOT / "docs/web.md").read_text("utf-8"), re.DOTALL)
    program = [
        "declare const pcm: Int16Array, audio: HTMLAudioElement;",
        "declare function show(value: unknown): void;",
        *(re.sub(r'from ".*"', 'from "stream-inv"', example) for example in examples),
        "// @ts-expect-error\nmouth.push([0.5], 16000);",
    ]
    (tmp_path / "use.ts").write_text("\n".join(program))
    checks = "--strict --noEmit --target es2022 --module nodenext".split()
    run("node", TOOLS / "typescript/bin/tsc", *checks, "use.ts")

    listing = """const all = await import("stream-inv");
      const members = (value) => Object.getOwnPropertyNames(value.prototype ?? {});
      console.log(...Object.entries(all).flatMap(([name, value]) => [name, ...members(value)]));"""
    declared = re.sub(
        r"export interface .*?\n}", "", (MODULE / "index.d.ts").read_text(), flags=re.S
    )
    called = re.findall(r"^(?:  |export (?:class|function) )(\w+)(?:\(| \{)", declared, re.M)
    real = set(run("node", "--input-type=module", "-e", listing).split())
    assert len(called) > 12 and set(called) <= real
    assert all(re.search(rf"\b{name}\b", declared) for name in real)
