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

__all__ = [
    "ARTICULATORS",
    "CHANNELS",
    "PALATE_X",
    "PALATE_Y",
    "PHONES",
    "REST",
    "palate_height",
    "stop_at_contact",
    "to_nominal",
]
