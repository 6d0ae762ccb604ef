"""No command destroys a file that it cannot make again."""

import os
import socket
import stat
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from stream_inv import InputError
from stream_inv.files import check_outputs, check_writable, replacing
from stream_inv.serving.publisher import Publisher
from stream_inv.serving.sockets import Access
from stream_inv.sinks.columns import Columns
from stream_inv.sinks.formats import FORMATS, is_result
from stream_inv.sinks.protocol import Movement

from .conftest import posix_only, read_csv, refusal, run
from .test_download import mirror  # noqa: F401

MEASURED = "time,jaw_x,jaw_y\n0.000000,1.2500,-3.5000\n"


def write_table(path, result, shapes=False):
    weights = np.full((3, len(Columns([], True).names) - 2), 0.5)
    values = -np.ones((3, 2))
    with replacing(path) as file:
        table = FORMATS[path.suffix[1:]].open(file, Columns(["jaw_x", "jaw_y"], shapes), result)
        table.write(Movement([0, 10_000, 20_000], values, -values, np.ones(3, bool), weights))
        table.close()


@pytest.mark.parametrize("shapes", [False, True])
@pytest.mark.parametrize("kind", FORMATS)
def test_a_result_is_told_from_a_take_in_every_format(tmp_path, kind, shapes):
    for result in (True, False):
        write_table(path := tmp_path / f"{result}.{kind}", result, shapes)
        assert is_result(path) == result


def test_a_result_that_another_program_has_saved_is_the_users(tmp_path):
    csv, npy, npz, mat = (tmp_path / f"a.{kind}" for kind in ("csv", "npy", "npz", "mat"))
    for path in (csv, npy, npz, mat):
        write_table(path, True)
    annotated = "".join(f"{line},note\n" for line in csv.read_text().splitlines())
    table = read_csv(csv)
    np.savetxt(csv, table.tolist(), "%g", ",", header=",".join(table.dtype.names), comments="")
    np.save(npy, np.load(npy))
    with np.load(npz) as archive:
        arrays = dict(archive)
    np.savez(npz, **arrays)
    savemat(mat, loadmat(mat), format="4")
    (tmp_path / "annotated.csv").write_bytes(annotated.encode())
    assert not any(map(is_result, tmp_path.iterdir()))


def test_the_rule(tmp_path):
    def reason(path, force=False):
        try:
            check_outputs([path], [tmp_path / "input.csv", None], "invert", is_result, force)
        except InputError as error:
            return str(error)

    for name in ("result", "locked", "input"):
        write_table(tmp_path / f"{name}.csv", True)
    (tmp_path / "locked.csv").chmod(0o444)
    (tmp_path / "measured.csv").write_text(MEASURED)
    (tmp_path / "empty.csv").touch()
    os.link(tmp_path / "input.csv", tmp_path / "alias.csv")
    for name in ("result", "empty", "new"):
        assert reason(tmp_path / f"{name}.csv") is None
    for name, why in {"locked": "read-only", "measured": "--force"}.items():
        assert why in reason(path := tmp_path / f"{name}.csv") and reason(path, True) is None
    for force in (False, True):
        assert "is an input" in reason(tmp_path / "alias.csv", force)
        assert "folder" in reason(tmp_path, force)


@pytest.mark.parametrize("command", ["invert", "listen", "train", "evaluate", "latency", "keygen"])
def test_every_command_keeps_a_file_of_the_users(short_clip, corpus_folder, tmp_path, command):
    path = tmp_path / ("lag.png" if command in ("evaluate", "latency") else "mine.csv")
    path.write_text(MEASURED)
    arguments = {
        "invert": [short_clip, "-o", path],
        "listen": [f"ipc://{tmp_path}/nobody", "-o", path],
        "train": [corpus_folder, "-o", path],
        "evaluate": [corpus_folder, "--plots", tmp_path],
        "latency": ["--plot", path],
        "keygen": [path],
    }[command]
    assert "exists" in refusal(command, *arguments)
    assert [each.read_text() for each in tmp_path.iterdir()] == [MEASURED]


@pytest.mark.parametrize("command", ["invert", "train", "latency"])
def test_force_replaces_it_and_then_none_is_needed(short_clip, corpus_folder, tmp_path, command):
    arguments = {
        "invert": [short_clip, "-o", tmp_path / "out.mat"],
        "train": [corpus_folder, "--recipe", "glds-ml", "-o", tmp_path / "out.model"],
        "latency": ["--seconds", 0.5, "--plot", tmp_path / "out.pdf"],
    }[command]
    (path := arguments[-1]).write_text(MEASURED)
    path.chmod(0o640)
    mode = path.stat().st_mode
    for force in (["--force"], []):
        run(command, *arguments, *force)
        assert path.stat().st_size > 1000 and path.stat().st_mode == mode
    assert list(tmp_path.iterdir()) == [path]


def test_a_forced_download_leaves_the_folders_other_files(mirror, tmp_path):  # noqa: F811
    publish, command = mirror
    publish({"a.lab": b"new"})
    (folder := command[-1]).mkdir(parents=True)
    for name in ("a.lab", "notes.txt"):
        (folder / name).write_text("mine")
    run(*command, "--force")
    found = {path.name: path.read_text()[:4] for path in folder.iterdir()}
    assert found == {"a.lab": "new", "notes.txt": "mine", "LICENCE.txt": "For "}


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_permissions_hold_from_the_first_byte(tmp_path, mode):
    (path := tmp_path / "file").write_text("earlier")
    path.chmod(mode)
    kept = path.stat().st_mode
    with replacing(path) as file:
        assert os.name != "posix" or stat.S_IMODE(os.fstat(file.fileno()).st_mode) == mode
        file.write(b"later")
    assert (path.read_text(), path.stat().st_mode) == ("later", kept)


@posix_only
def test_a_link_stays_a_link(tmp_path):
    (tmp_path / "real").write_text("earlier")
    (tmp_path / "link").symlink_to("real")
    with replacing(tmp_path / "link") as file:
        file.write(b"later")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == "later"


@pytest.mark.parametrize("existed", [False, True])
def test_a_file_that_appears_during_the_work_stays(tmp_path, existed):
    if existed:
        (tmp_path / "file").write_text("earlier")
    with pytest.raises(FileExistsError), replacing(tmp_path / "file") as file:
        file.write(b"ours")
        (tmp_path / "file").write_text("a take, meanwhile")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a take, meanwhile"]


def test_an_unwritable_folder_is_tried_once(tmp_path, monkeypatch):
    """On Windows, tempfile takes this error for a name in use, and tries two billion more."""
    tried = []

    def denied(path, *_):
        tried.append(path)
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="Permission denied"):
        patch.setattr(os, "open", denied)
        check_writable(tmp_path / "out.csv")
    assert len(tried) == 1


@posix_only
def test_a_socket_replaces_only_a_dead_socket(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    for name in ("notes", "@notes"):
        Path(name).write_text("mine")
        with pytest.raises(InputError, match="not a socket"):
            Publisher(f"ipc://{name}", Access())
        assert Path(name).read_text() == "mine"
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind("frames")
    with Publisher("ipc://frames", Access()), pytest.raises(InputError, match="in use"):
        Publisher("ipc://frames", Access())


@posix_only
def test_a_pipe_is_written_not_replaced(short_clip):
    output = run("invert", short_clip, "-o", "/dev/stdout", stdin=subprocess.DEVNULL).stdout
    assert len(output.splitlines()) == 1 + 126
