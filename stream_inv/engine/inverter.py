"""Audio in, frames out."""

from collections import defaultdict
from collections.abc import Sequence
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from stream_inv.arrays import Array
from stream_inv.audio.pcm import to_mono
from stream_inv.engine.frames import Frames
from stream_inv.engine.pipeline import Estimates, Lag, State, shared_pipeline
from stream_inv.frontend.framer import Framer
from stream_inv.frontend.resampler import RATE, check_rate, resampler_delay_ms
from stream_inv.model.parameters import Model
from stream_inv.model.storage import load_model

_LONGEST_BLOCK = 65_536  # samples taken at a time: bounds the memory that one push works in


class Inverter:
    """Follows one stream of speech. The result does not depend on how the audio is cut.

    >>> inverter = Inverter(sample_rate=48_000)
    >>> frames = inverter.push(np.zeros(4_800))
    >>> frames.position.shape
    (8, 14)

    model: a file or a loaded model; by default the built-in one.
    method: "kalman", "knn" or "fusion"; by default the model's best.
    lag_ms: the look-ahead, or "full"; by default 10, or the least that the model needs.
    exact_search: compare each frame with every stored one, which is far slower.
    """

    _start: int

    def __init__(
        self,
        sample_rate: float = RATE,
        model: Model | str | PathLike[str] | None = None,
        method: str | None = None,
        lag_ms: Lag = None,
        *,
        exact_search: bool = False,
    ) -> None:
        self.sample_rate = check_rate(sample_rate)
        self.model = model if isinstance(model, Model) else load_model(model)
        self._pipeline = shared_pipeline(self.model, method, lag_ms, exact_search)
        self.channels, self.method = list(self.model.channels), self._pipeline.method
        self.lag_ms, self.frame_rate = self._pipeline.lag_ms, 1000 / self.model.hop_ms
        self.window_ms = 1000 * self.model.mfcc.window / RATE
        self.delay_ms = self.lag_ms + self.window_ms / 2 + resampler_delay_ms(self.sample_rate)
        self._mfcc = self.model.mfcc.__call__  # bound, which makes a quicker call
        self._hop = self.model.mfcc.hop
        no_position = np.empty((0, 1, len(self.channels)))
        no_cues = np.empty((0, 1, self.model.readouts[0].cues.outputs))
        self._nothing = no_position, no_position, no_cues
        self.reset()

    @property
    def samples_needed(self) -> int:
        """How many more samples complete the next analysis window."""
        return max(self._framer.needed, 0)

    def push(self, chunk: ArrayLike) -> Frames:
        """Take float or integer PCM, (samples,) or (samples, channels), and return what's ready."""
        samples = to_mono(chunk)
        if len(samples) > _LONGEST_BLOCK:
            starts = range(0, len(samples), _LONGEST_BLOCK)
            return Frames.join([self.push(samples[at : at + _LONGEST_BLOCK]) for at in starts])
        return self._advance(self._framer.push(samples))

    def flush(self) -> Frames:
        """End the stream and return its last frames. The next push begins a new one at time 0."""
        last = self._advance(self._framer.flush())
        frames = Frames.join([last, *map(self._frames, self._pipeline.finish(self._state))])
        self.reset()
        return frames

    def invert(self, recording: ArrayLike) -> Frames:
        """Every frame of a whole recording: `push`, then `flush`."""
        return Frames.join([self.push(recording), self.flush()])

    def skip(self, samples: int) -> Frames:
        """Pass over audio that was lost, keeping frame times true. Returns the frames before it."""
        if samples < self.sample_rate // 10:
            return self.push(np.zeros(samples))
        position = self._start + self._framer.received + samples
        frames = self.flush()
        self._next, into_frame = divmod(position * RATE, self.sample_rate * self._hop)
        self._framer.pad(into_frame // RATE)
        self._start = position
        return frames

    def reset(self) -> None:
        """Forget the stream so far."""
        mfcc = self.model.mfcc
        self._framer = Framer(self.sample_rate, mfcc.window, mfcc.hop, self._pipeline.lead)
        self._state = State()
        self._start = 0  # the framer's first sample in the stream
        self._next = 0  # frame number

    def _advance(self, windows: Array | None) -> Frames:
        if windows is None:
            return Frames(self._next, self._hop, self._nothing)
        return self._frames(self._pipeline.advance(self._state, self._mfcc(windows)))

    def _frames(self, estimates: Estimates | None, stream: int = 0) -> Frames:
        frames = Frames(
            self._next, self._hop, estimates or self._nothing, stream if estimates else 0
        )
        self._next += len(frames.position)
        return frames


def push_together(inverters: Sequence[Inverter], chunks: Sequence[ArrayLike]) -> list[Frames]:
    """`inverter.push(chunk)` for each pair, with the streams advancing in batched products."""
    batches = defaultdict(list)
    results: dict[int, Frames] = {}
    for index, (inverter, chunk) in enumerate(zip(inverters, chunks, strict=True)):
        windows, pipeline = inverter._framer.push(to_mono(chunk)), inverter._pipeline
        if windows is None:
            results[index] = inverter._frames(None)
        else:
            age = min(inverter._state.seen, pipeline.settled)
            batches[pipeline, age, len(windows)].append((index, inverter, windows))
    for (pipeline, _, count), batch in batches.items():
        state = State.join([inverter._state for _, inverter, _ in batch])
        windows = np.concatenate([each[2] for each in batch], axis=1)
        estimates = pipeline.advance(state, pipeline.model.mfcc(windows))
        for stream, (index, inverter, _) in enumerate(batch):
            inverter._state = state.stream(stream, inverter._state.seen + count)
            results[index] = inverter._frames(estimates, stream)
    return [results[index] for index in range(len(inverters))]
