"""Types of value."""

import math
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable


def number(kind: type, least: float, most: float = math.inf) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= (value := kind(text)) <= most:
            limit = f"from {least} to {most}" if most < math.inf else f"at least {least}"
            raise ArgumentTypeError(f"must be {limit}, not {text}")
        return value

    return number


def add_force(parser: ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace any file but an input")
