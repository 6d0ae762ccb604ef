"""Takes what someone says at a prompt, however long they wait before it."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from stream_inv.arrays import Array
from stream_inv.audio.sources import Block, Lost, Source
from stream_inv.engine.inverter import Inverter
from stream_inv.errors import InputError

_SHORTEST_S, _PAUSE_S, _PATIENCE_S = 0.15, 0.3, 20


def utterances(source: Source, inverter: Inverter) -> Iterator[Array]:
    """Each stretch of speech, with the quiet round it, once a pause has ended it."""
    blocks = deque[Array]()
    spoken = quiet = waited = 0.0  # seconds
    for event in source.events(inverter.samples_needed):
        if isinstance(event, Lost):
            raise InputError(f"{source.name}: {event.reason}")
        if not isinstance(event, Block):
            continue
        blocks.append(event.samples)
        waited += len(event.samples) / source.rate
        for speech in inverter.push(event.samples).speech:
            spoken += speech / inverter.frame_rate
            quiet = 0 if speech else quiet + 1 / inverter.frame_rate
        if quiet >= _PAUSE_S:
            if spoken >= _SHORTEST_S:
                yield np.concatenate(blocks)
                waited = 0
            spoken = 0  # less than that was a click or a breath
            while sum(map(len, blocks)) > _PAUSE_S * source.rate:
                blocks.popleft()
        if waited > _PATIENCE_S:
            missing = "pause" if spoken >= _SHORTEST_S else "voice"
            raise InputError(f"{source.name}: no {missing} was heard for {_PATIENCE_S} s")
