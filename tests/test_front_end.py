import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dct
from scipy.special import expit

from stream_inv import InputError
from stream_inv.arrays.dense import Dense
from stream_inv.audio.pcm import to_mono
from stream_inv.frontend.encoder import Encoder
from stream_inv.frontend.features import Features
from stream_inv.frontend.level import NO_PEAK, relative_level
from stream_inv.frontend.lstm import Lstm
from stream_inv.frontend.mfcc import Mfcc
from stream_inv.frontend.resampler import Resampler, resample
from stream_inv.training.alignment import at_lag

RATES = [8_000, 11_025, 22_050, 24_000, 32_000, 44_100, 44_101, 48_000, 96_000, 192_000]


@pytest.mark.parametrize(
    ("window", "hop", "count", "mels"),
    [(25, 10, 14, 40), (36, 18, 13, 40), (25, 10, 40, 40), (25, 10, 80, 80), (31, 25, 20, 30)],
)
def test_cepstra_and_deltas_equal_librosas(speech, window, hop, count, mels):
    power = librosa.feature.melspectrogram(
        y=speech, sr=16_000, n_fft=16 * window, hop_length=16 * hop, n_mels=mels, fmin=50
    )
    expected = librosa.feature.mfcc(S=librosa.power_to_db(power, top_db=None), n_mfcc=count)
    cepstra = Mfcc.design(window_ms=window, hop_ms=hop, coefficients=count, mels=mels)(speech)
    np.testing.assert_allclose(cepstra, expected.T, atol=0.01)  # of a decibel: single precision

    rows = Features(count, deltas=True)(np.pad(cepstra, ((0, 2), (0, 0)), mode="edge"))
    slopes = librosa.feature.delta(expected, width=5, mode="nearest")
    np.testing.assert_allclose(rows[2:], np.vstack([expected, slopes]).T, atol=0.01)


@given(st.integers(8, 600))
def test_the_spectrum_equals_numpys_at_any_even_length(half):
    random = np.random.default_rng(half)
    taper, audio = random.uniform(size=2 * half), random.normal(size=2 * half)
    bank = random.uniform(size=(half + 1, 9)) ** 8
    bands = 10 * np.log10(np.abs(np.fft.rfft(taper * audio)) ** 2 @ bank)
    cepstra = Mfcc(16, taper, bank, 9)(np.append(np.zeros(-half % 16), audio))
    np.testing.assert_allclose(cepstra[-(-half // 16)], dct(bands, norm="ortho"), atol=1e-3)


@pytest.mark.parametrize("mels", [40, 80])
def test_the_level_is_relative_to_a_peak_that_fades_by_3_db_a_second(mels):
    decibels = np.concatenate([[-20], np.full(200, -40), [-200]])
    relative, peak = relative_level(decibels * mels**0.5, NO_PEAK, mels)
    assert relative[[0, 100, 200, 201]] / mels**0.5 == pytest.approx([0, -17, -14, -70])
    assert peak / mels**0.5 == pytest.approx(-26.03)


@given(st.integers(1, 4), st.integers(1, 9), st.integers(1, 70), st.integers(1, 3))
def test_the_encoder_equals_its_equations(context, coefficients, width, depth):
    random = np.random.default_rng(width)

    def layer(inputs, outputs):
        weights = random.normal(size=(inputs, outputs)) / inputs**0.5
        return Dense(weights, random.normal(size=outputs))

    lstms = tuple(Lstm(layer(width, 4 * width), layer(width, 4 * width)) for _ in range(depth))
    first, second, top = layer(context * coefficients, 11), layer(11, width), layer(width, 67)
    cepstra = random.normal(size=(150, coefficients))

    rows = cepstra.copy()
    rows[:, 0] = relative_level(rows[:, 0], NO_PEAK, coefficients)[0]
    rows = np.hstack([at_lag(rows, lag) for lag in range(1 - context, 1)])
    rows = second.affine()(first.affine()(rows).clip(0))
    for lstm in lstms:
        output = cell = np.zeros(width)
        for row in rows:
            *gates, new = np.split(lstm.incoming.affine()(row) + lstm.recurrent.affine()(output), 4)
            let_in, keep, let_out = expit(2 * np.array(gates))
            cell = keep * cell + let_in * np.tanh(new)
            output = let_out * np.tanh(cell)
            row += output
    features = Features(coefficients, encoder=Encoder(context, first, second, lstms, top))
    np.testing.assert_allclose(features(cepstra), top.affine()(rows).clip(0), atol=2e-3)


@pytest.mark.parametrize("rate", RATES)
def test_a_resampled_tone_is_the_same_tone_on_time(rate):
    for hertz in range(50, min(rate, 16_000) // 2 - 1500, 199):
        given, expected = (
            np.sin(2 * np.pi * hertz * np.arange(r // 5) / r) for r in (rate, 16_000)
        )
        np.testing.assert_allclose(resample(given, rate)[20:3000], expected[20:3000], atol=3e-3)


@pytest.mark.parametrize("rate", [rate for rate in RATES if rate > 18_000])
def test_what_would_alias_is_removed(rate):
    for hertz in np.linspace(9_000, rate / 2, 40):
        tone = np.sin(2 * np.pi * hertz * np.arange(rate // 20) / rate)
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
    assert np.array_equal(np.concatenate([*parts, resampler.flush()]), resample(audio, rate))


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
