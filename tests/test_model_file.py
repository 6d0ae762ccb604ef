import os
import pickle
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

from stream_inv import InputError, Inverter, load_model
from stream_inv.files import replacing
from stream_inv.model.storage import FORMAT_VERSION, save_model
from stream_inv.training.recipe import RECIPES

from .conftest import ROOT

SAVED = Path(__file__).with_name("saved_models")


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_saved_model_gives_the_same_frames(models, speech, tmp_path, recipe):
    save_model(models[recipe], tmp_path / "model")
    before, after = (Inverter(model=m).invert(speech) for m in (models[recipe], tmp_path / "model"))
    np.testing.assert_allclose(after.position, before.position, atol=1e-6)
    np.testing.assert_allclose(after.std, before.std, atol=1e-6)


@pytest.mark.parametrize("name", sorted(path.stem for path in SAVED.glob("*.model")))
def test_files_of_every_released_format_still_open(speech, name):
    """These files were written by that format's own code, and must never be written again."""
    frames = Inverter(model=SAVED / f"{name}.model", lag_ms=40).invert(speech[:20_000])
    expected = np.loadtxt(SAVED / f"{name}.txt")
    np.testing.assert_allclose(np.hstack([frames.position, frames.std])[::10], expected, atol=0.01)


@pytest.mark.parametrize("path", sorted(SAVED.glob("1-*.model")), ids=lambda path: path.stem)
def test_an_earlier_format_keeps_its_weights_when_saved_again(path, speech, tmp_path):
    save_model(load_model(path), tmp_path / "model")
    before, after = (Inverter(model=m).invert(speech) for m in (path, tmp_path / "model"))
    assert np.array_equal(before.position, after.position)
    assert np.array_equal(before.outputs, after.outputs)


def test_todays_format_is_written_as_it_was_released(tmp_path):
    """If this fails, the schema has changed: that needs a new format and a migration."""
    paths = sorted(SAVED.glob(f"{FORMAT_VERSION}-*.model"))
    for path in paths:
        save_model(load_model(path), tmp_path / "model")
        assert (tmp_path / "model").read_bytes() == path.read_bytes()
    assert paths


def test_int8_weights_move_the_mouth_as_float_ones_do(speech):
    model = load_model(SAVED / "1-default.model")
    exact, rounded = (Inverter(model=m).invert(speech).position for m in (model, model.quantised()))
    assert 0 < np.std(rounded - exact) < 0.03 * np.std(exact - exact.mean(axis=0))


def test_no_model_file_makes_compiled_code_leave_its_arrays(tmp_path):
    command = [sys.executable, "-m", "tests.model_mutations", tmp_path / "model"]
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    result = subprocess.run(command, cwd=ROOT, env=checked, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    ran, refused = map(int, result.stdout.split())
    assert ran > 150 and refused > 1000


def test_other_files_are_refused_by_name(tmp_path):
    whole = (SAVED / "1-glds-map.model").read_bytes()
    for content, message in {
        b"": "not a stream-inv model",
        pickle.dumps({"weights": 1}): "not a stream-inv model",
        whole[:-100]: "damaged or cut short",
        whole[:500] + b"?" + whole[501:]: "damaged or cut short",
        whole[:16] + struct.pack("<I", FORMAT_VERSION + 1) + whole[20:]: "newer",
        whole[:20]
        + struct.pack("<I", zlib.crc32(b"\xdd\xff\xff\xff\xff"))
        + b"\xdd\xff\xff\xff\xff": "malformed",
    }.items():
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(InputError, match=message):
            load_model(tmp_path / "model")


def test_an_interrupted_write_leaves_the_earlier_file(tmp_path):
    (tmp_path / "file").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "file") as file:
        file.write(b"later")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
