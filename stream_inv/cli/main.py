"""Runs one command, and turns whatever stops it into one line and an exit status."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from stream_inv.cli.console import fail, handle_signals
from stream_inv.cli.parser import build_parser
from stream_inv.errors import InputError
from stream_inv.sinks.pipe import is_closed_pipe


def main(arguments: Sequence[str] | None = None) -> None:
    # Idle BLAS workers spin, and would take a whole core between frames. NumPy is not loaded yet.
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM"):
        os.environ.setdefault(f"{library}_THREADS", "1")
    for name in ("stdout", "stderr"):  # pythonw has neither
        setattr(sys, name, getattr(sys, name) or open(os.devnull, "w"))
    handle_signals(_exit_now)
    try:
        arguments = sys.argv[1:] if arguments is None else arguments
        options = build_parser(only=arguments[:1]).parse_args(arguments)
        status = options.run(options)
        sys.stdout.flush()
    except InputError as error:
        status = fail(str(error))
    except OSError as error:
        with suppress(OSError):
            sys.stdout.flush()
        _discard_output()
        parts = (error.filename, error.strerror or error)
        # A closed pipe means that whoever was reading has had enough.
        status = 0 if is_closed_pipe(error) else fail(": ".join(map(str, filter(None, parts))))
    sys.exit(status)


def _exit_now(number: int, _: object) -> None:
    _discard_output()
    sys.exit(128 + number)


def _discard_output() -> None:
    """Python flushes it on the way out, which fails on a closed pipe and hangs on a full one."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
