"""Real-time WebSocket streams against one server held to one core. Each gets its shapes back."""

import asyncio
import json
import struct
import time
from array import array

import numpy as np
from picows import WSListener, WSMsgType, ws_connect

from stream_inv.animation.vocabulary import NAMES

from .server import CHUNK_S, HEADER, server_on_one_core
from .timing import chunks_of, table, usage


class Stream(WSListener):
    """Added delay runs from when a frame's last chunk was due, as for `serve`."""

    def __init__(self, delays):
        self.delays, self.due = delays, 0.0  # of its first timed chunk

    def on_ws_frame(self, transport, frame):
        if frame.msg_type == WSMsgType.BINARY:
            now, (instant,) = (
                time.perf_counter(),
                struct.unpack_from("<d", frame.get_payload_as_bytes()),
            )
            first = round(100 * instant)
            for number in range(first, first + (frame.payload_size - 12) // (4 * len(NAMES))):
                self.delays.append(1000 * (now - self.due - number // 2 * CHUNK_S))


async def load(chunks, streams, seconds, patience=10):
    """A row under HEADER. The first chunk goes before the clock starts; it completes no frame."""
    delays = array("f")
    with server_on_one_core("--web", "0") as (server, _, _, url):
        address = f"ws{url.removeprefix('http')}/socket"
        peers = [await ws_connect(lambda: Stream(delays), address) for _ in range(streams)]
        for transport, _ in peers:
            transport.send(WSMsgType.TEXT, json.dumps({"type": "start", "rate": 16_000}))
            transport.send(WSMsgType.BINARY, chunks[0])
        await asyncio.sleep(1 + streams / 200)

        total, sent = round(seconds / CHUNK_S) * streams, 0
        before, start = usage(server)[0], time.perf_counter()
        for index, (_, stream) in enumerate(peers):
            stream.due = start + index * CHUNK_S / streams
        while len(delays) < 2 * total and (now := time.perf_counter() - start) < seconds + patience:
            while sent < total and sent * CHUNK_S / streams <= now:
                chunk, index = divmod(sent, streams)
                peers[index][0].send(WSMsgType.BINARY, chunks[(chunk + 7 * index) % len(chunks)])
                sent += 1
            await asyncio.sleep(0.0003)
        busy = 100 * (usage(server)[0] - before) / (time.perf_counter() - start)
        for transport, _ in peers:
            transport.disconnect(graceful=False)
    quantiles = np.percentile(np.array(delays, float), [50, 99, 100])
    return [streams, seconds, *quantiles, 2 * total - len(delays), busy]


def web_streams(inputs):
    pcm = (inputs.speech(30, unseen=True) * 32767).astype("<i2")
    chunks, seconds = [chunk.tobytes() for chunk in chunks_of(pcm, 320)], inputs.scaled(20)
    rows = [asyncio.run(load(chunks, streams, seconds)) for streams in (1, 100, 200, 300)]
    table("`serve --web`: added delay against the number of sockets", HEADER[:-1], rows)
