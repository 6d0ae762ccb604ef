import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample_poly

from stream_inv import Frames, InputError, Inverter, push_together
from stream_inv.evaluation.latency import measured_look_ahead_ms

from .conftest import mean_r

SETTINGS = [
    *(("built-in", "kalman", lag) for lag in (-20, 0, 10, 30, 150, "full")),
    ("built-in", "knn", 10),
    ("built-in", "fusion", "full"),
    ("default", None, 10),
    ("glds-ml", None, 54),
    ("glds-map", None, "full"),
    ("local-regression", None, None),
    ("local-regression", None, 100),
]


def assert_same(first, second):
    """Equal but for rounding, which can now and then swap the last of a frame's neighbours."""
    assert first.time.tolist() == second.time.tolist()
    for name in ("position", "std"):
        difference = np.abs(getattr(first, name) - getattr(second, name))
        assert np.median(difference) < 1e-4 and difference.max() < 0.1


@pytest.mark.parametrize(("model", "method", "lag"), SETTINGS)
@pytest.mark.parametrize("rate", [16_000, 22_050])
def test_output_does_not_depend_on_chunks(models, speech, model, method, lag, rate):
    audio, inverter = speech[:40_000], Inverter(rate, models[model], method, lag)
    cuts = np.cumsum(np.random.default_rng(0).choice([0, 1, 7, 160, 161, 220, 900], 200))
    parts = [inverter.push(chunk) for chunk in np.split(audio, cuts)]
    assert_same(Frames.join([*parts, inverter.flush()]), inverter.invert(audio))


@given(st.integers(0, 2500), st.sampled_from(SETTINGS[1:]))
def test_there_is_a_frame_for_each_hop_however_short_the_audio(models, length, setting):
    inverter = Inverter(16_000, models[setting[0]], *setting[1:])
    frames, hop = inverter.invert(np.full(length, 0.1)), inverter.model.mfcc.hop
    count = 1 + length // hop if length else 0
    assert frames.time.tolist() == [frame * hop / 16_000 for frame in range(count)]
    assert frames.position.shape == frames.std.shape == (count, len(inverter.channels))
    assert np.isfinite(frames.position).all() and (frames.std > 0).all()


@pytest.mark.parametrize(
    ("model", "method", "lag"), [s for s in SETTINGS if s[2] not in ("full", 30, 150)]
)
@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_the_stated_delay_is_the_true_horizon(models, model, method, lag, rate):
    inverter = Inverter(rate, models[model], method, lag)
    assert inverter.delay_ms - 1.5 < measured_look_ahead_ms(inverter) <= inverter.delay_ms
    due = round((0.9 + inverter.delay_ms / 1000) * rate)
    assert inverter.push(np.zeros(due + 1)).time[-1] == pytest.approx(0.9)


def test_the_default_delay_is_under_25_ms():
    assert (Inverter(48_000).lag_ms, Inverter(48_000).delay_ms) == (10, 23.5)


@pytest.mark.parametrize(("model", "method", "lag"), SETTINGS[2::3])
def test_streams_in_a_batch_equal_streams_alone(models, speech, model, method, lag):
    rates, starts = [16_000, 16_000, 48_000, 16_000], [0, 0, 3, 40]
    inverters = [Inverter(rate, models[model], method, lag) for rate in rates]
    audio = [speech[5000 * index :][: 100 * rate // 50] for index, rate in enumerate(rates)]
    parts = [[] for _ in rates]
    for step in range(140):
        chunks = [
            own.reshape(100, -1)[step - start] if 0 <= step - start < 100 else []
            for own, start in zip(audio, starts, strict=True)
        ]
        for own, frames in zip(parts, push_together(inverters, chunks), strict=True):
            own.append(frames)
    for inverter, own, whole in zip(inverters, parts, audio, strict=True):
        assert_same(Frames.join([*own, inverter.flush()]), inverter.invert(whole))


@pytest.mark.parametrize("fault", [np.nan, np.inf, -np.inf, 1e30, 1.0])
@pytest.mark.parametrize("model", ["built-in", "default", "glds-map", "local-regression"])
def test_broken_samples_do_not_poison_later_frames(models, speech, fault, model):
    broken, inverter = speech.copy(), Inverter(model=models[model])
    broken[8_000:12_000:3] = fault
    frames, clean = inverter.invert(broken), inverter.invert(speech)
    assert np.isfinite(frames.position).all() and np.isfinite(frames.std).all()
    assert mean_r(frames.position[frames.time > 3], clean.position[clean.time > 3]) > 0.97


@pytest.mark.parametrize("rate", [16_000, 22_050, 48_000])
@pytest.mark.parametrize("lost", [0.013, 0.777, 3600.0])
def test_frame_times_stay_true_across_lost_audio(speech, rate, lost):
    audio, inverter = resample_poly(speech, rate, 16_000), Inverter(rate)
    whole, gap = inverter.invert(audio), round(lost * rate)
    before = Frames.join([inverter.push(audio[:rate]), inverter.skip(gap)])
    after = inverter.invert(audio[rate + gap % rate :])
    assert after.time[0] > before.time[-1]
    assert after.time[-1] == pytest.approx(whole.time[-1] + int(lost))
    assert mean_r(after.position[-400:], whole.position[-400:]) > 0.97


@pytest.mark.parametrize(("model", "method", "lag"), SETTINGS[2::3])
def test_memory_does_not_grow_with_the_stream(models, speech, model, method, lag):
    inverter = Inverter(48_000, models[model], method, lag)
    tracemalloc.start()
    sizes = [(inverter.push(speech), tracemalloc.get_traced_memory()[0])[1] for _ in range(24)]
    tracemalloc.stop()
    assert min(sizes[-5:]) < max(sizes[4:9]) + 10_000


def test_the_callers_buffer_and_results_are_their_own(speech):
    inverter, buffer, parts = Inverter(48_000), np.empty(100), []
    for chunk in speech[:30_000].reshape(-1, 100):
        buffer[:] = chunk
        frames = inverter.push(buffer)
        parts.append(frames.position.copy())
        frames.position[:] = frames.std[:] = np.nan
    np.testing.assert_allclose(
        np.concatenate(parts), Inverter(48_000).push(speech[:30_000]).position, atol=1e-3
    )


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("built-in", {"sample_rate": 4_000}, "sample rate"),
        ("built-in", {"lag_ms": -30}, "from -20"),
        ("built-in", {"lag_ms": float("nan")}, "lag"),
        ("built-in", {"method": "magic"}, "kalman or knn"),
        ("glds-ml", {"method": "knn"}, "has the method kalman"),
        ("local-regression", {"lag_ms": 10}, "from 20"),
    ],
)
def test_impossible_settings_are_refused(models, model, options, message):
    with pytest.raises(InputError, match=message):
        Inverter(model=models[model], **options)


def test_running_loads_no_heavy_library():
    program = "import sys, stream_inv.cli.parser, stream_inv.cli.live; from stream_inv import *\n"
    program += "Inverter(48000).push([0.] * 9999); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"librosa", "torch", "scipy", "faiss", "sounddevice", "matplotlib"} & set(loaded)
