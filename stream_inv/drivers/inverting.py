"""One audio file's frames, in bounded memory, and their table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from stream_inv.animation.shapes import Blendshapes
from stream_inv.corpus.sound import Sound, open_sound
from stream_inv.drivers.batch import Job
from stream_inv.engine.frames import Frames
from stream_inv.engine.inverter import Inverter
from stream_inv.progress import progress_bar
from stream_inv.sinks.columns import Columns
from stream_inv.sinks.fanout import Fanout
from stream_inv.sinks.formats import FORMATS


@contextmanager
def inverted(
    job: Job, make_inverter: Callable[[int], Inverter], channel: int | None
) -> Iterator[tuple[Inverter, Iterator[Frames]]]:
    """The inverter for the job's audio, and all its frames, block by block."""
    with open_sound(job.audio, channel) as sound:
        inverter = make_inverter(sound.rate)
        yield inverter, _blocks(sound, inverter, job.alone)


def _blocks(sound: Sound, inverter: Inverter, show_progress: bool) -> Iterator[Frames]:
    bar = progress_bar("inverting", total=sound.length, unit_scale=True) if show_progress else None
    for block in sound:
        yield inverter.push(block)
        if bar is not None:
            bar.update(len(block))
    yield inverter.flush()


@dataclass(frozen=True)
class TableWriter:
    make_inverter: Callable[[int], Inverter]
    channel: int | None
    kind: str
    columns: Columns
    shapes: Blendshapes

    def __call__(self, job: Job, file: BinaryIO) -> None:
        with inverted(job, self.make_inverter, self.channel) as (inverter, blocks):
            table = FORMATS[self.kind].open(file, self.columns, True)
            sinks = Fanout([table], inverter.frame_rate, self.shapes)
            for frames in blocks:
                sinks.write(frames)
            sinks.close()
