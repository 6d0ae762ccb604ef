"""`Inverter.push`, beside the earlier release's."""

import platform
from contextlib import ExitStack
from functools import partial

import numpy as np

from stream_inv import Inverter

from .timing import call_times, chunks_of, race, table

# Holds the compiled step, OpenBLAS and NumPy to what a processor without AVX-512 has.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL",
}
# Each row's sample rate, chunk in ms, pause in seconds, and seconds of audio.
PACES = {
    "**Real pace**: 48 kHz, one chunk every 10 ms": (48_000, 10, 0.01, 6),
    "Tight loop, 48 kHz": (48_000, 10, 0, 20),
    "Tight loop, 44.1 kHz": (44_100, 10, 0, 20),
    "Tight loop, 16 kHz": (16_000, 10, 0, 20),
    "Chunks of 1 ms, 16 kHz": (16_000, 1, 0, 10),
    "Chunks of 1 s, 16 kHz": (16_000, 1000, 0, 60),
}


def push(inputs):
    rows, x86 = [[name] for name in PACES], platform.machine() in ("x86_64", "AMD64")
    for variables in [{}, AVX2][: 1 + x86]:
        with ExitStack() as stack:
            both = [stack.enter_context(each.contestant(**variables)) for each in inputs.releases]
            for row, (rate, size, pause, seconds) in zip(rows, PACES.values(), strict=True):
                chunks = chunks_of(inputs.speech(seconds, rate, unseen=True), rate * size // 1000)
                times = race([partial(each, (rate,)) for each in both], chunks, pause)
                # Most chunks of 1 ms complete no frame, so their median would leave out the work.
                now, earlier = (np.mean if size < 10 else np.median)(times, axis=1) * 10 / size
                row += [now, earlier, earlier / now]
    header = ["µs for each 10 ms of audio", "Now", "Earlier", "Ratio"]
    table("`push`", header + ["Now, AVX2", "Earlier, AVX2", "Ratio"] * x86, rows)


def settings(inputs):
    lags, chunks = (-20, 10, 50, 200, "full"), chunks_of(inputs.speech(15, unseen=True), 160)
    rows = [[f"`{method}`"] for method in ("kalman", "knn", "fusion")]
    for row in rows:
        inverters = (Inverter(method=row[0].strip("`"), lag_ms=lag) for lag in lags)
        row += [np.median(call_times(inverter.push, chunks)) for inverter in inverters]
    table("Methods and lags", ["µs for a 10 ms chunk in a tight loop", *map(str, lags)], rows)
