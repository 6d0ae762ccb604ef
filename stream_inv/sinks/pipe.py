"""Writing to a reader that may stall: a full pipe, or a Windows console with text selected."""

import errno
import io
import os
import queue
import threading
import time
from collections.abc import Callable
from typing import IO, Any, TextIO

_PIECE = 4096  # a pipe takes this much whole or not at all, so no line is ever cut
_PATIENCE_S = 0.5


class PipeWriter(io.RawIOBase):
    """A thread of its own does the writing. Once `stop` is set, a stalled reader is given up."""

    def __init__(self, open_file: Callable[[], IO[bytes]], stop: threading.Event) -> None:
        self._stop, self._queue = stop, queue.SimpleQueue[bytes | threading.Event]()
        self._queued = self._written = 0  # bytes
        self._error: OSError | None = None
        self._abandoned = False
        threading.Thread(target=self._run, args=(open_file,), daemon=True).start()

    @property
    def busy(self) -> bool:
        return self._written < self._queued

    def writable(self) -> bool:
        return True

    def send(self, data: bytes) -> None:
        """Never waits, and never fails."""
        self._queued += len(data)
        self._queue.put(data)

    def write(self, data: Any) -> int:
        self.send(data := bytes(data))
        self.drain()
        if self._error:
            raise BrokenPipeError if is_closed_pipe(self._error) else self._error
        return len(data)

    def drain(self, patient: bool = True) -> None:
        """Wait for all to be written. If not `patient`, behave as if stopped."""
        self._queue.put(done := threading.Event())
        written = self._written
        while not (self._abandoned or done.wait(_PATIENCE_S)):
            stalled, written = written == self._written, self._written
            self._abandoned = stalled and (self._stop.is_set() or not patient)

    def _run(self, open_file: Callable[[], IO[bytes]]) -> None:
        file = None
        while True:
            item, start = self._queue.get(), 0
            if isinstance(item, threading.Event):
                item.set()
                continue
            try:
                while start < len(item) and not self._error:
                    file = file or open_file()  # opening a named pipe waits for its reader
                    end = item.rfind(b"\n", start, start + _PIECE) + 1 or start + _PIECE
                    if not (size := file.write(item[start:end]) or 0):
                        time.sleep(0.01)  # a pipe that was handed to us as non-blocking is full
                    start, self._written = start + size, self._written + size
            except OSError as error:
                self._error = error


def unbuffered(stream: TextIO) -> IO[bytes]:
    """A thread that is stuck in the buffer of a standard stream would stop Python from exiting."""
    return getattr(stream.buffer, "raw", stream.buffer)


def is_closed_pipe(error: OSError) -> bool:
    on_windows = os.name == "nt" and error.errno == errno.EINVAL and error.filename is None
    return on_windows or isinstance(error, BrokenPipeError)
