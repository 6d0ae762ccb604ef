"""The blendshapes that are made from a model's frames."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from stream_inv.animation.shapes import LONGEST_SMOOTHING_MS, Blendshapes
from stream_inv.cli.options.values import number
from stream_inv.engine.inverter import Inverter


def add_shapes(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("blendshapes").add_argument
    add("--strength", type=number(float, 0, 100), default=1.0, help="scales them all (default: 1)")
    add("--gain", type=_gain, action="append", default=[], metavar="SHAPE=GAIN", help="scales one")
    smoothing = number(float, 0, LONGEST_SMOOTHING_MS)
    add("--smooth", type=smoothing, default=0.0, metavar="MS", help="calmer, and so much later")
    add("--profile", type=Path, metavar="PROFILE", help="a voice's vowels, from calibrate")


def blendshapes(options: Namespace, inverter: Inverter) -> Blendshapes:
    return Blendshapes(
        inverter.model,
        options.strength,
        dict(options.gain),
        smooth_ms=options.smooth,
        profile=options.profile,
    )


def _gain(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise ArgumentTypeError(f"must be like jawOpen=1.2, not {text!r}") from None
