"""The compiled step: from samples to frames, for any number of streams.

Live use, files, evaluation and the server all run this. Frames go through the stages in blocks, so
that they share each fetch of the weights, but none is changed by the others in its block.
"""

import math

from stream_inv.anatomy.tract import stop_channels
from stream_inv.arrays.basics import (
    BLOCK,
    DoubleRows,
    Doubles,
    FloatRows,
    Floats,
    IntegerRows,
    Integers,
    copy,
)
from stream_inv.arrays.dense import apply
from stream_inv.compiler import compiled, entry
from stream_inv.engine.pipeline import Pipeline, Stream
from stream_inv.estimators.neighbours import regress
from stream_inv.estimators.search import nearest
from stream_inv.estimators.smoother import observe, smooth
from stream_inv.frontend.features import extract
from stream_inv.frontend.framer import fill
from stream_inv.frontend.mfcc import next_cepstra

# The columns of a job, which says what one stream is to do. The step uses them up as it goes.
START, STOP = 0, 1  # its part of the samples
WINDOWS = 2  # how many to cut
REPEATS = 3  # how often to repeat the last, so that the features catch up at the stream's end
FIRST, LAST = 4, 5  # its rows of the results, the last excluded


@entry
def step(
    pipeline: Pipeline,
    streams: tuple[Stream, ...],
    jobs: IntegerRows,
    samples: Doubles,
    position: DoubleRows,
    std: DoubleRows,
    outputs: FloatRows,
) -> None:
    """Does each stream's job. `position` must come as zeros."""
    turn, count = 0, BLOCK
    while count == BLOCK:
        turn, count = _cut_block(pipeline, streams, jobs, samples, turn)
        features = extract(pipeline.features, pipeline.feature_states, pipeline.cepstra[:count])
        rows, owners = apply(pipeline.head, features, False), pipeline.owners[:count]
        for row in range(count):
            _observe(pipeline, streams[owners[row]], rows[row : row + 1])
        for owner in owners:
            _give(pipeline, streams[owner], jobs[owner], pipeline.lag, position, std, outputs)
    for owner in range(len(streams)):
        stream, job = streams[owner], jobs[owner]
        fill(stream.framer, samples[job[START] : job[STOP]])
        _give(pipeline, stream, job, 0, position, std, outputs)  # any still owed end the stream


@compiled
def _cut_block(
    pipeline: Pipeline, streams: tuple[Stream, ...], jobs: IntegerRows, samples: Doubles, turn: int
) -> tuple[int, int]:
    """Takes cepstra from the streams in turn. Returns whose turn is next, and the rows filled."""
    count = idle = 0
    while count < BLOCK and idle < len(streams):
        stream, job = streams[turn], jobs[turn]
        idle += 1
        if job[WINDOWS] or job[REPEATS]:
            if job[WINDOWS]:
                own = samples[job[START] : job[STOP]]
                job[START] += next_cepstra(pipeline.mfcc, stream.framer, own, stream.cepstra)
            job[WINDOWS if job[WINDOWS] else REPEATS] -= 1
            copy(stream.cepstra, pipeline.cepstra[count])
            pipeline.owners[count], pipeline.feature_states[count] = turn, stream.features
            count, idle = count + 1, 0
        turn = (turn + 1) % len(streams)
    return turn, count


@compiled
def _observe(pipeline: Pipeline, stream: Stream, row: FloatRows) -> None:
    """Gives one row of the head to the estimators, and keeps its outputs."""
    if stream.to_skip:
        stream.to_skip -= 1
        return
    waiting = stream.outputs[stream.smoothers[0].seen % len(stream.outputs)]
    copy(row[0][pipeline.observed : pipeline.head.outputs], waiting)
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
    job: Integers,
    lag: int,
    position: DoubleRows,
    std: DoubleRows,
    outputs: FloatRows,
) -> None:
    """Writes the frames that the job still wants and that are at least `lag` old."""
    first = job[FIRST]
    count = min(job[LAST] - first, stream.smoothers[0].seen - lag - stream.given)
    if count <= 0:
        return
    means, stds = position[first : first + count], std[first : first + count]
    for which in range(len(pipeline.smoothers)):
        smooth(pipeline.smoothers[which], stream.smoothers[which], stream.given, means, stds)
    for row in range(count):
        copy(stream.outputs[(stream.given + row) % len(stream.outputs)], outputs[first + row])
        _complete(pipeline, means[row], stds[row], outputs[first + row])
    job[FIRST], stream.given = first + count, stream.given + count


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
    if pipeline.contact:
        stop_channels(position)
