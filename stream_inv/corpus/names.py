"""The names that labs give to sensors."""

import re

from stream_inv.anatomy import ARTICULATORS

_SHORT = {
    "ul": "upper_lip",
    "ll": "lower_lip",
    "li": "jaw",
    "lowerincisor": "jaw",
    "tt": "tongue_tip",
    "tb": "tongue_body",
    "td": "tongue_dorsum",
    "tr": "tongue_dorsum",
    "v": "velum",
}
_NAMES = _SHORT | {name.replace("_", ""): name for name in ARTICULATORS}


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def articulator(name: str) -> str | None:
    """The product's name for "TT", "Tongue tip" and the like."""
    return _NAMES.get(plain(name))


def split_axis(column: str) -> tuple[str, int] | None:
    """ "TT_x" as ("tt", 0)."""
    name = plain(column)
    return (name[:-1], "xyz".index(name[-1])) if name.endswith(("x", "y", "z")) else None
