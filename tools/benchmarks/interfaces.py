"""Every interface that users call, on small and large inputs."""

import subprocess
import sys
import time

import numpy as np
import psutil

from stream_inv import Blendshapes, Inverter, Subscriber
from stream_inv.animation.livelink import LiveLink
from stream_inv.animation.vmc import Vmc
from stream_inv.evaluation.latency import collect, engine, split
from stream_inv.sinks.fanout import Fanout
from stream_inv.sinks.udp import UdpSender
from tests.rigs import udp_receiver, virtual_microphone

from .timing import STREAM_INV, call_times, chunks_of, run_command, table, usage

# A process that does nothing but wake and publish, 100 times a second: the floor under `live`.
BARE_LOOP = """
import time, zmq
socket = zmq.Context().socket(zmq.PUB)
print(socket.bind_to_random_port("tcp://127.0.0.1"), flush=True)
while True:
    time.sleep(0.01)
    socket.send(bytes(200))
"""


def push(material):
    sizes, rows = (1, 10, 100, 1000, 10_000), []
    for rate in (16_000, 44_100, 48_000):
        audio, row = material.speech(30, rate, unseen=True), [f"{rate:,} Hz"]
        for milliseconds in sizes:
            times = call_times(Inverter(rate).push, chunks_of(audio, rate * milliseconds // 1000))
            row.append(times.sum() / 3000)
        paced = call_times(Inverter(rate).push, chunks_of(audio, rate // 100)[:300], pause=0.01)
        rows.append([*row, float(np.median(paced))])
    header = ["Rate", *(f"{size:,} ms" for size in sizes), "10 ms, at real pace"]
    table("`push` by chunk length, µs for each 10 ms of audio", header, rows)

    lags, chunks = (-20, 10, 50, 200, "full"), chunks_of(material.speech(15, unseen=True), 160)
    rows = [
        [
            method,
            *(
                np.median(call_times(Inverter(method=method, lag_ms=lag).push, chunks))
                for lag in lags
            ),
        ]
        for method in ("kalman", "knn", "fusion")
    ]
    table("`push` of 10 ms by method and lag, µs", ["Method", *map(str, lags)], rows)


def animation(material):
    inverter = Inverter()
    frames = [
        f
        for chunk in chunks_of(material.speech(30, unseen=True), 160)
        if (f := inverter.push(chunk))
    ]
    rows = []
    with udp_receiver() as (_, address):
        for rate in (60, 100):
            senders = [UdpSender(address, encode, rate) for encode in (Vmc(), LiveLink())]
            rows.append(
                [rate, call_times(Fanout(senders, 100, Blendshapes()).write, frames).mean()]
            )
    table("The mapping and both senders", ["Updates a second", "µs a frame"], rows)


def invert(material):
    output, rows = material.work / "inverted", []
    for name, path, seconds, options in [
        ("one second", material.recording(1), 1, ["-o", output / "a.csv"]),
        ("one hour at 16 kHz", material.recording(3600), 3600, ["-o", output / "a.csv"]),
        ("one hour at 48 kHz", material.recording(3600, 48_000), 3600, ["-o", output / "a.csv"]),
        (
            "1,000 files of 2 s, one core",
            material.short_files(1000),
            2000,
            ["-o", output, "--jobs", 1],
        ),
        ("the same, two cores", material.short_files(1000), 2000, ["-o", output, "--jobs", 2]),
    ]:
        took, peak = run_command("invert", path, *options)
        rows.append([name, took, seconds / took, peak])
    table("`invert` to CSV, start-up included", ["Input", "Seconds", "× real time", "MB"], rows)


def train(material):
    model, rows = material.work / "timed.model", []
    for name, arguments in [
        ("`train`", ["train", material.corpus(), "-o", model]),
        ("`evaluate --model`", ["evaluate", material.corpus(), "--model", model]),
        (
            "`train --recipe glds-map`",
            ["train", material.corpus(), "-o", model, "--recipe", "glds-map"],
        ),
        (
            "`train --recipe local-regression`",
            ["train", material.corpus(), "-o", model, "--recipe", "local-regression"],
        ),
    ]:
        rows.append([name, *run_command(*arguments)])
    experiment = ["-m", "tools.paper_experiments", material.corpus(), "--paper", "second"]
    rows.append(["the 15-fold experiment", *run_command(*experiment, program=[sys.executable])])
    table("At MOCHA's size: 167,000 frames", ["Command", "Seconds", "MB"], rows)


def train_large(material):
    row = run_command("train", material.corpus(10), "-o", material.work / "timed.model")
    table("At ten times MOCHA's size", ["Command", "Seconds", "MB"], [["`train`", *row]])


def live(material):
    speech, rows = material.recording(60, 48_000), []
    with engine([f"--input={speech}"]) as (_, endpoint):
        parts = split(collect(endpoint, 30)[0], Inverter(48_000))
    delays = [[name, *np.percentile(values, [50, 99, 100])] for name, values in parts.items()]
    table("Paced 48 kHz input to a subscriber, ms", ["Part", "p50", "p99", "max"], delays)

    with virtual_microphone() as microphone:
        player = microphone.play(speech)
        for name, options in (("paced file", ["--input", speech]), ("virtual microphone", [])):
            start = time.perf_counter()
            command = [*STREAM_INV, "live", "--bind", "tcp://127.0.0.1:*", *options]
            process = psutil.Popen(command, stderr=subprocess.PIPE, text=True, env=microphone.env)
            endpoint = process.stderr.readline().split(" on ")[1].split(",")[0]
            with Subscriber(endpoint) as subscriber:
                subscriber.receive(5)
                rows.append([name, time.perf_counter() - start, *_watch(process)])
        player.kill()
    process = psutil.Popen([sys.executable, "-c", BARE_LOOP], stdout=subprocess.PIPE, text=True)
    with Subscriber(f"tcp://127.0.0.1:{int(process.stdout.readline())}") as subscriber:
        subscriber._connection.socket.subscribe(b"")
        rows.append(["a bare loop that wakes and sends", "", *_watch(process)])
    table("`live` with one subscriber", ["Source", "First frame, s", "% of a core", "MB"], rows)


def endurance(material):
    inverter, process, rows = Inverter(44_100), psutil.Process(), []
    minute, count = chunks_of(material.speech(60, 44_100, unseen=True), 44_100), 0
    for hour in range(1, 11):
        start, worst = time.perf_counter(), 0.0
        for chunk in minute * 60:
            frames = inverter.push(chunk)
            worst = max(
                worst, np.abs(frames.time - np.arange(count, count + len(frames)) / 100).max()
            )
            count += len(frames)
        if hour in (1, 5, 10):
            owed = 360_000 * hour - count
            rows.append(
                [hour, (time.perf_counter() - start) / 0.36, usage(process)[1], f"{worst:g}", owed]
            )
    header = ["Hour", "µs a frame", "MB", "Worst error in frame time, s", "Frames in the delay"]
    table("Ten hours at 44.1 kHz through one inverter", header, rows)


def _watch(process, seconds=15):
    before, _ = usage(process)
    time.sleep(seconds)
    after, memory = usage(process)
    process.terminate()
    process.wait()
    return 100 * (after - before) / seconds, memory
