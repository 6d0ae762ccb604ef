"""An iterator that runs in a thread of its own, so that whoever waits for it hears signals."""

import queue
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, suppress


class Background[Item]:
    def __init__(self, items: Generator[Item]) -> None:
        self._ready: queue.Queue[Item | Exception] = queue.Queue(maxsize=2)
        self._stopped = False
        self._thread = threading.Thread(target=self._run, args=[items], daemon=True)
        self._thread.start()

    def __iter__(self) -> Iterator[Item | None]:
        """The items, and None after each 50 ms without one. Raises whatever they raise."""
        while not self._stopped:
            try:
                item = self._ready.get(timeout=0.05)
            except queue.Empty:
                yield None
                continue
            if isinstance(item, Exception):
                self._stopped = True
                if not isinstance(item, StopIteration):
                    raise item
            else:
                yield item

    def close(self) -> None:
        """A thread that is waiting for a pipe is left to end by itself."""
        self._stopped = True
        with suppress(queue.Empty):
            while True:
                self._ready.get_nowait()
        self._thread.join(0.2)

    def _run(self, items: Generator[Item]) -> None:
        with closing(items):
            try:
                while not self._stopped:
                    self._ready.put(next(items))
            except Exception as ending:
                self._ready.put(ending)
