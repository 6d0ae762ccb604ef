"""Sends one stream of audio to `stream-inv serve`."""

import math
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import zmq
from numpy.typing import ArrayLike

from stream_inv.audio.pcm import Intake
from stream_inv.frontend.resampler import check_rate
from stream_inv.serving import wire
from stream_inv.serving.keys import KeyFile
from stream_inv.serving.sockets import Connection

_WINDOW_SECONDS = wire.MOST_BACKLOG_SECONDS / 2
_PARTING_S = 1  # how long an interrupted client waits to hear that its name is free
_POLL_S = 0.25  # on Windows, Ctrl-C is noticed only between two waits


class Client:
    """Frames come out on `frame.<stream>`, where a `Subscriber` can receive them.

    Given several endpoints, it picks one by the stream's name. A refusal raises
    ConnectionRefusedError in a later call; a server silent for `timeout` s raises TimeoutError.
    """

    def __init__(
        self,
        stream: str,
        sample_rate: int,
        endpoint: str | Sequence[str] = wire.INGEST_ENDPOINT,
        *,
        key: KeyFile = None,
        timeout: float = 10,
    ) -> None:
        wire.topic("audio", stream)
        self.stream, self.sample_rate, self._timeout = stream, check_rate(sample_rate), timeout
        choices = [endpoint] if isinstance(endpoint, str) else endpoint
        self.endpoint = choices[zlib.crc32(stream.encode()) % len(choices)]
        self._connection = Connection(zmq.DEALER, maxmsgsize=4096, sndtimeo=int(1000 * timeout))
        self._connection.connect(self.endpoint, key)
        self._waiting: float | None = None  # seconds that the server holds; None between streams
        self._intake = Intake(self.sample_rate)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._connection.socket.closed:
            return
        try:
            if not failure:
                self.end()
            elif self._waiting is not None:
                self._timeout = self._connection.socket.sndtimeo = 0
                with suppress(ConnectionRefusedError, TimeoutError):
                    self._send("reset", {})
                    self._timeout = _PARTING_S
                    self._await_end()
        finally:
            self._connection.close()

    def push(self, chunk: ArrayLike) -> None:
        """Any length of PCM, at any pace: it waits when it is far ahead of the server."""
        samples, step = self._intake.push(chunk).astype("<f4"), wire.MOST_AUDIO_BYTES // 4
        for part in np.split(samples, range(step, len(samples), step)):
            while self._listen(wait=(self._waiting or 0) > _WINDOW_SECONDS):
                pass
            self._send(
                "audio", {"rate": self.sample_rate, "encoding": "f32le", "pcm": part.tobytes()}
            )
            self._waiting = (self._waiting or 0) + len(part) / self.sample_rate

    def end(self) -> None:
        """Finish the stream, and wait for its last frame to be published."""
        self._finish("end")

    def reset(self) -> None:
        """Like `end`, but drops all that is not yet shown, as when a voice is interrupted."""
        self._finish("reset")

    def close(self) -> None:
        self.__exit__(None)

    def _finish(self, kind: str) -> None:
        self._intake = Intake(self.sample_rate)
        while self._listen(wait=False):
            pass
        if self._waiting is not None or kind == "reset":  # an avatar may still be speaking
            self._send(kind, {})
            self._waiting = self._waiting or 0
        self._await_end()

    def _await_end(self) -> None:
        while self._waiting is not None:
            self._listen(wait=True)

    def _send(self, kind: str, body: wire.Body) -> None:
        try:
            self._connection.socket.send(wire.pack(kind, self.stream, body))
        except zmq.Again:
            raise TimeoutError(f"no server is taking audio at {self.endpoint}") from None

    def _listen(self, wait: bool) -> bool:
        """Take one reply, if there is one."""
        deadline = time.perf_counter() + self._timeout
        while not self._connection.readable():
            if not wait:
                return False
            if (left := deadline - time.perf_counter()) <= 0:
                raise TimeoutError(f"no answer from a server at {self.endpoint}")
            self._connection.socket.poll(math.ceil(1000 * min(left, _POLL_S)))
        try:
            kind, _, body = wire.unpack(self._connection.socket.recv())
            wire.check(kind, body)
        except ValueError:
            return True
        if kind == "refused":
            raise ConnectionRefusedError(f"the server refused {self.stream}: {body['reason']}")
        if kind == "ended":
            self._waiting = None
        elif kind == "taken" and self._waiting is not None:
            self._waiting -= body["seconds"]
        return True
