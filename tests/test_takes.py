"""A live recording is kept through every failure, in every format."""

import errno
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from pythonosc.osc_bundle import OscBundle
from scipy.io import loadmat

from stream_inv import InputError
from stream_inv.corpus.formats.est import read_est
from stream_inv.corpus.formats.ssff import read_ssff
from stream_inv.files import Target
from stream_inv.sinks.columns import Columns
from stream_inv.sinks.formats import FORMATS, is_result
from stream_inv.sinks.journal import Journal
from stream_inv.sinks.protocol import Movement
from stream_inv.sinks.take import Take

from .conftest import ANY_PORT, posix_only, read_csv, refusal, run, wait_until
from .peers import CHANNELS, ScriptedPublisher, position_of
from .rigs import udp_receiver

every_format = pytest.mark.parametrize("kind", FORMATS)
READERS = {
    ".csv": lambda path: np.atleast_1d(read_csv(path)),
    ".npy": np.load,
    ".npz": lambda path: dict(np.load(path)),
    ".mat": lambda path: loadmat(path, squeeze_me=True),
    ".est": lambda path: read_est(path).columns | {"time": read_est(path).time},
    ".ssff": lambda path: read_ssff(path).columns | {"time": read_ssff(path).time},
}


def frames_in(path):
    """How many there are, once they are seen to be the first ones, whole and in order."""
    table = READERS[path.suffix](path)
    seq = np.arange(len(table["time"]))
    found = np.column_stack([table[name] for name in ("time", *CHANNELS, "speech")])
    expected = np.column_stack([seq / 100, position_of(seq), seq % 2])
    np.testing.assert_allclose(found, expected, atol=1e-4)
    return len(seq)


def named_in(message):
    return Path(re.search(r"frames received are in (.*\S)", str(message))[1])


def record(take, start, stop):
    for seq in np.arange(start, stop).reshape(-1, 5):
        take.write(Movement((10_000 * seq).tolist(), position_of(seq), np.ones((5, 2)), seq % 2))


def new_take(path, notice=print):
    return Take(Target(path), path.suffix[1:], Columns(CHANNELS), notice)


@pytest.fixture
def publisher():
    with ScriptedPublisher() as publisher:
        yield publisher


@pytest.fixture
def listening(start, publisher, tmp_path):
    """Starts `listen`, and returns once the 50 frames that it was sent are on the disk."""

    def listening(kind, *more, **options):
        process = start(
            "listen", publisher.endpoint, "-o", tmp_path / f"take.{kind}", *more, **options
        )
        publisher.await_subscriber()
        publisher.frames(50)
        partial = tmp_path / f"take.partial.{'csv' if kind == 'csv' else 'npy'}"
        wait_until(lambda: partial.exists() and partial.stat().st_size and frames_in(partial) == 50)
        return process

    return listening


@every_format
def test_a_take_is_whole_and_never_replaced(listening, publisher, short_clip, tmp_path, kind):
    process, path = listening(kind), tmp_path / f"take.{kind}"
    publisher.frames(9000)
    publisher.end()
    assert process.wait(60) == 0 and list(tmp_path.iterdir()) == [path]
    assert "--force" in refusal("listen", publisher.endpoint, "-o", path)
    assert frames_in(path) == 9050 and not is_result(path)


@every_format
def test_a_killed_take_can_be_read_as_it_stands(listening, tmp_path, kind):
    (process := listening(kind)).kill()
    process.wait()
    (left,) = tmp_path.iterdir()
    second = new_take(tmp_path / f"take.{kind}")  # and the next take does not touch it
    record(second, 0, 10)
    second.close()
    assert (frames_in(left), frames_in(tmp_path / f"take.{kind}")) == (50, 10)


@posix_only
@pytest.mark.parametrize(
    ("name", "kind"), [("SIGINT", "npz"), ("SIGTERM", "est"), ("SIGHUP", "mat")]
)
def test_a_signal_finishes_the_take_with_no_terminal_left(listening, tmp_path, name, kind):
    process = listening(kind)
    process.stderr.close()
    process.send_signal(getattr(signal, name))
    assert process.wait(20) == 0 and [frames_in(path) for path in tmp_path.iterdir()] == [50]
    assert (tmp_path / f"take.{kind}").exists()


@posix_only
@pytest.mark.parametrize("kind", ["csv", "mat"])
def test_with_no_room_anywhere_it_stops_and_says_what_it_kept(listening, publisher, tmp_path, kind):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_001, 50_001))

    process = listening(kind, preexec_fn=limit, env=os.environ | {"TMPDIR": str(tmp_path)})
    publisher.frames(2000)
    assert process.wait(20) == 1
    message = process.stderr.read().decode().splitlines()[-1]
    assert list(tmp_path.iterdir()) == [named_in(message)]
    assert (kept := frames_in(named_in(message))) > 750 and f"the {kept} frames" in message


@every_format
@pytest.mark.parametrize("freed", [False, True])
def test_on_a_full_disk_it_goes_on_elsewhere(tmp_path, monkeypatch, kind, freed):
    disk, spare, notices = tmp_path / "disk", tmp_path / "spare", []
    disk.mkdir(), spare.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spare))
    take, write_at = new_take(disk / f"take.{kind}", notices.append), Journal._write_at
    record(take, 0, 20)

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def half_written(journal, offset, data):
        write_at(journal, offset, data[: len(data) // 2] if journal.path.parent == disk else data)
        if journal.path.parent == disk:
            full()

    monkeypatch.setattr(Journal, "_write_at", half_written)
    record(take, 20, 60)
    (beside,), (refuge,) = disk.iterdir(), spare.iterdir()
    assert (frames_in(beside), frames_in(refuge)) == (20, 60) and str(refuge) in "".join(notices)
    if freed:
        take.close()
        assert [frames_in(path) for path in tmp_path.glob("*/*")] == [60]
        assert (disk / f"take.{kind}").exists()
    else:
        monkeypatch.setattr(os, "fsync", full)
        with pytest.raises(InputError, match="No space") as failure:
            take.close()
        assert named_in(failure.value) == refuge and frames_in(refuge) == 60
        assert list(disk.iterdir()) == [beside]


@every_format
@pytest.mark.parametrize("obstacle", ["a lock", "a folder", "another take"])
def test_a_take_that_cannot_have_its_name_keeps_another(tmp_path, monkeypatch, kind, obstacle):
    take, replace = new_take(path := tmp_path / f"take.{kind}"), os.replace
    record(take, 0, 30)

    def locked(source, target):
        if target == path:
            raise PermissionError(errno.EACCES, "The file is open in another program")
        replace(source, target)

    if obstacle == "a lock":
        monkeypatch.setattr(os, "replace", locked)
    elif obstacle == "a folder":
        path.mkdir()
    else:
        record(other := new_take(path), 0, 10)
        other.close()
    with pytest.raises(InputError) as failure:
        take.close()
    kept = named_in(failure.value)
    assert kept.name.startswith("take.") and kept.suffix == path.suffix and frames_in(kept) == 30
    assert set(tmp_path.iterdir()) - {path} == {kept}
    assert obstacle != "another take" or frames_in(path) == 10


@posix_only
@every_format
def test_a_take_outlives_its_folder(tmp_path, kind):
    record(take := new_take(path := tmp_path / "gone" / f"take.{kind}"), 0, 20)
    shutil.rmtree(path.parent)
    record(take, 20, 40)
    take.close()
    assert list(path.parent.iterdir()) == [path] and frames_in(path) == 40


def test_force_replaces_a_file_only_with_a_finished_take(listening, publisher, tmp_path):
    (path := tmp_path / "take.csv").write_text("earlier")
    path.chmod(0o600)
    mode, process = path.stat().st_mode, listening("csv", "--force")
    assert path.read_text() == "earlier"
    publisher.end()
    assert process.wait(20) == 0 and frames_in(path) == 50 and path.stat().st_mode == mode


@pytest.mark.parametrize("fault", ["has gone", "restarted", "7 frames were lost"])
def test_a_take_that_is_not_whole_says_so(listening, publisher, tmp_path, fault):
    process = listening("csv")
    if fault == "has gone":
        publisher.vanish()
    elif fault == "restarted":
        publisher.run, publisher.sent = "second", 0
        publisher.send("meta", channels=CHANNELS)
        publisher.frames(20)
    else:
        publisher.send("end", frames=57)
    assert process.wait(30) == 1
    message = process.stderr.read().decode()
    assert fault in message and frames_in(named_in(message)) == 50


def test_listen_has_the_sinks_and_shapes_of_live(start, short_clip, tmp_path):
    run("invert", short_clip, "--shapes", "--lag", 10, "-o", tmp_path / "offline.npy")
    live = start("live", "--bind", ANY_PORT, "--input", short_clip, "--wait-for-subscriber")
    with udp_receiver() as (receiver, address):
        run("listen", *live.endpoints, "--shapes", "--vmc", address, "-o", tmp_path / "heard.npy")
        assert "/VMC/Ext/Blend/Apply" in [each.address for each in OscBundle(receiver.recv(2000))]
    offline, heard = (np.load(tmp_path / f"{name}.npy") for name in ("offline", "heard"))
    assert heard.dtype == offline.dtype and np.ptp(heard["jawOpen"]) > 0.05
    np.testing.assert_allclose(heard.tolist(), offline.tolist(), atol=0.02)


def test_listen_stops_after_so_many_frames(start, publisher):
    process = start("listen", publisher.endpoint, "--frames", 300, stdout=subprocess.PIPE)
    publisher.await_subscriber()
    publisher.frames(1000)
    assert len(process.communicate(timeout=30)[0].splitlines()) == 301 and process.returncode == 0
