"""Audio in, frames out."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
from numpy import ndarray, zeros  # with cold caches, each `np.` costs a push 2 µs
from numpy.typing import ArrayLike

from stream_inv.arrays import Array
from stream_inv.arrays.basics import softmax_rows
from stream_inv.arrays.big_endian import store_floats
from stream_inv.audio.pcm import Intake
from stream_inv.compiler.functions import DECLINED
from stream_inv.engine.frames import Frames
from stream_inv.engine.pipeline import Batch, Lag, Pipeline, Stream, lag_in_frames
from stream_inv.engine.samples import plain_samples
from stream_inv.engine.schedule import plan
from stream_inv.engine.step import step
from stream_inv.errors import InputError
from stream_inv.frontend.framer import Framing, samples_for, windows_whole
from stream_inv.frontend.resampler import RATE, check_rate, reach_of, resampler_delay_ms
from stream_inv.model.parameters import Model
from stream_inv.model.storage import load_model

_LONGEST_STEP = 2**18  # samples: other threads, and Ctrl-C, wait for a step to end
_BOOL, _FLOAT32 = np.dtype(bool), np.dtype(np.float32)

# A stream's place in the call, its first frame's number, and where its rows start and stop.
Share = tuple[int, int, int, int]
Joint = tuple[Frames, list[Share]]


class Inverter:
    """Follows one stream of speech. The result does not depend on how the audio is cut.

    >>> inverter = Inverter(sample_rate=48_000)
    >>> frames = inverter.push(np.zeros(4_800))
    >>> frames.position.shape
    (8, 14)

    sample_rate: in Hz, from 8,000 to 192,000.
    model: a file or a loaded model; by default the built-in one.
    method: "kalman", "knn" or "fusion"; by default the model's best.
    lag_ms: the look-ahead, or "full"; by default 10, or the least that the model needs.
    exact_search: compare each frame with every stored one, which is far slower.

    Making the first one loads the compiled step, so `push` never waits for that.
    """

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
        self.channels, self.method = list(self.model.channels), str(method or self.model.method)
        lag = lag_in_frames(self.model, lag_ms)
        self._pipeline = _shared_pipeline(self.model, self.method, lag, bool(exact_search))
        self.lag_ms, self.frame_rate = lag * self.model.hop_ms, 1000 / self.model.hop_ms
        self.window_ms = 1000 * self.model.mfcc.window / RATE
        self.delay_ms = self.lag_ms + self.window_ms / 2 + resampler_delay_ms(self.sample_rate)
        self.reset()

    @property
    def samples_needed(self) -> int:
        """How many more samples complete the next analysis window."""
        whole = windows_whole(self._framing, self._received)
        return samples_for(self._framing, whole + 1) - self._received

    @property
    def samples_taken(self) -> int:
        """How many of this stream's samples have been pushed or skipped."""
        return self._start + self._received

    def push(self, chunk: ArrayLike) -> Frames:
        """Take float or integer PCM, (samples,) or (samples, channels), and return what's ready."""
        if (samples := plain_samples(chunk)) is None:
            samples = self._intake.push(chunk)
        if len(samples) <= _LONGEST_STEP:
            return self._advance(samples)
        starts = range(0, len(samples), _LONGEST_STEP)
        return Frames.join([self._advance(samples[at : at + _LONGEST_STEP]) for at in starts])

    def flush(self) -> Frames:
        """End the stream and return its last frames. The next push begins a new one at time 0."""
        frames = self._advance(zeros(reach_of(self.sample_rate)), ending=True)
        self.reset()
        return frames

    def invert(self, recording: ArrayLike) -> Frames:
        """Every frame of a whole recording: `push`, then `flush`."""
        return Frames.join([self.push(recording), self.flush()])

    def skip(self, samples: int) -> Frames:
        """Pass over audio that was lost, keeping frame times true. Returns the frames before it."""
        if not (isinstance(samples, Integral) and samples >= 0):
            raise InputError(f"skip takes a whole number of samples from 0 up, not {samples!r}")
        if samples < self.sample_rate // 10:
            return self._advance(zeros(samples))
        position = self.samples_taken + int(samples)
        frames = self.flush()
        self._begin(position)
        return frames

    def reset(self) -> None:
        """Forget the stream so far."""
        self._intake = Intake(self.sample_rate)
        self._begin(0)

    def _begin(self, sample: int) -> None:
        """Start the stages afresh, with that sample of the stream as their first."""
        mfcc, self._start = self.model.mfcc, sample
        self._next, offset = divmod(sample * RATE // self.sample_rate, mfcc.hop)
        self._framing = Framing(
            self.sample_rate, mfcc.window, mfcc.hop, self._pipeline.lead, offset
        )
        self._stream = Stream(self._pipeline, self._framing)
        self._alone = Batch(self._pipeline, [self._stream])
        self._received = 0

    def _advance(self, samples: Array, ending: bool = False) -> Frames:
        first, ready = self._next, self._plan(0, len(samples), 0, ending)
        return _run(self.model, self._alone, samples, first, ready)

    def _plan(self, start: int, stop: int, row: int, ending: bool) -> int:
        ready = plan.bare(self._stream.schedule.address, start, stop, row, ending)
        self._received += stop - start
        self._next += ready
        return ready


def push_together(inverters: Sequence[Inverter], chunks: Sequence[ArrayLike]) -> list[Frames]:
    """`inverter.push(chunk)` for each pair, in one step. If one is refused, none moves.

    >>> inverters = [Inverter(16_000), Inverter(48_000)]
    >>> [len(frames) for frames in push_together(inverters, [np.zeros(4_800), np.zeros(4_800)])]
    [28, 8]
    """
    results = {
        share[0]: frames_of(share, every)
        for every, shares in push_jointly(inverters, chunks)
        for share in shares
    }
    return [results[index] for index in range(len(inverters))]


def push_jointly(inverters: Sequence[Inverter], chunks: Sequence[ArrayLike]) -> list[Joint]:
    """`push_together`, leaving the frames of the streams that share a pipeline in one piece."""
    if not len(inverters) == len(chunks) == len(set(inverters)):
        raise InputError("push_together takes one chunk for each inverter, and each inverter once")
    samples, edges = _joined(inverters, chunks)
    joints = []
    for pipeline in {inverter._pipeline for inverter in inverters}:
        streams, shares, row = [], [], 0
        for index, inverter in enumerate(inverters):
            if inverter._pipeline is pipeline:
                model, first, start = inverter.model, inverter._next, row
                row += inverter._plan(edges[index], edges[index + 1], row, False)
                streams.append(inverter._stream)
                shares.append((index, first, start, row))
        joints.append((_run(model, Batch(pipeline, streams), samples, 0, row), shares))
    return joints


def frames_of(share: Share, every: Frames) -> Frames:
    first, own = share[1], slice(*share[2:])
    position, std, speech, outputs = every.position, every.std, every.speech, every.outputs
    return Frames(first, every.hop, position[own], std[own], speech[own], outputs[own])


def _joined(inverters: Sequence[Inverter], chunks: Sequence[Any]) -> tuple[Array, list[int]]:
    """All the chunks' mono samples end to end, and the edges between them."""
    kinds = {type(chunk) is ndarray and chunk.ndim == 1 and chunk.dtype for chunk in chunks}
    alike = len(kinds) == 1 and False not in kinds
    if not alike or (samples := plain_samples(np.concatenate(chunks))) is None:
        checked = [each._intake.check(chunk) for each, chunk in zip(inverters, chunks, strict=True)]
        chunks = [each._intake.mix(chunk) for each, chunk in zip(inverters, checked, strict=True)]
        samples = np.concatenate([zeros(0), *chunks])
    return samples, [0, *accumulate(map(len, chunks))]


def _run(model: Model, batch: Batch, samples: Array, first: int, count: int) -> Frames:
    """The `count` frames that were planned, from contiguous float64 samples."""
    shape, record = (count, len(model.channels)), model.output_type
    position, std, speech = zeros(shape), zeros(shape), zeros(count, _BOOL)
    outputs = zeros((count, record.itemsize // 4), _FLOAT32)
    if step.bare(batch.address, samples, position, std, speech, outputs) == DECLINED:
        raise RuntimeError("a check failed in the compiled step")
    return Frames(first, model.mfcc.hop, position, std, speech, ndarray(count, record, outputs))


@lru_cache(maxsize=8)
def _shared_pipeline(model: Model, method: str, lag: float, exact_search: bool) -> Pipeline:
    """Gains and search indexes take a moment to build, so streams with one setting share them."""
    malformed = InputError("the model is malformed: its numbers give no finite result")
    try:
        with np.errstate(all="raise", under="ignore"):
            pipeline = Pipeline(model, method, lag, exact_search)
    except np.linalg.LinAlgError, FloatingPointError:
        raise malformed from None
    _load_entries()
    # A model file can hold any numbers, so try them on a few frames.
    stream = Stream(pipeline, Framing(RATE, model.mfcc.window, model.mfcc.hop))
    tones = np.sin(np.arange(4 * model.mfcc.hop) ** 1.5)
    for samples, ending in ((tones, False), (tones[:0], True)):
        ready = plan(stream.schedule, 0, len(samples), 0, ending)
        frames = _run(model, Batch(pipeline, [stream]), samples, 0, ready)
        if not np.isfinite([frames.position, frames.std]).all():
            raise malformed
    return pipeline


def _load_entries() -> None:
    """Those that a stream's audio and frames may come to need, so that none waits for them."""
    plain_samples(zeros(0, np.int16))
    intake = Intake(RATE)
    intake.push(zeros((0, 2))), intake.push(zeros((0, 2), _FLOAT32))
    _ = softmax_rows.bare, store_floats.bare
