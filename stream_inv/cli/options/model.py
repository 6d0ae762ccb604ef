"""The model, its settings, and the shapes made from its frames."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from stream_inv.animation.shapes import Blendshapes
from stream_inv.cli.options.values import number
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


def add_shapes(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("blendshapes").add_argument
    add("--strength", type=number(float, 0, 100), default=1.0, help="scales them all (default: 1)")
    add("--gain", type=_gain, action="append", default=[], metavar="SHAPE=GAIN", help="scales one")


def blendshapes(options: Namespace, inverter: Inverter) -> Blendshapes:
    return Blendshapes(inverter.model, options.strength, dict(options.gain))


def _lag(text: str) -> float | str:
    try:
        return "full" if text.lower() == "full" else float(text.lower().removesuffix("ms"))
    except ValueError:
        raise ArgumentTypeError(f"must be milliseconds or 'full', not {text!r}") from None


def _gain(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise ArgumentTypeError(f"must be like jawOpen=1.2, not {text!r}") from None
