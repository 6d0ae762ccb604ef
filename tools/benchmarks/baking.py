"""`bake`, beside Rhubarb Lip Sync if `rhubarb` is on the path; and the cost of a frame's shapes."""

import shutil
import subprocess
import time
from functools import partial

import numpy as np
import soundfile

from stream_inv import Blendshapes, Inverter
from tests.avatars import small_avatar

from .commands import _run
from .timing import call_times, chunks_of, table

_TARGETS = 67  # as on a Ready Player Me head


def bake(inputs):
    names = [*Blendshapes.names, *map(str, range(_TARGETS))][:_TARGETS]
    avatar, rows = small_avatar(inputs.work / "avatar.glb", head=names), []

    def row(name, audio, seconds):
        length = soundfile.info(audio).duration
        rows.append([name, length, seconds, length / seconds])

    long, short = inputs.recording(600), inputs.recording(60)
    for kind, audio in [
        *((kind, long) for kind in "tsv json vrma glb csv".split()),
        ("tsv", short),
    ]:
        options = ["-o", inputs.work / f"baked.{kind}", "--force"]
        options += ["--avatar", avatar] * (kind == "glb")
        row(f"`bake` to .{kind}", audio, _run(inputs.releases[0], "bake", audio, *options)[0])
    for recogniser in ("pocketSphinx", "phonetic") if shutil.which("rhubarb") else ():
        command = ["rhubarb", "-q", "--threads", "1", "-r", recogniser, short]
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        row(f"Rhubarb, {recogniser}, one thread", short, time.perf_counter() - start)
    table("`bake`", ["Whole command", "Speech, s", "Time, s", "Times real time"], rows)

    frames = [each for each in map(Inverter().push, chunks_of(inputs.speech(10), 160)) if len(each)]
    streams = [shapes.fresh() for shapes in [Blendshapes()] * 200]
    times = call_times(partial(_each, streams), frames) / len(streams)
    table("Shapes", ["A frame at a time", "µs a frame"], [["200 streams", np.median(times)]])


def _each(streams, frames):
    for shapes in streams:
        shapes(frames)
