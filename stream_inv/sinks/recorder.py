"""A live session's audio and frames, side by side, on one time line."""

import queue
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from io import FileIO
from itertools import count
from pathlib import Path

from stream_inv.arrays import Array
from stream_inv.errors import InputError
from stream_inv.files import Target, check_writable
from stream_inv.sinks.columns import Columns
from stream_inv.sinks.protocol import Movement
from stream_inv.sinks.take import Take

_WAV_HEADER = struct.Struct("<4sI8sIHHIIHH4sI")
_LONGEST_WAV = 2**32 - 1  # bytes. A longer one goes on past what its header can say


class Recorder:
    """NAME.wav and NAME.csv, named for when they began. The disk is left to a thread of its own.

    A fault is told at once and ends only the file that it hit; `close` then raises it.
    """

    def __init__(self, folder: Path, columns: Columns, notice: Callable[[str], None]) -> None:
        check_writable(folder / "take.csv")
        self._folder, self._columns, self._notice = folder, columns, notice
        self.needs_shapes = columns.shapes
        self._wav: _GrowingWav | None = None
        self._take: Take | None = None
        self._rate, self._faults = 0, list[str]()
        self._queue = queue.SimpleQueue[Callable[[], None] | None]()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def hear(self, samples: Array, rate: int, position: int) -> None:
        if rate != self._rate:  # a microphone that comes back may have another
            self._rate = rate
            self._queue.put(self._finish)
            self._queue.put(partial(self._begin, rate))
        self._queue.put(partial(self._write_audio, samples.astype("<f4"), position))

    def write(self, movement: Movement) -> None:
        self._queue.put(partial(self._write_frames, movement))

    def close(self) -> None:
        self._queue.put(self._finish)
        self._queue.put(None)
        self._thread.join()
        if self._faults:
            raise InputError(f"the recording is not whole: {'; '.join(self._faults)}")

    def _run(self) -> None:
        while step := self._queue.get():
            try:
                step()
            except (InputError, OSError) as error:
                reason = getattr(error, "strerror", None)
                self._faults.append(f"{self._folder}: {reason}" if reason else str(error))
                self._notice(self._faults[-1])

    def _begin(self, rate: int) -> None:
        now = time.strftime("%Y-%m-%d_%H%M%S")
        for number in count(1):
            table = self._folder / (f"{now}.csv" if number == 1 else f"{now}-{number}.csv")
            with suppress(FileExistsError):
                if not table.exists():
                    self._wav = _GrowingWav(FileIO(table.with_suffix(".wav"), "x"), rate)
                    break
        self._take = Take(Target(table), "csv", self._columns, self._notice)
        self._notice(f"recording to {table.with_suffix('.wav')} and .csv")

    def _write_audio(self, samples: Array, position: int) -> None:
        if wav := self._wav:
            try:
                wav.write(samples, position)
            except OSError as error:
                self._wav = None
                wav.close()
                ending = f"{wav.path} ends at {position / wav.rate:.1f} s"
                raise InputError(f"{ending}: {error.strerror}") from None

    def _write_frames(self, movement: Movement) -> None:
        take, self._take = self._take, None  # one that fails has ended
        if take:
            take.write(movement)
        self._take = take

    def _finish(self) -> None:
        wav, take, self._wav, self._take = self._wav, self._take, None, None
        if wav:
            wav.close()
        if take:
            take.close()


class _GrowingWav:
    """Mono floats, whole after every write. Audio that was lost is silence."""

    def __init__(self, file: FileIO, rate: int) -> None:
        self._file, self.path, self.rate = file, Path(file.name), rate

    def write(self, samples: Array, position: int) -> None:
        self._write_at(_WAV_HEADER.size + 4 * position, samples.tobytes())
        size = min(4 * (position + len(samples)), _LONGEST_WAV - _WAV_HEADER.size)
        form = (16, 3, 1, self.rate, 4 * self.rate, 4, 32)
        self._write_at(0, _WAV_HEADER.pack(b"RIFF", size + 36, b"WAVEfmt ", *form, b"data", size))

    def close(self) -> None:
        with suppress(OSError):  # each write has been answered already
            self._file.close()

    def _write_at(self, offset: int, data: bytes) -> None:
        self._file.seek(offset)
        while data:
            data = data[self._file.write(data) :]
