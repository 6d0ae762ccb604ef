"""Runs a stage over many recordings at once."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from stream_inv.arrays import Array

Stage = Callable[[Array, list[Array]], tuple[Array, list[Array]]]
_STREAMS, _BLOCK, _MOST_FRAMES = 48, 64, 65_536


def encode(stage: Stage, cepstra: Sequence[Array]) -> Iterator[tuple[int, Array]]:
    """Each recording's index and (frames, features), shortest first."""
    pending = sorted(range(len(cepstra)), key=lambda index: len(cepstra[index]))
    while pending:
        longest = len(cepstra[pending[:_STREAMS][-1]])
        count = min(_STREAMS, max(1, _MOST_FRAMES // longest))
        batch, pending = pending[:count], pending[count:]
        block = np.stack([at_lag(cepstra[i], 0, len(cepstra[batch[-1]])) for i in batch], axis=1)
        parts, memory = [], list[Array]()
        for start in range(0, len(block), _BLOCK):
            part, memory = stage(block[start : start + _BLOCK], memory)
            parts.append(part)
        for stream, index in enumerate(batch):
            yield index, np.concatenate([part[:, stream] for part in parts])[: len(cepstra[index])]


def at_lag(rows: Array, lag: int, frames: int | None = None) -> Array:
    """For each frame, the row that came `lag` frames later, or else the nearest that there is."""
    return rows.take(np.arange(frames or len(rows)) + lag, axis=0, mode="clip")
