"""Clocks and tables."""

import sys
import time

import numpy as np
import psutil

STREAM_INV = [sys.executable, "-m", "stream_inv"]


def chunks_of(audio, size):
    return [audio[start : start + size] for start in range(0, len(audio) - size + 1, size)]


def call_times(step, chunks, pause=0.0):
    """Microseconds for each call. After a pause, caches are as cold as they are live."""
    times = []
    for chunk in chunks:
        if pause:
            time.sleep(pause)
        start = time.perf_counter()
        step(chunk)
        times.append(time.perf_counter() - start)
    return 1e6 * np.array(times)


def race(timers, chunks, pause=0.0):
    """(timers, chunks) µs. They take turns, so that a noisy moment falls on all alike."""
    times, turn = [[] for _ in timers], 50 if pause else 250
    for start in range(0, len(chunks), turn):
        for own, timer in zip(times, timers, strict=True):
            own.extend(timer(chunks[start : start + turn], pause))
    return np.array(times)


def usage(process):
    """CPU seconds and resident MB of a process and its children."""
    try:
        family = [process, *process.children(recursive=True)]
        seconds = sum(sum(member.cpu_times()[:2]) for member in family)
        return seconds, sum(member.memory_info().rss for member in family) / 1e6
    except psutil.NoSuchProcess:
        return 0.0, 0.0


def table(title, header, rows):
    print(f"\n### {title}\n\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        cells = (
            f"{c:,.{0 if c >= 100 else 1 if c >= 10 else 2}f}" if isinstance(c, float) else c
            for c in row
        )
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
