"""What the page is sent: the frames since last time, the newest placed on the nominal tract."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from stream_inv.anatomy import CHANNELS, PALATE_X, PALATE_Y, REST, stop_at_contact, to_nominal
from stream_inv.arrays import Affine
from stream_inv.serving.subscriber import Frame, Subscriber
from stream_inv.serving.wire import Body, known_fields

_MOST_FRAMES = 400  # the traces show no more


def updates(subscriber: Subscriber, patience: float = 0.25) -> Iterator[dict[str, Any]]:
    """One for each arrival, and an empty one after `patience` seconds without."""
    palate = np.column_stack([PALATE_X, PALATE_Y]).tolist()
    yield {"anatomy": {"channels": CHANNELS, "rest": REST.tolist(), "palate": palate}}
    meta, placement = None, None
    while True:
        frames: deque[Frame] = deque(maxlen=_MOST_FRAMES)
        while frame := subscriber.receive(0 if frames else patience):
            frames.append(frame)
        status = subscriber.status and known_fields("status", subscriber.status)
        update: dict[str, Any] = {"status": status, "ended": subscriber.ended}
        if subscriber.meta and (known := known_fields("meta", subscriber.meta)) != meta:
            update["meta"] = meta = known
            placement = None
        if frames and meta and len(frames[-1].position) == len(meta["channels"]):
            newest, placement = frames[-1], placement or _placement(meta, frames[-1])
            update["tract"] = stop_at_contact(placement(newest.position)).round(2).tolist()
            update["shapes"], update["speech"] = newest.shapes, newest.speech
            update["frames"] = [
                [f.time, *np.round([f.position, f.std], 2).tolist()] for f in frames
            ]
        yield update


def _placement(meta: Body, first: Frame) -> Affine:
    """A publisher that describes no speaker is taken to start at rest, and to move about 2 mm."""
    if meta.get("nominal") and tuple(meta["channels"]) == CHANNELS:
        return Affine(np.eye(len(CHANNELS)), np.zeros(len(CHANNELS)))
    rest, deviation = (
        np.array(meta[key], float) if len(meta.get(key) or ()) == len(usual) else usual
        for key, usual in (("rest", first.position), ("deviation", np.full(len(first.std), 2.0)))
    )
    return to_nominal(meta["channels"], rest, deviation)
