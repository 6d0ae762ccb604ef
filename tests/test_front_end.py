import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_inv import InputError
from stream_inv.audio.pcm import to_mono
from stream_inv.frontend.deltas import with_deltas
from stream_inv.frontend.mfcc import Mfcc
from stream_inv.frontend.resampler import Resampler, resample
from stream_inv.training.alignment import cepstra_of

RATES = [8_000, 11_025, 22_050, 24_000, 32_000, 44_100, 44_101, 48_000, 96_000, 192_000]


@pytest.mark.parametrize(("window", "hop", "count"), [(25, 10, 14), (36, 18, 13), (25, 10, 40)])
def test_cepstra_and_deltas_equal_librosas(speech, window, hop, count):
    power = librosa.feature.melspectrogram(
        y=speech, sr=16_000, n_fft=16 * window, hop_length=16 * hop, n_mels=40, fmin=50
    )
    expected = librosa.feature.mfcc(S=librosa.power_to_db(power, top_db=None), n_mfcc=count)
    cepstra = cepstra_of(speech, Mfcc.design(window_ms=window, hop_ms=hop, coefficients=count))
    np.testing.assert_allclose(cepstra, expected.T, atol=1e-4)

    rows, memory = [], []
    for frame in [*cepstra, cepstra[-1], cepstra[-1]]:
        row, memory = with_deltas(frame[None, None], memory)
        rows.append(row[0, 0])
    slopes = librosa.feature.delta(expected, width=5, mode="nearest")
    np.testing.assert_allclose(rows[2:], np.vstack([expected, slopes]).T, atol=1e-4)


@pytest.mark.parametrize("rate", RATES)
def test_a_resampled_tone_is_the_same_tone_on_time(rate):
    def tone(rate):
        return np.sin(2 * np.pi * 1234 * np.arange(rate) / rate + 0.3)

    np.testing.assert_allclose(resample(tone(rate), rate)[20:-20], tone(16_000)[20:-20], atol=2e-3)


@pytest.mark.parametrize("rate", [44_100, 48_000, 192_000])
def test_what_would_alias_is_removed(rate):
    tone = np.sin(2 * np.pi * 10_000 * np.arange(rate) / rate)
    assert np.abs(resample(tone, rate)[20:-20]).max() < 1e-3


@given(
    st.sampled_from(RATES) | st.integers(8_000, 192_000), st.lists(st.integers(0, 3000), max_size=9)
)
def test_resampling_ignores_chunks_and_holds_back_one_millisecond(rate, sizes):
    audio = np.random.default_rng(0).normal(size=sum(sizes) + 500)
    resampler, parts, fed = Resampler(rate), [], 0
    for chunk in np.split(audio, np.cumsum(sizes, dtype=int)):
        parts.append(resampler.push(chunk))
        fed += len(chunk)
        assert fed / rate - sum(map(len, parts)) / 16_000 <= 0.001 + 1e-9
    np.testing.assert_allclose(
        np.concatenate([*parts, resampler.flush()]), resample(audio, rate), atol=1e-12
    )


@pytest.mark.parametrize(
    "pcm",
    [
        np.int16([16384, -16384]),
        np.int32([2**30, -(2**30)]),
        np.uint8([192, 64]),
        np.float32([[1, 0], [-1, 0]]),
        [16384, -16384],
    ],
)
def test_every_kind_of_pcm_has_one_scale(pcm):
    assert to_mono(pcm).tolist() == [0.5, -0.5]


@pytest.mark.parametrize("wrong", [b"\0\0", np.zeros((2, 480)), np.zeros((2, 2, 2)), None, ["a"]])
def test_what_is_not_audio_is_refused(wrong):
    with pytest.raises(InputError, match="shaped"):
        to_mono(wrong)
