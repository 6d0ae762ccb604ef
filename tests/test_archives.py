"""--resume and --scheduler."""

import importlib.util
import os
import shutil
import socket
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile

from stream_inv import Inverter
from stream_inv.cli.parser import build_parser
from stream_inv.drivers import ledger
from stream_inv.drivers.cluster import run_on_cluster
from stream_inv.model.storage import BUILTIN

from .conftest import needs, read_csv, refusal, run, wait_until
from .samples import mview_file

needs_dask = needs(importlib.util.find_spec("distributed"), "the dask extra")
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


@pytest.fixture(autouse=True)
def archive(tmp_path, monkeypatch, speech):
    monkeypatch.setenv("STREAM_INV_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    os.mkdir("in")
    for index, name in enumerate("abc"):
        soundfile.write(f"in/{name}.wav", speech[8_000 * index :][:8_000], 16_000)


def invert(*arguments):
    """In this process. Returns the names of the outputs that it wrote."""

    def versions():
        entries = os.scandir("out") if os.path.isdir("out") else []
        return {(each.name, each.inode(), each.stat().st_mtime_ns) for each in entries}

    before = versions()
    options = build_parser(["invert"]).parse_args(["invert", "in", "-o", "out", *arguments])
    options.run(options)
    return "".join(sorted(name[0] for name, *_ in versions() - before))


def test_resume_does_what_is_missing_or_stale_and_nothing_else(speech):
    assert [invert(), invert("--resume"), invert("--resume", "--jobs", "2")] == ["abc", "", ""]
    os.remove("out/a.csv")
    soundfile.write("in/d.wav", speech[:4_000], 16_000)
    assert invert("--resume") == "ad"
    soundfile.write("in/b.wav", speech[:9_000], 16_000)
    os.truncate("out/c.csv", 2_000)
    assert invert("--resume") == "bc" and len(read_csv("out/c.csv")) == 51
    assert invert() == "abcd"


@pytest.mark.skipif(os.name != "posix", reason="Windows has no status time")
def test_an_input_that_keeps_its_size_and_date_is_still_seen_to_change():
    invert()
    status = os.stat("in/a.wav")
    shutil.copyfile("in/b.wav", "in/a.wav")
    os.utime("in/a.wav", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert invert("--resume") == "a"


def test_other_settings_another_model_or_another_program_make_it_all_again(monkeypatch):
    shutil.copy(BUILTIN, "my.model")
    for settings in ([], ["--lag", "10"], ["--shapes"], [], ["--model", "my.model"]):
        assert [invert("--resume", *settings) for _ in range(2)] == ["abc", ""]
    os.utime("my.model", (0, 0))
    assert invert("--resume", *settings) == "abc"
    monkeypatch.setattr(ledger, "program_digest", lambda: b"a later one")
    assert invert("--resume", *settings) == "abc"


def test_a_file_that_failed_is_tried_again_and_its_old_result_does_not_count(capfd):
    invert()
    os.truncate("in/a.wav", 0)
    for _ in range(2):
        assert invert("--resume") == "" and "a.wav: it is empty" in capfd.readouterr().err


def test_a_result_from_a_pipe_is_never_taken_for_a_files():
    run("invert", "-", "-o", "a.csv", input=Path("in/a.wav").read_bytes(), text=False)
    assert "gone.wav" in refusal("invert", "gone.wav", "-o", "a.csv", "--resume")


def test_with_no_cache_to_write_in_it_works_and_skips_nothing(monkeypatch):
    monkeypatch.setenv("STREAM_INV_CACHE", "in/a.wav")
    assert [invert("--resume") for _ in range(2)] == ["abc", "abc"]


def test_a_full_ledger_is_still_read_once_more(monkeypatch):
    invert()
    monkeypatch.setattr(ledger, "_LARGEST", 10)
    assert invert("--resume") == "" and os.listdir("cache") == ["finished.1"]


def test_a_killed_run_is_taken_up_and_cleared_up(start, speech, tmp_path):
    os.remove("in/c.wav")
    soundfile.write("in/c.wav", np.tile(speech, 60), 16_000)
    process = start("invert", "in", "-o", "out", "--jobs", 1)
    noted = tmp_path / "cache/finished"
    wait_until(lambda: noted.exists() and len(noted.read_bytes().split()) == 2, 120)
    wait_until(lambda: list(tmp_path.glob("out/.*.part")), 120)
    process.kill()
    process.wait()
    soundfile.write("in/c.wav", speech[:8_000], 16_000)
    assert invert("--resume") == "c" and sorted(os.listdir("out")) == ["a.csv", "b.csv", "c.csv"]


def test_the_audio_inside_mview_files_is_inverted_and_other_matlab_files_are_not(speech, tmp_path):
    (tmp_path / "in/m.mat").write_bytes(mview_file(speech[:8_000], compressed=True))
    (tmp_path / "in/a.mat").write_bytes(mview_file(speech[:4_000]))
    run("invert", "in/a.mat", "-o", "in/result.mat")
    assert invert() == "abcm" and len(read_csv("out/a.csv")) == 51
    expected = Inverter(lag_ms="full").invert(speech[:8_000]).position[:, 5]
    np.testing.assert_allclose(read_csv("out/m.csv")["jaw_y"], expected, atol=1e-4)
    assert "no MVIEW struct" in refusal("invert", "in/result.mat", "-o", "x.csv")


@pytest.fixture
def cluster():
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster:
        yield cluster


@needs_dask
def test_a_cluster_gives_the_same_files_though_a_worker_is_killed(cluster, start, speech, tmp_path):
    soundfile.write("in/long.wav", np.tile(speech, 30), 16_000)
    (tmp_path / "in/bad.wav").write_text("not audio")
    (tmp_path / "desk").mkdir()  # which is not the workers' folder
    command = ["invert", "../in", "-o", "../far", "--scheduler", cluster.scheduler_address]
    process = start(*command, cwd="desk")

    def caught_writing():
        for nanny in cluster.workers.values():
            worker = psutil.Process(nanny.pid)
            worker.suspend()
            parts = [file.path for file in worker.open_files() if file.path.endswith(".part")]
            if any(os.path.exists(part) and os.path.getsize(part) > 10**5 for part in parts):
                time.sleep(1)  # for the command to record what this worker has finished
                worker.kill()
                return True
            worker.resume()

    wait_until(caught_writing, 300)
    lines = process.communicate(timeout=300)[1].decode().splitlines()
    assert len(lines) == 2 and "bad.wav" in lines[0] and "1 of 5" in lines[1]
    invert("--jobs", "1")
    far, near = ({p.name: p.read_bytes() for p in (tmp_path / f).iterdir()} for f in ("far", "out"))
    assert len(far) == 4 and far == near
    os.remove("in/bad.wav")
    os.remove("far/a.csv")
    assert "skipped 3 of 4" in run(*command, "--resume", cwd="desk").stderr


@needs_dask
def test_a_scheduler_that_is_not_there_or_cannot_be_used_gets_one_line(monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "0.2s")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert "no Dask scheduler" in refusal("invert", "in", "-o", "out", "--scheduler", address)
        assert "pipe" in refusal("invert", "-", "-o", "a.csv", "--scheduler", address)


@needs_dask
def test_a_scheduler_that_goes_away_gets_one_line(start):
    from distributed import LocalCluster

    with LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        process = start("invert", "in", "-o", "out", "--scheduler", cluster.scheduler_address)
        assert b"waiting for a worker" in process.stderr.readline()
        wait_until(lambda: len(cluster.scheduler.tasks) == 4, 120)
    (line,) = process.communicate(timeout=120)[1].splitlines()
    assert b"has gone" in line and process.returncode == 1


@needs_dask
def test_a_cluster_forgets_a_finished_job_so_that_no_death_repeats_it(cluster):
    with closing(run_on_cluster(abs, [-1, -2], cluster.scheduler_address, print)) as results:
        assert dict([next(results), next(results)]) == {-1: 1, -2: 2}
        wait_until(lambda: not any("_run" in key for key in list(cluster.scheduler.tasks)))
