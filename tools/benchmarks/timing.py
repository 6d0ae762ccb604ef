"""Clocks and tables."""

import subprocess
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


def race(steps, chunks, turn=250):
    """Each one's median µs a call. They take turns, so a noisy moment falls on all alike."""
    times = {name: [] for name in steps}
    for start in range(0, len(chunks), turn):
        for name, step in steps.items():
            times[name].extend(call_times(step, chunks[start : start + turn]))
    return {name: float(np.median(values)) for name, values in times.items()}


def run_command(*arguments, program=STREAM_INV):
    """Seconds and peak MB of a whole command, with its child processes."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([*program, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, usage(process)[1])
        time.sleep(0.01 if time.perf_counter() - start < 2 else 0.1)
    if process.returncode:
        raise SystemExit(f"{arguments} failed")
    return time.perf_counter() - start, peak


def usage(process):
    """CPU seconds and resident MB of a process and its children."""
    try:
        family = [process, *process.children(recursive=True)]
        seconds = sum(sum(member.cpu_times()[:2]) for member in family)
        return seconds, sum(member.memory_info().rss for member in family) / 1e6
    except psutil.NoSuchProcess:
        return 0, 0


def table(title, header, rows):
    print(f"\n### {title}\n\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        cells = (
            f"{c:,.{0 if c >= 100 else 1 if c >= 10 else 2}f}" if isinstance(c, float) else c
            for c in row
        )
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
