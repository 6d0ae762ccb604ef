"""Whole commands, beside the earlier release's."""

import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import zmq

from stream_inv import Inverter
from stream_inv.evaluation.latency import collect, engine, split
from tests.rigs import HAVE_PULSEAUDIO, virtual_microphone

from .timing import table, usage

# A process that does nothing but wake and publish, 100 times a second: the floor under `live`.
BARE_LOOP = """
import sys, time, zmq
socket = zmq.Context().socket(zmq.PUB)
print(f"tcp://127.0.0.1:{socket.bind_to_random_port('tcp://127.0.0.1')}", file=sys.stderr)
while True:
    time.sleep(0.01)
    socket.send(b"frame." + bytes(200))
"""
COMPARED = ["Now, s", "Earlier, s", "Ratio", "Now, MB", "Earlier, MB"]


def live(inputs):
    speech, seconds = inputs.recording(60, 48_000), inputs.scaled(20)
    turn = max(seconds / 5, 2)  # processor time is counted in ticks of 10 ms
    with engine(input=speech) as running:
        parts = split(collect(running.endpoint, seconds)[0], Inverter(48_000))
    delays = [[name, *np.percentile(values, [50, 99, 100])] for name, values in parts.items()]
    table("Delay", ["ms", "p50", "p99", "max"], delays)

    def compare(name, *options, env=os.environ):
        command = ["-m", "stream_inv", "live", "--bind", "tcp://127.0.0.1:*", *options]
        turns = [
            [_subscribe(each, command, turn, env) for each in inputs.releases]
            for _ in range(inputs.scaled(5))  # a noisy neighbour can double either for seconds
        ]
        now, earlier = np.median(turns, axis=0)
        return [
            name,
            now[0],
            earlier[0],
            earlier[0] / now[0],
            now[1],
            earlier[1],
            now[2],
            earlier[2],
        ]

    rows = [compare("Paced file", "--input", speech)]
    if HAVE_PULSEAUDIO:
        with virtual_microphone() as microphone:
            player = microphone.play(speech)
            rows.append(compare("Virtual microphone, both processes", env=microphone.env))
            player.kill()
    share, _, memory = _subscribe(inputs.releases[0], ["-c", BARE_LOOP], turn, os.environ)
    rows.append(["A Python loop that only wakes and sends", share, "", "", "", "", memory, ""])
    header = ["Now, % of a core", "Earlier", "Ratio", "First frame, s", "Earlier", "MB", "Earlier"]
    table("`live` with one subscriber", ["Source", *header], rows)


def invert(inputs):
    output, short = inputs.work / "inverted", inputs.short_files(1000)
    one, rows = ["-o", output / "a.csv"], []
    for name, *arguments in [
        ("One second", inputs.recording(1), *one),
        ("One hour at 16 kHz", inputs.recording(3600), *one),
        ("One hour at 48 kHz", inputs.recording(3600, 48_000), *one),
        ("1,000 files of 2 s, one core", short, "-o", output, "--jobs", 1),
        ("The same on two cores", short, "-o", output, "--jobs", 2),
    ]:
        results = []
        for release in inputs.releases:
            shutil.rmtree(output, ignore_errors=True)
            results.append(_run(release, "invert", *arguments))
        rows.append(_compared(name, *results))
    table("`invert`", ["WAV to CSV", *COMPARED], rows)


def train(inputs):
    corpus = inputs.corpus()
    rows = [_train(inputs, "`train`", corpus)]
    models = [inputs.work / f"{release.name}.model" for release in inputs.releases]
    results = _at_once(inputs, [["evaluate", corpus, "--model", model] for model in models])
    rows.append(_compared("`evaluate --model`", *results))
    for recipe in ("glds-map", "local-regression"):
        rows.append(_train(inputs, f"`train --recipe {recipe}`", corpus, "--recipe", recipe))
    table("Training", ["On 28 minutes", *COMPARED], rows)


def train_large(inputs):
    row = _train(inputs, "`train`", inputs.corpus(10))
    table("Training on a large corpus", ["On 4.6 hours", *COMPARED], [row])


def _train(inputs, name, *arguments):
    models = [inputs.work / f"{release.name}.model" for release in inputs.releases]
    for model in models:
        model.unlink(missing_ok=True)
    return _compared(name, *_at_once(inputs, [["train", *arguments, "-o", m] for m in models]))


def _at_once(inputs, commands):
    """Each release's command, on a core each."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda release, own: _run(release, *own), inputs.releases, commands))


def _compared(name, now, earlier):
    return [name, now[0], earlier[0], earlier[0] / now[0], now[1], earlier[1]]


def _run(release, *arguments):
    """Seconds and peak MB of a whole command, with its child processes."""
    start = time.perf_counter()
    process = release.start("-m", "stream_inv", *arguments, stdout=subprocess.DEVNULL)
    watched, peak = psutil.Process(process.pid), 0.0
    with ThreadPoolExecutor(1) as pool:
        ended = pool.submit(lambda: (process.wait(), time.perf_counter()))
        while not ended.done():
            peak = max(peak, usage(watched)[1])
            time.sleep(0.05)
    status, end = ended.result()
    if status:
        raise SystemExit(f"{release.name}: {arguments} failed")
    return end - start, peak


def _subscribe(release, command, seconds, env):
    """A publisher's % of a core, the seconds until its first frame, and its MB."""
    start = time.perf_counter()
    with (
        release.start(*command, env=env, stderr=subprocess.PIPE, text=True) as process,
        zmq.Context() as context,
        context.socket(zmq.SUB) as frames,
    ):
        try:
            found = (re.search(r"tcp://[\d.:]+", line) for line in process.stderr)
            frames.rcvtimeo = 10_000
            frames.subscribe(b"frame.")
            frames.connect(next(filter(None, found))[0])
            frames.recv()
            watched, first = psutil.Process(process.pid), time.perf_counter()
            before, _ = usage(watched)
            while (elapsed := time.perf_counter() - first) < seconds:
                frames.recv()
            after, memory = usage(watched)
        finally:
            process.terminate()
    return 100 * (after - before) / elapsed, first - start, memory
