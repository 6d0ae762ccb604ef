import array

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_inv import InputError
from stream_inv.audio.pcm import Intake, to_mono


def in_chunks(audio, size, rate=16_000):
    intake = Intake(rate)
    return np.concatenate([intake.push(audio[at : at + size]) for at in range(0, len(audio), size)])


@pytest.mark.parametrize(
    "pcm",
    [
        array.array("h", [16384, -16384]),
        memoryview(np.int16([16384, -16384])),
        memoryview(np.float32([0.5, -0.5])),
        np.array([16384, -16384], ">i2"),
        np.float32([[0.5], [-0.5]]),
        np.float32([[1, -1], [0, 0]]).T,
    ],
)
def test_typed_buffers_and_any_layout_are_read_as_they_are(pcm):
    assert to_mono(pcm).tolist() == [0.5, -0.5]


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (bytes(320), "not bytes"),
        (bytearray(320), "not bytes"),
        (memoryview(bytes(320)), "not bytes"),
        (np.zeros((2, 64)), "transpose"),
        (np.zeros((1, 16)), "transpose"),
        (np.zeros((6, 480)), "transpose"),
        (np.zeros((5, 0)), "shaped"),
        ([[0.1, 0.2], [0.3]], "ragged"),
        ([np.zeros(3), np.zeros(4)], "ragged"),
        ([2**30, -(2**30)], "16-bit"),
    ],
)
def test_an_ambiguous_chunk_is_refused_with_its_cause(wrong, cause):
    with pytest.raises(InputError, match=cause):
        to_mono(wrong)


@pytest.mark.parametrize("size", [7, 160, 10**6])
@pytest.mark.parametrize("kind", [np.int32, np.float32, np.float64])
def test_16_bit_values_in_a_wider_type_are_refused(speech, kind, size):
    with pytest.raises(InputError, match="16-bit values"):
        in_chunks((speech[:16_000] * 32767).astype(kind), size)


@pytest.mark.parametrize("size", [7, 160, 10**6])
def test_faint_32_bit_audio_and_hot_floats_are_not_mistaken_for_them(speech, size):
    dither = np.random.default_rng(0).integers(-3, 4, 8_000) / 2**23
    fade_out = speech[16_000:24_000] * np.geomspace(1, 1e-9, 8_000)
    audio = np.concatenate([dither, fade_out])
    np.testing.assert_allclose(in_chunks(np.int32(audio * 2**31), size), audio, atol=1e-9)
    hot = 4 * speech[:24_000] / np.abs(speech[:24_000]).max()
    assert np.array_equal(in_chunks(hot, size), hot)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fault", [np.nan, np.inf, 1e6, 1e300])
def test_a_stray_sample_counts_as_zero(fault):
    assert to_mono([0.5, fault]).tolist() == [0.5, 0]
    assert to_mono([[0.5, fault]]).tolist() == [0.25]


@pytest.mark.parametrize("gains", [(1, -1), (-0.7, 1), (1, -1, 0, 0, 0, 0)])
@pytest.mark.parametrize("offset", [0, 0.2])
def test_channels_that_cancel_give_the_speech_after_10_ms(speech, gains, offset):
    talk = speech[16_000:48_000]
    mono = to_mono(talk[:, None] * gains + offset)
    np.testing.assert_allclose(mono[160:], talk[160:] + offset)


def test_other_stereo_is_averaged(speech):
    noise = np.random.default_rng(0).normal(0, 0.01, (len(speech), 2))
    for right in (speech, 0 * speech, speech[::-1], np.roll(speech, 2)):
        stereo = np.column_stack([speech, right]) + noise
        np.testing.assert_allclose(to_mono(stereo), stereo.mean(axis=1), atol=1e-15)


def test_the_other_side_is_heard_again_once_the_cancelling_ends(speech):
    talk = speech[16_000:48_000]
    mono = to_mono(np.concatenate([talk[:, None] * [1, -1], talk[:, None] * [0, 1]]))
    np.testing.assert_allclose(mono[-8_000:], talk[-8_000:] / 2)


@given(st.integers(1, 3_000), st.sampled_from([8_000, 22_050]), st.integers(0, 99))
def test_the_mix_does_not_depend_on_the_chunks(size, rate, seed):
    random = np.random.default_rng(seed)
    left = random.normal(size=6_000) * np.geomspace(1e-6, 0.3, 6_000)
    stereo = np.column_stack([left, left * np.repeat(random.choice([-0.9, 0, 1], 6), 1_000)])
    np.testing.assert_allclose(in_chunks(stereo, size, rate), to_mono(stereo, rate), atol=1e-15)


def test_a_microphones_floats_are_mixed_as_any_others_are(speech):
    stereo = np.column_stack([speech, -0.9 * speech]).astype(np.float32)[:48_000]
    stereo[30_000] = np.nan, 2  # which the short way must leave to the long one
    intake = Intake(16_000)
    mixed = np.concatenate([intake.push(block) for block in stereo.reshape(-1, 160, 2)])
    assert np.array_equal(mixed, Intake(16_000).push(stereo.astype(float)))
    assert np.array_equal(mixed[16_000:30_000], stereo[16_000:30_000, 0]) and mixed[30_000] == 0
