"""The other end of the WebSocket, written from docs/web.md, on another library than ours."""

import json
import struct
from collections import defaultdict
from contextlib import AbstractContextManager
from time import monotonic

import numpy as np
from websockets.sync.client import connect


def int16(audio):
    return np.round(audio * 32767).astype("<i2")


class Socket(AbstractContextManager):
    def __init__(self, url, query="", **options):
        address = f"ws{url.removeprefix('http').rstrip('/')}/socket?{query}"
        self.raw = connect(address, proxy=None, max_size=None, close_timeout=1, **options)
        self.raw = self.raw.__enter__()
        self.parts, self.told = defaultdict(list), []
        self._deadline = monotonic() + 180  # for all that a test will wait for
        self.hello = self.until("hello")

    def __exit__(self, *_):
        self.raw.close()

    def say(self, kind, **body):
        self.raw.send(json.dumps({"type": kind, **body}))

    def send(self, pcm, size=32_000):
        for start in range(0, len(pcm), size):
            self.raw.send(pcm[start : start + size].tobytes())

    def invert(self, pcm, size=32_000, **start):
        self.say("start", **{"rate": 16_000} | start)
        self.send(pcm, size)
        self.say("end")
        return self.run()

    def run(self):
        """Each field of the frames until the next end, and their times."""
        self.until("end")
        parts, self.parts = self.parts, defaultdict(list)
        return {name: np.concatenate(part) for name, part in parts.items()}

    def until(self, kind):
        while (message := self.receive()).get("type") != kind:
            pass
        return message

    def receive(self, seconds=60):
        assert monotonic() < self._deadline, "it never came"
        if isinstance(data := self.raw.recv(seconds), str):
            self.told.append(message := json.loads(data))
            if message["type"] == "start":
                self.start = message
            return message
        (time, rate), values = struct.unpack_from("<dI", data), np.frombuffer(data, "<f4", -1, 12)
        if rate:
            self.parts["sound"].append(values)
            self.parts["sound_time"].append(time + np.arange(len(values)) / rate)
            return {"type": "sound"}
        widths = self.start["fields"]
        rows = values.reshape(-1, sum(widths.values()))
        self.parts["time"].append(time + np.arange(len(rows)) / self.start["meta"]["frame_rate"])
        for name, stop in zip(widths, np.cumsum(list(widths.values())), strict=True):
            self.parts[name].append(rows[:, stop - widths[name] : stop])
        return {"type": "frames"}
