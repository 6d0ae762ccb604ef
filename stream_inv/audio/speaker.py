"""Plays sound at given times on the default output."""

import queue
import threading
from collections.abc import Callable

import msgpack
import numpy as np

from stream_inv.arrays import Array
from stream_inv.audio import playback
from stream_inv.audio.sound_process import SoundProcess


class Speaker:
    """No call waits. Sound must be given `latency` seconds before its time."""

    def __init__(self, rate: int, notice: Callable[[str], None]) -> None:
        self._process, self._notice = SoundProcess(playback, str(rate)), notice
        (self.latency,) = self._process.answer()
        self._messages, self._closed = queue.SimpleQueue[bytes](), False
        threading.Thread(target=self._pass_on, daemon=True).start()

    def play(self, samples: Array, when: float) -> None:
        """`when` is on `time.perf_counter`."""
        self._send([when, np.clip(samples, -1, 1).astype(np.float32).tobytes()])

    def stop(self) -> None:
        self._send([])

    def close(self) -> None:
        self._closed = True
        self._process.kill()

    def _send(self, message: list[object]) -> None:
        if not self._closed:
            self._messages.put(msgpack.packb(message))

    def _pass_on(self) -> None:
        try:
            while data := memoryview(self._messages.get()):
                while data:
                    data = data[self._process.input.write(data) :]
        except OSError, ValueError:
            if not self._closed:
                self._closed = True
                self._notice("the loudspeaker has gone; the mouth goes on without it")
