"""What each stream is to do in the next step, worked out first so that its results can be sized."""

from dataclasses import dataclass

from stream_inv.compiler import Struct, entry
from stream_inv.frontend.framer import Framing, frames_within, windows_whole


@dataclass(eq=False)
class Schedule(Struct):
    framing: Framing
    wait: int  # frames, as in `Pipeline`
    lag: int

    # Planned so far.
    all_samples: int = 0
    all_windows: int = 0
    all_frames: int = 0

    # The next step's work, which it uses up.
    start: int = 0  # this stream's part of the samples
    stop: int = 0
    windows: int = 0
    repeats: int = 0  # of the last window, so that the features catch up when the stream ends
    first: int = 0  # this stream's rows of the results, the last excluded
    last: int = 0


@entry
def plan(schedule: Schedule, start: int, stop: int, row: int, ending: int) -> int:
    """Plans a step over these samples, with results from `row`, and returns how many there will be.

    When `ending`, the samples are not the stream's but silence that empties the resampler.
    """
    if ending:
        windows = max(frames_within(schedule.framing, schedule.all_samples), schedule.all_windows)
        frames, schedule.repeats = windows, schedule.wait if windows else 0
    else:
        schedule.all_samples += stop - start
        windows = windows_whole(schedule.framing, schedule.all_samples)
        frames = max(windows - schedule.wait - schedule.lag, 0)
    schedule.start, schedule.stop, schedule.windows = start, stop, windows - schedule.all_windows
    schedule.first, schedule.last = row, row + frames - schedule.all_frames
    schedule.all_windows, schedule.all_frames = windows, frames
    return schedule.last - row
