"""The loudspeaker's own process, in which neither the engine's work nor a hang can meet PortAudio.

Its argument is the sample rate. It answers with one msgpack list, then reads more of them:
`[when, float32 bytes]`, where `when` is on `perf_counter`, or `[]` to drop all that is waiting.
"""

import os
import signal
import sys
import threading
import time
from collections import deque
from typing import Any

import msgpack

_WIDTH = 4  # bytes in a sample
_BUFFER_S = 0.04
_DRIFT_S = 0.015  # a device that has strayed this far from the system's clock is put right


class Timetable:
    """Sound that waits for its time."""

    def __init__(self, rate: int) -> None:
        self._rate, self._lock = rate, threading.Lock()
        self._waiting: deque[tuple[int, bytes]] = deque()  # each with its first sample's number
        self._next, self._error, self._stop = 0, 0.0, 0  # in samples

    def add(self, when: float, sound: bytes) -> None:
        start = round(when * self._rate)
        start = self._stop if abs(start - self._stop) <= 1 else start  # only rounding parts them
        self._stop = start + len(sound) // _WIDTH
        self._waiting.append((start, sound))

    def clear(self) -> None:
        with self._lock:
            self._waiting.clear()

    def take(self, when: float, count: int) -> bytearray:
        """The next samples, which will be heard at about `when`. Its jitter leaves no mark."""
        with self._lock:
            self._follow(when * self._rate - self._next, count)
            block, first = bytearray(_WIDTH * count), self._next
            self._next += count
            while self._waiting and self._waiting[0][0] < self._next:
                start, sound = self._waiting[0]
                part = sound[_WIDTH * max(first - start, 0) : _WIDTH * (self._next - start)]
                at = _WIDTH * max(start - first, 0)
                block[at : at + len(part)] = part
                if start + len(sound) // _WIDTH > self._next:
                    break
                self._waiting.popleft()
        return block

    def _follow(self, error: float, count: int) -> None:
        """Quickly in silence, where a step cannot be heard, and otherwise only when it must."""
        if abs(error) > self._rate / 4:
            self._next, self._error = self._next + round(error), 0.0
        elif not self._waiting or self._waiting[0][0] > self._next + count:
            self._next, self._error = self._next + round(0.4 * error), 0.0
        else:
            self._error += 0.05 * (error - self._error)
            if abs(self._error) > _DRIFT_S * self._rate:
                self._next, self._error = self._next + round(self._error), 0.0


def _open(rate: int, timetable: Timetable) -> list[Any]:
    def fill(block: Any, count: int, times: Any, _status: Any) -> None:
        delay = times.outputBufferDacTime - times.currentTime  # not every sound system knows
        delay = delay if 0 < delay < 1 else stream.latency
        block[:] = timetable.take(time.perf_counter() + delay, count)

    try:
        import sounddevice
    except OSError:
        return [
            "error",
            "--play needs PortAudio: install libportaudio2 or portaudio",
        ]
    try:
        stream = sounddevice.RawOutputStream(
            rate,
            rate // 100,
            channels=1,
            dtype="float32",
            latency=_BUFFER_S,
            callback=fill,
            finished_callback=lambda: os._exit(1),
        )
        stream.start()
    except sounddevice.PortAudioError as error:
        return ["error", f"there is no loudspeaker to play on, or it is busy: {error}"]
    _streams.append(stream)
    return ["open", stream.latency]


_streams: list[Any] = []  # one that is collected takes its callback with it


def _main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    timetable = Timetable(rate := int(sys.argv[1]))
    try:
        os.write(1, msgpack.packb(_open(rate, timetable)))
        for message in msgpack.Unpacker(open(0, "rb", buffering=0), read_size=1 << 16):
            timetable.add(*message) if message else timetable.clear()
    finally:
        os._exit(0)  # PortAudio's own clean-up may hang


if __name__ == "__main__":
    _main()
