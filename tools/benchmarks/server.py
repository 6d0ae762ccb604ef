"""Real-time streams of 20 ms chunks against one server held to one core."""

import re
import subprocess
import time
from array import array
from contextlib import contextmanager, suppress

import msgpack
import numpy as np
import psutil
import zmq

from stream_inv.evaluation.plots import figure
from stream_inv.serving.wire import MOST_AUDIO_BYTES

from .timing import STREAM_INV, chunks_of, table, usage

CHUNK_S = 0.02
HEADER = ["Streams", "Seconds", "p50 ms", "p99 ms", "max ms", "Frames lost", "% of the core"]
HEADER += ["Flood, × real time"]


@contextmanager
def server_on_one_core(*options):
    """The process and its endpoints. Meanwhile this process keeps to the other cores."""
    anywhere, own = "tcp://127.0.0.1:*", psutil.Process()
    command = [*STREAM_INV, "serve", "--bind", anywhere, "--ingest", anywhere, "--max-streams=999"]
    cores = own.cpu_affinity()
    own.cpu_affinity(cores[:1])  # the server's threads inherit this
    with psutil.Popen([*command, *options], stderr=subprocess.PIPE, text=True) as server:
        try:
            own.cpu_affinity(cores[1:] or cores)
            line = next(line for line in server.stderr if "tcp://" in line)
            yield server, *re.findall(r"\w+://[\d.:]+", line)
        finally:
            server.kill()
            own.cpu_affinity(cores)


class Flood:
    """Sends the largest messages as fast as the server reads them, and heeds no refusal."""

    def __init__(self, socket, pcm):
        self.socket, self.seconds = socket, 0.0  # of its audio that were inverted
        audio = np.resize(pcm, MOST_AUDIO_BYTES // 2).tobytes()
        self.message = zmq.Frame(b"audio.flood " + msgpack.packb({"rate": 16_000, "pcm": audio}))

    def press(self):
        with suppress(zmq.Again):
            while True:
                self.socket.send(self.message, zmq.NOBLOCK, copy=False)
        while self.socket.poll(0):
            reply = msgpack.unpackb(self.socket.recv().partition(b" ")[2])
            self.seconds += reply.get("seconds", 0)


def load(speech, streams, seconds, flooded=False, patience=10):
    """A row under HEADER. Added delay runs from when a frame's last chunk was due.

    Each stream has its own connection, and their chunks are spread evenly over the 20 ms. The first
    chunk opens the stream, before the clock starts; it completes no frame.
    """
    pcm = (speech * 32767).astype("<i2")
    bodies = [msgpack.packb({"rate": 16_000, "pcm": c.tobytes()}) for c in chunks_of(pcm, 320)]
    with server_on_one_core() as (server, ingest, published):
        context = zmq.Context()
        frames = context.socket(zmq.SUB)
        frames.rcvhwm = 0
        frames.connect(published)
        for digit in range(10):  # not the flood's
            frames.subscribe(b"frame.%d" % digit)
        clients = [context.socket(zmq.DEALER) for _ in range(streams + 1)]
        clients[-1].sndhwm = 8
        for client in clients:
            client.connect(ingest)
        flood, topics = Flood(clients.pop(), pcm), [b"audio.%d " % n for n in range(streams)]
        for client, topic in zip(clients, topics, strict=True):
            client.send(topic + bodies[0])
        time.sleep(1 + streams / 200)

        total, sent, delays, pressed = round(seconds / CHUNK_S) * streams, 0, array("f"), 0.0
        before, start = usage(server)[0], time.perf_counter()
        while len(delays) < 2 * total and (now := time.perf_counter() - start) < seconds + patience:
            while sent < total and sent * CHUNK_S / streams <= now:
                chunk, stream = divmod(sent, streams)
                clients[stream].send(topics[stream] + bodies[(chunk + 7 * stream) % len(bodies)])
                sent += 1
            if flooded and now > pressed + 0.002:
                flood.press()
                pressed = now
            for _ in range(200):
                try:
                    topic, _, body = frames.recv(zmq.NOBLOCK).partition(b" ")
                except zmq.Again:
                    time.sleep(0.0003)
                    break
                chunk = msgpack.unpackb(body)["seq"] // 2  # frame k needs 10 k + 22.5 ms of audio
                due = (chunk + int(topic[6:]) / streams) * CHUNK_S
                delays.append(1000 * (time.perf_counter() - start - due))
        elapsed = time.perf_counter() - start
        busy = 100 * (usage(server)[0] - before) / elapsed
        context.destroy(linger=0)
    quantiles = np.percentile(np.array(delays, float), [50, 99, 100])
    pace = flood.seconds / elapsed if flooded else "none"
    return [streams, seconds, *quantiles, 2 * total - len(delays), busy, pace]


def serve(inputs):
    speech = inputs.speech(30, unseen=True)
    counts = sorted(set(map(inputs.scaled, (1, 50, 100, 200, 300, 400, 500, 600))))
    rows = [load(speech, streams, inputs.scaled(10)) for streams in counts]
    table("`serve`: added delay against the number of streams", HEADER, rows)
    with figure(inputs.work / "serve.png", (6.5, 3.6)) as axes:
        for column, name in ((3, "p99"), (2, "p50")):
            axes.semilogy([row[0] for row in rows], [row[column] for row in rows], "o-", label=name)
        axes.set(xlabel="real-time streams on one core", ylabel="added delay, ms")
        axes.grid(alpha=0.3)
        axes.legend()


def serve_long(inputs):
    speech, streams = inputs.speech(30, unseen=True), inputs.scaled(400)
    rows = [load(speech, streams, inputs.scaled(300))]
    rows += [load(speech, some, inputs.scaled(60), True) for some in (streams, streams // 2)]
    table("`serve` for five minutes, and beside a flood", HEADER, rows)
