import copy
import math
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample_poly

from stream_inv import Frames, InputError, Inverter, load_model, push_together
from stream_inv.arrays.dense import Dense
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
    assert first.time.tolist() == second.time.tolist()
    assert np.array_equal(first.outputs, second.outputs)
    assert np.array_equal(first.speech, second.outputs["speech"][:, 0] > 0)
    np.testing.assert_allclose(first.position, second.position, rtol=0, atol=1e-6)
    np.testing.assert_allclose(first.std, second.std, rtol=0, atol=1e-6)


@pytest.mark.parametrize(("model", "method", "lag"), SETTINGS)
@pytest.mark.parametrize("rate", [16_000, 22_050])
def test_output_does_not_depend_on_chunks(models, speech, model, method, lag, rate):
    audio, inverter = speech[:40_000], Inverter(rate, models[model], method, lag)
    cuts = np.cumsum(np.random.default_rng(0).choice([0, 1, 7, 160, 161, 220, 900], 200))
    parts = [inverter.push(chunk) for chunk in np.split(audio, cuts)]
    assert_same(Frames.join([*parts, inverter.flush()]), inverter.invert(audio))


@given(st.integers(0, 2500), st.sampled_from(SETTINGS), st.integers(8_000, 48_000))
def test_there_is_a_frame_for_each_hop_however_short_the_audio(models, length, setting, rate):
    inverter = Inverter(rate, models[setting[0]], *setting[1:])
    frames, hop = inverter.invert(np.full(length, 0.1)), inverter.model.mfcc.hop
    count = 1 + math.ceil(length * 16_000 / rate) // hop if length else 0
    if inverter.delay_ms < 0 and length:  # a prediction may lie past the end, and is not taken back
        assert len(frames) in (count, count + 1)
        count = len(frames)
    assert frames.time.tolist() == [frame * hop / 16_000 for frame in range(count)]
    assert frames.position.shape == frames.std.shape == (count, len(inverter.channels))
    assert np.isfinite(frames.position).all() and (frames.std > 0).all()


@given(st.integers(8_000, 192_000), st.sampled_from([-20, 0]))
def test_samples_needed_is_just_enough_for_a_frame(rate, lag):
    inverter, audio = Inverter(rate, lag_ms=lag), np.random.default_rng(0).normal(0, 0.1, rate)
    parts, taken = [], 0
    for _ in range(8):
        *most, last = audio[taken : (taken := taken + inverter.samples_needed)]
        assert not inverter.push(np.array(most))
        parts.append(inverter.push([last]))
        assert len(parts[-1]) == 1
    whole = Inverter(rate, lag_ms=lag).push(audio[: taken + 5000])
    assert np.array_equal(Frames.join(parts).position, whole.position[:8])


@pytest.mark.parametrize(("model", "method", "lag"), [s for s in SETTINGS if s[2] != "full"])
@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_the_stated_delay_is_the_true_horizon(models, model, method, lag, rate):
    inverter = Inverter(rate, models[model], method, lag)
    assert inverter.delay_ms - 1.5 < measured_look_ahead_ms(inverter) <= inverter.delay_ms
    due = round((0.9 + inverter.delay_ms / 1000) * rate)
    assert inverter.push(np.zeros(due + 1)).time[-1] == pytest.approx(0.9)


def test_the_default_delay_is_under_25_ms():
    assert (Inverter(48_000).lag_ms, Inverter(48_000).delay_ms) == (10, 23.5)


@pytest.mark.parametrize(("model", "method", "lag"), SETTINGS)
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


def test_more_streams_than_a_block_and_of_mixed_models_advance_together(models, speech):
    settings = [SETTINGS[2 + 7 * (index % 9 == 0)] for index in range(150)]
    inverters = [Inverter(16_000, models[model], *rest) for model, *rest in settings]
    chunks = [speech[20_000 + 99 * index :][: 37 * index] for index in range(150)]
    for inverter, chunk, frames in zip(
        inverters, chunks, push_together(inverters, chunks), strict=True
    ):
        assert_same(Frames.join([frames, inverter.flush()]), inverter.invert(chunk))


@pytest.mark.parametrize("kind", ["<f4", "<f8", "<i2", ">f4", ">i2", "<f2", "<u2"])
def test_every_layout_of_a_chunk_is_heard_as_the_checked_way_hears_it(speech, kind):
    audio = (speech[20_000:24_000] * (1 if "f" in kind else 32_767)).clip(-1e9 * ("u" not in kind))
    audio = audio.astype(kind)
    unaligned = np.frombuffer(b"-" + audio.tobytes(), kind, offset=1)
    expected = Inverter().push(audio[:, None])
    for chunk in (audio, audio.repeat(2)[::2], unaligned):
        assert_same(Inverter().push(chunk), expected)


def test_when_one_chunk_is_refused_no_stream_has_advanced(speech):
    inverters, stereo = [Inverter(), Inverter()], np.column_stack([speech, -speech])[:9_000]
    for some, chunks, message in [
        (inverters, [stereo, b"bytes"], "not bytes"),
        (inverters, [stereo], "one chunk for each"),
        (inverters[:1] * 2, [stereo, stereo], "each inverter once"),
    ]:
        with pytest.raises(InputError, match=message):
            push_together(some, chunks)
    assert_same(inverters[0].invert(stereo), Inverter().invert(stereo))


@pytest.mark.parametrize("samples", [-1, -(10**9), 1.5, None, [1]])
def test_skip_takes_only_a_count(samples):
    with pytest.raises(InputError, match="skip takes a whole number"):
        Inverter().skip(samples)


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]
)
@pytest.mark.parametrize("model", ["default", "glds-map", "local-regression"])
def test_a_copy_carries_on_by_itself(models, speech, model, duplicate):
    inverter = Inverter(44_100, models[model], lag_ms=60)
    inverter.push(speech[:30_001])
    twin = duplicate(inverter)
    assert_same(inverter.invert(speech[30_001:]), twin.invert(speech[30_001:]))


def test_threads_may_share_a_model(speech):
    def follow(start):
        inverter = Inverter(method="fusion")
        return Frames.join(
            [inverter.push(chunk) for chunk in speech[start:][:64_000].reshape(-1, 160)]
        )

    with ThreadPoolExecutor(4) as pool:
        for start, frames in enumerate(pool.map(follow, range(8))):
            assert_same(frames, follow(start))


def test_an_output_that_a_model_declares_reaches_its_frames(speech):
    model = load_model()
    heads = [r.head.affine().beside(model.output_map(r, "speech")) for r in model.readouts]
    readouts = [
        replace(r, head=Dense.of(head)) for r, head in zip(model.readouts, heads, strict=True)
    ]
    model = replace(model, readouts=tuple(readouts), outputs=model.outputs | {"echo": 1})
    outputs = Inverter(model=model, lag_ms=150).invert(speech).outputs
    assert np.array_equal(outputs["echo"], outputs["speech"]) and np.ptp(outputs["echo"]) > 1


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
        ("built-in", {"lag_ms": [1]}, "lag must be a number"),
        ("built-in", {"lag_ms": np.ones(2)}, "lag must be a number"),
        ("built-in", {"method": ["knn"]}, "kalman or knn"),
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
    program += "Inverter(48000, None, 'knn').push([0.] * 9999); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not set(loaded) & set(
        "av numba librosa torch scipy faiss sounddevice matplotlib".split()
    )
