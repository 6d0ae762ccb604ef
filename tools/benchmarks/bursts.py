"""Speech that arrives in bursts, as a VMC receiver on a real socket sees it."""

import re
import subprocess
import time
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np

from stream_inv import Client
from stream_inv.audio.files import RESET
from tests.faces import face, offline_vowels

from .timing import STREAM_INV, table

RATE, SECONDS, ANY_PORT = 16_000, 6, "tcp://127.0.0.1:*"
HEADER = ["Way in", "Updates", "r, median", "r, least", "Starts, ms"]
HEADER += ["At rest after a stall, ms", "After a reset, ms"]


def bursts(inputs):
    """Each trial is one burst that ends in mid-vowel, and another that is reset in one."""
    count = inputs.scaled(10)
    speech = np.resize(inputs.speech(SECONDS * 100, unseen=True), (count, SECONDS * RATE))
    rows = []
    for name, way in {"A pipe into `live`": _pipe, "`Client` and `serve`": _client}.items():
        with face() as seen, way(seen.address) as (push, reset):
            push(np.zeros(RATE // 10))
            _until(lambda seen=seen: seen.packets and seen.is_still())
            reset()
            updates, r, *times = np.array([_trial(seen, push, reset, each) for each in speech]).T
        figures = [f"{updates.mean():.0f}", f"{np.median(r):.3f}", f"{r.min():.3f}"]
        rows.append([name, *figures, *(1000 * each.max() for each in times)])
    table("Bursts", HEADER, rows)


def _trial(seen, push, reset, audio):
    opening = offline_vowels(audio).max(1)
    audio = audio[: 160 * (len(opening) - 100 + int(opening[-100:-2].argmax()) + 2)]
    offline, seconds = offline_vowels(audio), len(audio) / RATE
    seen.packets.clear()
    written = time.perf_counter()
    push(audio)
    _until(lambda: seen.packets and time.perf_counter() > written + seconds and seen.is_still())
    arrivals, vowels = seen.arrivals, seen.vowels
    # Each update beside the offline frame for the moment at which it came. No shift is fitted.
    frames = np.round(100 * (arrivals - arrivals[0])).astype(int)
    within = frames < len(offline)
    r = np.corrcoef(vowels[within].ravel(), offline[frames[within]].ravel())[0, 1]
    figures = [within.sum() * SECONDS / seconds, r, arrivals[0] - written]
    figures.append(_rested(seen) - arrivals[0] - seconds)

    reset()
    seen.packets.clear()
    push(audio)
    _until(lambda: seen.is_open() or seen.packets and seen.is_still())
    interrupted = time.perf_counter()
    reset()
    _until(seen.is_still)
    return [*figures, _rested(seen) - interrupted]


def _rested(seen):
    """When the first of the last updates at rest came."""
    return seen.arrivals[np.flatnonzero(seen.vowels.any(1)).max(initial=-1) + 1]


def _until(condition):
    deadline = time.perf_counter() + 60
    while not condition():
        if time.perf_counter() > deadline:
            raise SystemExit("the face never did as it was told")
        time.sleep(0.02)


@contextmanager
def _started(*arguments):
    command = [*STREAM_INV, *arguments, "--bind", ANY_PORT]
    with subprocess.Popen(command, 0, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def _pipe(address):
    raw = ["--input", "-", "--rate", str(RATE), "--encoding", "f32le"]
    with _started("live", *raw, "--vmc", address) as live:
        write = live.stdin.write
        yield lambda audio: write(audio.astype("<f4").tobytes()), partial(write, RESET)


@contextmanager
def _client(address):
    with ExitStack() as stack:
        server = stack.enter_context(_started("serve", "--ingest", ANY_PORT, "--vmc", address))
        ingest = re.search(r"tcp://[\d.:]+", server.stderr.readline().decode())[0]
        client = stack.enter_context(Client("voice", RATE, ingest))
        yield client.push, client.reset
