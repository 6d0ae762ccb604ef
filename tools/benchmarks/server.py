"""Real-time streams of 20 ms chunks against one server held to one core."""

import re
import subprocess
import time

import msgpack
import numpy as np
import psutil
import zmq

from stream_inv.evaluation.plots import figure

from .timing import STREAM_INV, chunks_of, table, usage

CHUNK_S = 0.02


def load(material, streams, seconds):
    """Added delay in ms for each frame, from when its last chunk was due; frames lost; CPU share.

    Each stream has its own connection, and their chunks are spread evenly over the 20 ms.
    """
    anywhere, cores = "tcp://127.0.0.1:*", psutil.Process().cpu_affinity()
    command = [
        *STREAM_INV,
        "serve",
        "--bind",
        anywhere,
        "--ingest",
        anywhere,
        "--max-streams",
        "999",
    ]
    psutil.Process().cpu_affinity(cores[:1])  # the server's threads inherit this
    server = psutil.Popen(command, stderr=subprocess.PIPE, text=True)
    psutil.Process().cpu_affinity(cores[1:] or cores)
    ingest, published = re.findall(r"tcp://\S+", server.stderr.readline())
    context = zmq.Context()
    frames = context.socket(zmq.SUB)
    frames.rcvhwm = 0
    frames.connect(published)
    frames.subscribe(b"frame.")
    clients = [context.socket(zmq.DEALER) for _ in range(streams)]
    for client in clients:
        client.connect(ingest)
    pcm = chunks_of((material.speech(30, unseen=True) * 32767).astype("<i2"), 320)
    bodies = [msgpack.packb({"rate": 16_000, "pcm": chunk.tobytes()}) for chunk in pcm]
    topics = [b"audio.%d " % index for index in range(streams)]
    time.sleep(0.5)

    total, sent, delays = round(seconds / CHUNK_S) * streams, 0, []
    expected, start, before = 2 * total - 2 * streams, time.perf_counter(), usage(server)[0]
    while len(delays) < expected and (now := time.perf_counter() - start) < seconds + 10:
        while sent < total and sent * CHUNK_S / streams <= now:
            chunk, stream = divmod(sent, streams)
            clients[stream].send(topics[stream] + bodies[(chunk + 7 * stream) % len(bodies)])
            sent += 1
        for _ in range(200):
            try:
                topic, _, body = frames.recv(zmq.NOBLOCK).partition(b" ")
            except zmq.Again:
                time.sleep(0.0003)
                break
            chunk = msgpack.unpackb(body)["seq"] // 2 + 1  # frame k needs 10 k + 22.5 ms of audio
            due = (chunk + int(topic[6:]) / streams) * CHUNK_S
            delays.append(time.perf_counter() - start - due)
    busy = (usage(server)[0] - before) / (time.perf_counter() - start)
    server.kill()
    context.destroy(linger=0)
    psutil.Process().cpu_affinity(cores)
    return 1000 * np.array(delays), expected - len(delays), 100 * busy


def _row(material, streams, seconds):
    delays, lost, busy = load(material, streams, seconds)
    return [streams, seconds, *np.percentile(delays, [50, 99, 100]), lost, busy]


HEADER = ["Streams", "Seconds", "p50 ms", "p99 ms", "max ms", "Frames lost", "% of the core"]


def serve(material):
    rows = [_row(material, streams, 10) for streams in (1, 25, 50, 100, 150, 200, 250, 300, 400)]
    table("`serve`: added delay against the number of streams", HEADER, rows)
    with figure(material.work / "serve.png", (6.5, 3.6)) as axes:
        for column, name in ((3, "p99"), (2, "p50")):
            axes.semilogy([row[0] for row in rows], [row[column] for row in rows], "o-", label=name)
        axes.set(xlabel="real-time streams on one core", ylabel="added delay, ms")
        axes.grid(alpha=0.3)
        axes.legend()


def serve_long(material):
    table("`serve` for five minutes", HEADER, [_row(material, 200, 300)])
