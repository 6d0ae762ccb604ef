import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llvmlite import binding

from stream_inv.arrays.dense import Dense
from stream_inv.compiler.panels import multiply, to_panels
from stream_inv.estimators.network import Network
from stream_inv.frontend.level import _follow

from .conftest import ROOT

# The smallest entry there is, so that these tests compile little.
LEVEL = "from stream_inv.frontend.level import *; print(relative_level([0, -9], NO_PEAK, 1)[0][1])"


def python(program, folder=ROOT, **variables):
    """The output, and whether it said that it compiled."""
    inherited = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    variables = inherited | {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-c", program]
    result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip(), "compiling" in result.stderr


def layer_and_rows(inputs, outputs, count):
    """Inputs of very different ranges, with weights that make them all matter."""
    random = np.random.default_rng(inputs)
    ranges = 10 ** random.uniform(-2, 2, inputs)
    weights = random.normal(size=(inputs, outputs)) / ranges[:, None] / inputs**0.5
    return Dense(weights, random.normal(size=outputs)), random.normal(size=(count, inputs)) * ranges


@given(st.integers(1, 400), st.integers(1, 200), st.integers(1, 140))
def test_a_layer_equals_numpys_product_whatever_rows_come_together(inputs, outputs, count):
    layer, rows = layer_and_rows(inputs, outputs, count)
    for each, tolerance in ((layer, 1e-4), (layer.quantised(), 0.06)):
        result = Network((each,))(rows)
        np.testing.assert_allclose(result, rows @ layer.weights + layer.bias, atol=tolerance)
        np.testing.assert_allclose(result, each.affine()(rows), atol=2e-3)
        assert np.array_equal(result[-1:], Network((each,))(rows[-1:]))


@pytest.mark.parametrize("weight", [127, -128])
def test_the_largest_int8_sums_do_not_overflow(weight):
    layer = Dense(np.full((8192, 1), weight, np.int8), np.zeros(1), np.ones(8192), np.ones(1))
    assert Network((layer,))(np.ones((1, 8192)))[0, 0] == pytest.approx(8192 * weight, rel=3e-3)


@pytest.mark.parametrize("kind", [np.int8, np.float32])
def test_panels_hold_the_matrix(kind):
    matrix, out = np.arange(-105, 105).reshape(3, 70).astype(kind), np.zeros((3, 128), "f4")
    multiply(np.eye(3, 4), to_panels(matrix), out)
    assert np.array_equal(out, np.pad(matrix, ((0, 0), (0, 58))))


def test_an_entry_declines_what_it_could_not_safely_read():
    good = np.zeros(4)
    assert _follow(good, good, 1) == 0
    for wrong in ([0.0], None, good[::2], good[None], good.astype("f4"), good.astype(">f8")):
        with pytest.raises(TypeError, match="declined"):
            _follow(wrong, good, 1)
    with pytest.raises(TypeError, match="declined"):
        _follow(good, good)


@pytest.mark.skipif(not binding.get_host_cpu_features().get("avx2"), reason="needs AVX2")
@pytest.mark.parametrize("processor", ["haswell", "x86-64"])
def test_older_processors_compute_the_same(processor, tmp_path):
    program = "from tests.test_compiler import *; layer, rows = layer_and_rows(99, 70, 9)\n"
    program += "print(*np.ravel([Network((each,))(rows) for each in (layer, layer.quantised())]))"
    older, compiled = python(program, NUMBA_CPU_NAME=processor, NUMBA_CACHE_DIR=tmp_path)
    layer, rows = layer_and_rows(99, 70, 9)
    here = [Network((each,))(rows) for each in (layer, layer.quantised())]
    assert compiled and np.allclose(np.array(older.split(), float), np.ravel(here), atol=1e-3)


def test_code_is_compiled_once_and_again_only_when_its_source_or_its_cache_changes(tmp_path):
    package = tmp_path / "stream_inv"
    shutil.copytree(ROOT / "stream_inv", package, ignore=shutil.ignore_patterns("__pycache__"))
    assert [python(LEVEL, tmp_path) for _ in range(2)] == [("-8.97", True), ("-8.97", False)]
    (cached,) = package.glob("__pycache__/*.bin")
    cached.write_bytes(cached.read_bytes()[:-100])
    assert python(LEVEL, tmp_path) == ("-8.97", True)
    source = package / "frontend/level.py"
    source.write_text(source.read_text("utf-8").replace("= 0.03", "= 1.00"), "utf-8")
    assert python(LEVEL, tmp_path) == ("-8.0", True)


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache as Linux does")
def test_a_package_that_cannot_be_written_caches_with_the_user_or_not_at_all(tmp_path):
    package, blocked = tmp_path / "stream_inv", tmp_path / "stream_inv/__pycache__"
    shutil.copytree(ROOT / "stream_inv", package, ignore=shutil.ignore_patterns("__pycache__"))
    blocked.touch()  # a file in the folder's place stops even root
    results = [python(LEVEL, tmp_path, XDG_CACHE_HOME=tmp_path / "home") for _ in range(2)]
    assert results == [("-8.97", True), ("-8.97", False)]
    assert python(LEVEL, tmp_path, XDG_CACHE_HOME=blocked) == ("-8.97", True)
