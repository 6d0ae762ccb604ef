"""Hands the engine's frames to a stream's sinks."""

from collections.abc import Sequence
from contextlib import ExitStack

from stream_inv.animation.shapes import Blendshapes
from stream_inv.engine.frames import Frames
from stream_inv.engine.inverter import Joint, frames_of
from stream_inv.serving.frame_packer import pack_values
from stream_inv.sinks.protocol import Movement, Sink, methods
from stream_inv.sinks.zeromq import PublishedStream


class Fanout:
    """The shapes are worked out here, once for all the sinks."""

    __slots__ = ("_hop_us", "_next", "_only_published", "_shapes", "_sinks", "listeners")

    def __init__(self, sinks: Sequence[Sink], frame_rate: float, shapes: Blendshapes) -> None:
        self._sinks, self._shapes, self._hop_us = sinks, shapes.fresh(), round(1e6 / frame_rate)
        self._next = 0  # frame number
        self.listeners = methods(sinks, "hear")
        only = sinks[0] if len(sinks) == 1 else None
        self._only_published = only if isinstance(only, PublishedStream) else None

    def write(self, frames: Frames, gap: bool = False, stamps_us: list[int] | None = None) -> None:
        """`gap` marks the first frame as following lost audio, as a jump in time does by itself."""
        position, first, hop = frames.position, frames.first, self._hop_us
        if not (count := len(position)):
            return
        gap, self._next = gap or first != self._next, first + count
        times = range(first * hop, self._next * hop, hop)
        movement = Movement(times, position, frames.std, frames.speech, None, gap, stamps_us)
        for sink in self._sinks:
            if sink.needs_shapes and movement.weights is None:
                movement.weights = self._shapes(frames)
                if (logits := frames.phone_logits) is not None:
                    movement.phones = logits.argmax(1)
            sink.write(movement)

    def close(self) -> None:
        with ExitStack() as stack:  # each is closed, whatever the others do
            for sink in self._sinks:
                stack.callback(sink.close)


def write_together(fanouts: Sequence[Fanout], joints: Sequence[Joint]) -> None:
    """`fanout.write` of each one's share. Those that only publish are packed in one go."""
    for every, shares in joints:
        values, others, used = pack_values(every.position, every.std, every.speech), [], 0
        for share in shares:
            index, first, start, stop = share
            fanout = fanouts[index]
            published, hop = fanout._only_published, fanout._hop_us
            if not published or published.has_extras or first != fanout._next:
                others.append((fanout, frames_of(share, every)))
                continue
            for _ in range(start - used):
                next(values)
            fanout._next, used = first + stop - start, stop
            published.send_frames(range(first * hop, fanout._next * hop, hop), values)
        for fanout, frames in others:  # last, since they pack into the same buffer
            fanout.write(frames)
