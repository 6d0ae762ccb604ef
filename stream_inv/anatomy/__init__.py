"""The channels, the phones, and the nominal vocal tract."""

from stream_inv.anatomy.phones import PHONES
from stream_inv.anatomy.tract import (
    ARTICULATORS,
    CHANNELS,
    PALATE_X,
    PALATE_Y,
    REST,
    palate_height,
    stop_at_contact,
    to_nominal,
)

MOST_CHANNELS = 32  # in a model, which may have channels of its own beside or in place of CHANNELS

__all__ = [
    "ARTICULATORS",
    "CHANNELS",
    "MOST_CHANNELS",
    "PALATE_X",
    "PALATE_Y",
    "PHONES",
    "REST",
    "palate_height",
    "stop_at_contact",
    "to_nominal",
]
