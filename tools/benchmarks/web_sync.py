"""How closely the JavaScript module's mouth follows the sound that really leaves Chromium.

Nothing here trusts the browser's audio clock. Chromium plays into a private PulseAudio server, from
which the sound is recorded against the system's clock, while the page notes its weights against the
same. The recording is then inverted, and each second of it is slid along the notes until they fit.
"""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import sync_playwright

from stream_inv import Blendshapes, Inverter
from stream_inv.web.access import WebAccess
from stream_inv.web.server import WebServer
from tests.browser import CHROMIUM
from tests.rigs import virtual_microphone

from .timing import table

RATE, VOICE_RATE = 48_000, 22_050
SHAPES = ["jawOpen", "mouthClose", "mouthPucker", "A", "I", "O", "viseme_PP", "viseme_SS"]
SHIFTS_MS = np.arange(-150, 151)
LEAST_MOVEMENT = 0.05  # the deviation of the weights, under which a second has no time to tell
HEADER = ["Minutes", "Interruptions", "Seconds timed", "Too still", "Median ms", "Earliest ms"]
HEADER += ["Latest ms", "Seconds past 20 ms", "Of those, with a dropout"]
HEADER += ["Slowest to rest, ms"]
PAGE = """async ([script, shapes, rate]) => {
  const { Mouth } = await import("/stream-inv/index.js");
  const voice = new Int16Array(await (await fetch("/voice.pcm")).arrayBuffer());
  const mouth = new Mouth(), notes = [], sleep = (s) => new Promise((r) => setTimeout(r, 1000 * s));
  mouth.output.gain.value = 1;  // opens the device
  await sleep(2);
  const timer = setInterval(() => {
    const before = Date.now(), weights = mouth.weights();
    if (Date.now() - before < 3) {  // else the page was held up, and the note has no one time
      notes.push([(before + 0.5) / 1000, ...["viseme_sil", ...shapes].map((n) => weights[n])]);
    }
  }, 1000 / 60);
  const origin = performance.now();
  for (const [at, action, start, stop] of script) {
    await sleep(at - (performance.now() - origin) / 1000);
    if (action === "push") mouth.push(voice.subarray(start, stop), rate);
    else mouth[action]();
  }
  await sleep(mouth.remaining + 0.5);
  clearInterval(timer);
  return notes;
}"""


def conversation(seconds, samples):
    """[when, action, start, stop]: sentences of 2 to 6 s, which come in four ways."""
    random, script, now = np.random.default_rng(0), [], 0.0
    while now < seconds:
        length, way = random.uniform(2, 6), random.choice(["burst", "fast", "paced", "stalling"])
        piece, speed = {"fast": (0.04, 4), "paced": (0.1, 1)}.get(way, (1, 100))
        start = int(random.integers(max(samples - length * VOICE_RATE, 1)))
        cut = random.uniform(1.2, length) if random.random() < 0.35 else np.inf
        stall, offsets = 1.6 * (way == "stalling"), np.arange(0, length, piece)
        for offset in offsets:
            if (at := offset / speed + stall * (offset >= 1)) < cut:
                ends = [start + round(VOICE_RATE * each) for each in (offset, offset + piece)]
                script.append([now + at, "push", *ends])
        if cut < np.inf:
            script.append([now + cut, "interrupt"])
        elif random.random() < 0.5:
            script.append([script[-1][0], "end"])
        now += min(cut, len(offsets) * piece + max(stall - 1, 0)) + random.uniform(0.05, 1.2)
    return script


@contextmanager
def recording(env):
    """A list that will hold each block of sound, and when it came."""
    command = ["parec", "-d", "mic.monitor", "--latency-msec=5", "--channels=1", f"--rate={RATE}"]
    blocks = []

    def gather():
        while block := recorder.stdout.read1(1 << 20):
            blocks.append((time.time(), block))

    with (
        subprocess.Popen([*command, "--format=s16le"], env=env, stdout=subprocess.PIPE) as recorder,
        ThreadPoolExecutor() as threads,
    ):
        threads.submit(gather)
        try:
            yield blocks
        finally:
            recorder.terminate()


def sound_and_clock(blocks):
    """The samples, and the system's time for any of them, from the promptest blocks around it."""
    came, sizes = np.array([(when, len(block) / 2) for when, block in blocks]).T
    firsts = np.cumsum(sizes) - sizes
    origins = came - firsts / RATE

    def clock(sample):
        low, high = np.searchsorted(firsts, [sample - RATE / 2, sample + RATE / 2])
        return origins[max(low - 1, 0) : high + 1].min() + sample / RATE

    return np.frombuffer(b"".join(block for _, block in blocks), "<i2"), clock


def stretches(sound, silence_ms=60):
    """(start, stop) of each, between so much digital silence."""
    loud = np.flatnonzero(sound)
    breaks = np.flatnonzero(np.diff(loud) > silence_ms * RATE / 1000)
    return zip(loud[np.r_[0, breaks + 1]], loud[np.r_[breaks, -1]], strict=True)


def lateness_ms(notes, versions, began):
    """Over one second's notes. `versions` are the true weights at each look-ahead."""
    instants = (notes[:, 0] - began - SHIFTS_MS[:, None] / 1000) * 100
    errors = [
        sum(
            np.square(np.interp(instants, np.arange(len(true)), true[:, n]) - notes[:, 2 + n])
            for n in range(len(SHAPES))
        ).sum(axis=1)
        for true in versions
    ]
    return SHIFTS_MS[np.min(errors, axis=0).argmin()]


def score(notes, sound, clock):
    """Each second's lateness and whether its sound dropped out, as it does on a busy machine; how
    many seconds were too still to time; and how long the mouth moved after each stretch of sound.
    """
    columns, times = [Blendshapes.names.index(name) for name in SHAPES], notes[:, 0]
    late, still, resting, spans = [], 0, [], list(stretches(sound))
    for (start, stop), (following, _) in zip(spans, [*spans[1:], (len(sound), 0)], strict=True):
        inverted = (Inverter(RATE, lag_ms=lag).invert(sound[start:stop]) for lag in (None, 100))
        versions = [Blendshapes()(frames)[:, columns] for frames in inverted]
        for first in range(start, stop - RATE // 2, RATE):
            began = clock(first)
            own = notes[(times >= began) & (times < began + min(stop - first, RATE) / RATE)]
            number = (first - start) * 100 // RATE
            if versions[0][number : number + 100].std(axis=0).mean() < LEAST_MOVEMENT:
                still += 1
            else:
                pieces = list(stretches(sound[max(first - RATE // 2, start) : stop][: 2 * RATE], 2))
                lateness = lateness_ms(own, versions, began - (first - start) / RATE)
                late.append((lateness, len(pieces) > 1))
        # A mouth that is early for the next stretch is timed with that one.
        after = notes[(times > clock(stop)) & (times < clock(following) - 0.06)]
        moving = after[(after[:, 1] < 1) | after[:, 2:].any(axis=1), 0]
        resting.append(1000 * (moving.max(initial=clock(stop)) - clock(stop)))
    return *np.array(late, float).T, still, resting


def listen_and_watch(script, voice):
    with (
        virtual_microphone(RATE, 1) as device,
        recording(device.env) as blocks,
        WebServer(WebAccess(), {"/": b"<p>", "/voice.pcm": voice.tobytes()}) as web,
        sync_playwright() as playwright,
    ):
        web.start(Inverter, Blendshapes())
        page = playwright.chromium.launch(
            executable_path=CHROMIUM,
            env=device.env,
            args=["--autoplay-policy=no-user-gesture-required"],
            ignore_default_args=["--mute-audio"],
        ).new_page()
        page.goto(web.url)
        notes = np.array(page.evaluate(PAGE, [script, SHAPES, VOICE_RATE]))
    return notes, *sound_and_clock(blocks)


def web_sync(inputs):
    speech = inputs.speech(300, VOICE_RATE, unseen=True).clip(-1, 1) * 32_000
    voice = np.random.default_rng(0).normal(speech, 4).astype("<i2")  # never digital silence
    script = conversation(seconds := inputs.scaled(600), len(voice))
    late, dropout, still, resting = score(*listen_and_watch(script, voice))
    row = [seconds / 60, sum(step[1] == "interrupt" for step in script), len(late), still]
    row += [np.median(late), late.min(), late.max(), sum(past := abs(late) > 20)]
    row += [int(dropout[past].sum()), max(resting)]
    table("Chromium: how late the mouth is on the sound that leaves it", HEADER, [row])
