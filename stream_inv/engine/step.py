"""The compiled step: from samples to frames, for any number of streams.

Live use, files, evaluation and the server all run this. Frames go through the stages in blocks, so
that they share each fetch of the weights, but none is changed by the others in its block.
"""

import math

from stream_inv.anatomy.tract import stop_channels
from stream_inv.arrays.basics import (
    BLOCK,
    Booleans,
    DoubleRows,
    Doubles,
    FloatRows,
    Floats,
    copy,
)
from stream_inv.arrays.dense import apply
from stream_inv.compiler import compiled, entry
from stream_inv.engine.pipeline import Batch, Pipeline, Stream
from stream_inv.estimators.neighbours import regress
from stream_inv.estimators.search import nearest
from stream_inv.estimators.smoother import observe, smooth
from stream_inv.frontend.features import extract
from stream_inv.frontend.framer import fill
from stream_inv.frontend.mfcc import next_cepstra
from stream_inv.frontend.voice import follow_voice


@entry
def step(
    batch: Batch,
    samples: Doubles,
    position: DoubleRows,
    std: DoubleRows,
    speech: Booleans,
    outputs: FloatRows,
) -> None:
    """Does what is planned for each stream. `position` must come as zeros."""
    pipeline, turn, count = batch.pipeline, 0, BLOCK
    while count == BLOCK:
        turn, count = _cut_block(pipeline, batch.streams, samples, turn)
        features = extract(pipeline.features, pipeline.cepstra[:count])
        rows = apply(pipeline.head, features, False)
        for row in range(count):
            _observe(pipeline, pipeline.owners[row], rows[row : row + 1], pipeline.cepstra[row])
        for row in range(count):
            _give(pipeline, pipeline.owners[row], pipeline.lag, position, std, outputs)
    for stream in batch.streams:
        fill(stream.framer, samples[stream.schedule.start : stream.schedule.stop])
        _give(pipeline, stream, 0, position, std, outputs)  # any still owed end the stream
    for row in range(len(speech)):
        speech[row] = outputs[row, pipeline.speech] > 0


@compiled
def _cut_block(
    pipeline: Pipeline, streams: list[Stream], samples: Doubles, turn: int
) -> tuple[int, int]:
    """Takes cepstra from the streams in turn. Returns whose turn is next, and the rows filled."""
    count = idle = 0
    while count < BLOCK and idle < len(streams):
        stream, turn, idle = streams[turn], (turn + 1) % len(streams), idle + 1
        schedule = stream.schedule
        if schedule.windows:
            own = samples[schedule.start : schedule.stop]
            schedule.start += next_cepstra(pipeline.mfcc, stream.framer, own, stream.cepstra)
            schedule.windows -= 1
        elif schedule.repeats:
            schedule.repeats -= 1
        else:
            continue
        copy(stream.cepstra, pipeline.cepstra[count])
        pipeline.owners[count], pipeline.features.states[count] = stream, stream.features
        count, idle = count + 1, 0
    return turn, count


@compiled
def _observe(pipeline: Pipeline, stream: Stream, row: FloatRows, cepstra: Floats) -> None:
    """Gives one row of the head to the estimators, and keeps its outputs."""
    if stream.to_skip:
        stream.to_skip -= 1
        return
    waiting = stream.outputs[stream.smoothers[0].seen % len(stream.outputs)]
    copy(row[0][pipeline.observed : pipeline.head.outputs], waiting)
    voice, heard = pipeline.voice, stream.voice
    if voice and heard:
        if waiting[pipeline.speech] > 0:
            follow_voice(voice, heard, cepstra)
        waiting[pipeline.novelty] = heard.novelty
    for which in range(len(pipeline.smoothers)):
        smoother, distances, found = pipeline.smoothers[which], pipeline.distances, pipeline.found
        observation = pipeline.observation[: len(smoother.innovation)]
        if which == 0 and pipeline.neighbours and pipeline.search:
            nearest(pipeline.search, row[0], distances, found)
            regress(pipeline.neighbours, row, distances, found, observation)
        else:
            copy(row[0][: pipeline.observed], observation)
        observe(smoother, stream.smoothers[which], observation)


@compiled
def _give(
    pipeline: Pipeline,
    stream: Stream,
    lag: int,
    position: DoubleRows,
    std: DoubleRows,
    outputs: FloatRows,
) -> None:
    """Writes the frames that are still planned and that are at least `lag` old."""
    first = stream.schedule.first
    count = min(stream.schedule.last - first, stream.smoothers[0].seen - lag - stream.given)
    if count <= 0:
        return
    means, stds = position[first : first + count], std[first : first + count]
    for which in range(len(pipeline.smoothers)):
        smooth(pipeline.smoothers[which], stream.smoothers[which], stream.given, means, stds)
    for row in range(count):
        copy(stream.outputs[(stream.given + row) % len(stream.outputs)], outputs[first + row])
        _complete(pipeline, means[row], stds[row], outputs[first + row])
    stream.schedule.first, stream.given = first + count, stream.given + count


@compiled
def _complete(pipeline: Pipeline, position: Doubles, std: Doubles, outputs: Floats) -> None:
    """From the smoothers' sum to the frame that users see."""
    rest, freedom = pipeline.rest, 1.0
    if pipeline.moving >= 0:
        freedom = min(max(outputs[pipeline.moving], 0.0), 1.0)
    copy(pipeline.error, std)
    for channel in range(len(rest)):
        mean = position[channel] / len(pipeline.smoothers)
        position[channel] = rest[channel] + freedom * (mean - rest[channel])
        if pipeline.log_spread >= 0:
            std[channel] *= math.exp(outputs[pipeline.log_spread + channel])
    for channel in range(len(rest) if pipeline.voice else 0):
        added = outputs[pipeline.novelty] * pipeline.deviation[channel] ** 2
        std[channel] = math.sqrt(std[channel] ** 2 + added)
    if pipeline.contact:
        stop_channels(position)
