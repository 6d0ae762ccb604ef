"""Runs one command, and turns whatever stops it into one line and an exit status."""

import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from stream_inv.cli.console import fail
from stream_inv.errors import InputError


def main(arguments: Sequence[str] | None = None) -> None:
    # Idle BLAS workers spin, and would take a whole core between frames.
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM"):
        os.environ.setdefault(f"{library}_THREADS", "1")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        from stream_inv.cli.parser import build_parser  # only now, as it loads NumPy

        options = build_parser().parse_args(arguments)
        command = getattr(import_module(f"stream_inv.cli.{options.module}"), options.command)
        status = command(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    except BrokenPipeError:  # whoever was reading has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    except InputError as error:
        status = fail(str(error))
    except OSError as error:
        status = fail(
            ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
        )
    sys.exit(status)
