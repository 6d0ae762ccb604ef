"""The model and its settings."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from stream_inv.engine.inverter import Inverter
from stream_inv.model.parameters import METHODS
from stream_inv.model.storage import load_model


def add_model(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("model").add_argument
    add("--model", type=Path, metavar="FILE", help="default: the built-in model")
    add("--method", type=str.lower, choices=METHODS, help="default: the model's best")
    add("--lag", type=_lag, metavar="MS|full", help="look-ahead (default: 10; full for invert)")
    add("--exact-search", action="store_true", help="exact nearest neighbours, which is slow")


def inverter_maker(options: Namespace, default_lag: str | None = None) -> Callable[..., Inverter]:
    """Makes an inverter for a sample rate. A bad setting is refused here, before any work."""
    make = partial(
        Inverter,
        model=load_model(options.model),
        method=options.method,
        lag_ms=default_lag if options.lag is None else options.lag,
        exact_search=options.exact_search,
    )
    make()
    return make


def _lag(text: str) -> float | str:
    try:
        return "full" if text.lower() == "full" else float(text.lower().removesuffix("ms"))
    except ValueError:
        raise ArgumentTypeError(f"must be milliseconds or 'full', not {text!r}") from None
