"""`stream-inv live` from Python. In a process of its own, no pause of the caller's loses audio."""

import re
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import IO, Any, cast

from stream_inv.errors import InputError, tell

_READY = re.compile(r"publishing .* on (\S+), delay")


class Live:
    """Follows a microphone or a file until it is closed, or the file ends.

    >>> with Live(input="talk.wav", record="session", bind="tcp://127.0.0.1:*") as live:
    ...     live.wait()

    options: the command's, as in `lag=20, lsl=True, wait_for_subscriber=True`. A list repeats one.
    report: is told each line that the command would print; by default that is logged.

    Whatever the command refuses, or ends with, raises InputError. `endpoint` is for a `Subscriber`.
    """

    def __init__(self, *, report: Callable[[str], None] = tell, **options: Any) -> None:
        if options.get("input") == "-":
            raise InputError("the input must be a file or a named pipe")
        command = [sys.executable, "-m", "stream_inv", "live", "--attached", *_arguments(options)]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True, errors="replace"
        )
        self._report, self._lines = report, cast(IO[str], self.process.stderr)
        self._last = "the engine failed"
        try:
            self.endpoint = self._await_start()
        except BaseException:
            with self.process:
                self.process.kill()
            raise
        self._reader = Thread(target=self._pass_on_lines, daemon=True)
        self._reader.start()

    def __enter__(self) -> Live:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait(self) -> None:
        """Until the input ends."""
        while self._reader.is_alive():
            self._reader.join(0.25)  # on Windows, Ctrl-C is noticed only between two waits

    def close(self) -> None:
        """Returns once any recording is whole."""
        with self.process:
            # It may have ended. Closing alone would not tell it, if a fork of ours has the pipe.
            with suppress(OSError, ValueError), cast(IO[str], self.process.stdin) as pipe:
                pipe.write("\n")
            self.wait()
        if self.process.returncode:
            raise self._failure()

    def _await_start(self) -> str:
        said = []
        for line in self._lines:
            said.append(self._note(line))
            if ready := _READY.match(line):
                for each in said[:-1]:
                    self._report(each)
                return ready[1]
        raise self._failure()

    def _pass_on_lines(self) -> None:
        for line in self._lines:
            self._report(self._note(line))

    def _note(self, line: str) -> str:
        self._last = line.rstrip()
        return self._last

    def _failure(self) -> InputError:
        return InputError(re.sub(r"^stream-inv[ a-z]*: ", "", self._last))


def _arguments(options: dict[str, Any]) -> list[str]:
    return [
        f"--{name.replace('_', '-')}" + f"={value}" * (value is not True)
        for name, given in options.items()
        for value in (given if isinstance(given, list | tuple) else [given])
        if value is not None and value is not False
    ]
