"""Nothing hangs on a dead worker, or on a reader that has stalled or gone."""

import os
import signal
import subprocess
from contextlib import suppress

import numpy as np
import psutil
import pytest
import soundfile

from stream_inv import Subscriber
from stream_inv.drivers.pool import Died, run_in_processes

from .conftest import ANY_PORT, COMMAND, frames_until_end, posix_only, run, wait_until
from .peers import ScriptedPublisher


def fill(descriptor):
    os.set_blocking(descriptor, False)
    for size in (4096, 1):
        with suppress(BlockingIOError):
            while True:
                os.write(descriptor, bytes(size))
    os.set_blocking(descriptor, True)


@pytest.fixture
def full_pipe():
    reading, writing = os.pipe()
    fill(writing)
    yield writing
    os.close(reading), os.close(writing)


def test_a_worker_that_dies_fails_only_the_job_that_it_held():
    jobs = [f"__import__('os')._exit({n})" if n in (3, 4, 17) else str(n) for n in range(30)]
    cleared = []
    results = dict(run_in_processes(eval, jobs, 2, lambda job, _: cleared.append(job)))
    assert [results[job] for job in jobs] == [Died(n) if n in (3, 4, 17) else n for n in range(30)]
    assert {jobs[3], jobs[4], jobs[17]} <= set(cleared)


def test_invert_names_the_file_whose_worker_was_killed(start, speech, tmp_path):
    for name, repeats in {"a": 300, "b": 1, "c": 1}.items():
        soundfile.write(tmp_path / f"{name}.wav", np.tile(speech, repeats), 16_000)
    process, out = start("invert", tmp_path, "-o", tmp_path / "out", "--jobs", 2), tmp_path / "out"
    large = wait_until(lambda: [p for p in out.glob(".*.part") if size_of(p) > 10**6], 120)
    psutil.Process(int(large[0].name[1:].split("-")[0])).kill()
    assert process.wait(120) == 1 and b"a.wav: the process" in process.stderr.read()
    assert sorted(path.name for path in out.iterdir()) == ["b.csv", "c.csv"]


def size_of(path):
    with suppress(OSError):
        return path.stat().st_size
    return 0


def test_invert_expands_wildcards(short_clip, tmp_path):
    for name in ("take [1] a.wav", "take [1] b.wav", "take 1 c.wav"):
        (tmp_path / name).write_bytes(short_clip.read_bytes())
    run("invert", tmp_path / "take [1] ?.w*", "-o", tmp_path / "out")
    assert sorted(path.stem for path in tmp_path.glob("out/*")) == ["take [1] a", "take [1] b"]


@posix_only
@pytest.mark.parametrize("output", ["standard output", "a named pipe with no reader"])
def test_listen_stops_although_its_output_is_blocked(start, full_pipe, tmp_path, output):
    os.mkfifo(tmp_path / "pipe.csv")
    options = [] if output == "standard output" else ["-o", tmp_path / "pipe.csv"]
    with ScriptedPublisher() as publisher:
        process = start("listen", publisher.endpoint, *options, stdout=full_pipe)
        publisher.await_subscriber()
        publisher.frames(100)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        process.terminate()
        assert process.wait(20) == 0


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
def test_invert_stops_although_its_output_is_blocked(start, speech, tmp_path, name):
    soundfile.write(tmp_path / "in.wav", np.tile(speech, 4), 16_000)
    process = start("invert", tmp_path / "in.wav", "-o", "/dev/stdout", stdout=subprocess.PIPE)
    process.stdout.readline()
    wait_until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
    process.send_signal(number := getattr(signal, name))
    assert process.wait(20) == 128 + number and not process.stderr.read()


@posix_only
def test_the_demo_plays_and_stops_although_its_output_is_blocked(start, full_pipe):
    demo = start("demo", "--no-browser", stdout=full_pipe)
    with Subscriber(demo.endpoints[1]) as subscriber:
        wait_until(lambda: subscriber.receive(20).seq > 50)
    demo.terminate()
    assert demo.wait(20) == 0


@posix_only
def test_a_frozen_terminal_holds_up_no_frame(short_clip):
    import termios

    screen, terminal = os.openpty()
    command = [*COMMAND, "live", "--bind", ANY_PORT, "--input", short_clip, "--wait-for-subscriber"]
    with subprocess.Popen(command, stderr=terminal) as live, open(screen, "rb", 0) as lines:
        try:
            endpoint = lines.readline().decode().split(" on ")[1].split(",")[0]
            termios.tcflow(terminal, termios.TCOOFF)  # as Ctrl-S does
            with Subscriber(endpoint) as subscriber:
                assert len(frames_until_end(subscriber)) == 126 and not subscriber.cut_off
            assert live.wait(20) == 0
        finally:
            live.kill()
            os.close(terminal)


def test_listen_ends_quietly_when_its_reader_has_had_enough(start):
    with ScriptedPublisher() as publisher:
        process = start("listen", publisher.endpoint, stdout=subprocess.PIPE)
        publisher.await_subscriber()
        publisher.frames(1)
        assert process.stdout.readline().startswith(b"time,jaw_x,")
        process.stdout.close()
        publisher.frames(1000)
        assert process.wait(20) == 0 and not process.stderr.read()
