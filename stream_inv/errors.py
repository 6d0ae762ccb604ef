"""The one error that users are meant to see, and the notes that they are told."""

import importlib
import logging
from types import ModuleType


class InputError(ValueError):
    """A file, device or option that cannot be used. The message is one line and says why."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a library that only an optional extra installs."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(f'this needs {module}: run pip install ".[{extra}]" in a clone') from None


def tell(note: str) -> None:
    """Where the library says what a command would print."""
    logging.getLogger("stream_inv").warning(note)
