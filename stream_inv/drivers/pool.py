"""Worker processes of which any may die: only the job that it held fails."""

import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any, NamedTuple


class Died(NamedTuple):
    status: int | None


class _Worker[Job]:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end,), daemon=True)
        self.process.start()
        far_end.close()
        self.jobs: deque[Job] = deque()  # the one in hand, and the next, so that it never idles

    def send(self, message: object) -> None:
        with suppress(OSError):  # if it has died, reading will tell
            self.pipe.send(message)

    def stop(self, clear_up: Callable[[Job, int], None]) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()
        for job in self.jobs:
            clear_up(job, self.process.pid or 0)


def run_in_processes[Job, Result](
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    processes: int,
    clear_up: Callable[[Job, int], None],
) -> Iterator[tuple[Job, Result | Died]]:
    """Results as they come. `clear_up` gets each job that was cut short, and its process's id."""
    waiting, workers = deque(jobs), dict[Any, _Worker[Job]]()
    try:
        while waiting or any(worker.jobs for worker in workers.values()):
            started = [_Worker[Job]() for _ in range(min(processes - len(workers), len(waiting)))]
            workers |= {worker.pipe: worker for worker in started}
            for worker in started:
                worker.send(work)
            for worker in workers.values():
                while waiting and len(worker.jobs) < (2 if len(waiting) > 4 * processes else 1):
                    worker.jobs.append(waiting.popleft())
                    worker.send(worker.jobs[-1])
            for pipe in wait(list(workers), 0.25):
                worker = workers[pipe]
                try:
                    result = worker.pipe.recv()
                except EOFError, OSError:
                    worker.process.join(1)
                    workers.pop(pipe).stop(clear_up)
                    result = Died(worker.process.exitcode)
                    waiting.extend(list(worker.jobs)[1:])
                if worker.jobs:
                    yield worker.jobs.popleft(), result
    finally:
        for worker in workers.values():
            worker.stop(clear_up)


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C by killing us
    with suppress(EOFError, OSError):  # the parent has gone
        work = pipe.recv()
        while True:
            pipe.send(work(pipe.recv()))
