from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter, resample_poly

from stream_inv import Inverter
from stream_inv.anatomy import CHANNELS, REST, palate_height, stop_at_contact
from stream_inv.model.storage import BUILTIN
from tools.builtin_model.labels.gestures import articulate

from .conftest import mean_r

_LINES = Path(__file__).with_name("demo_phones.txt").read_text("utf-8").splitlines()[1:]


def tokens(symbols):
    """The frames of the middle third of every token of these phones in the demo's clip."""
    found = [line.split() for line in _LINES if line.split()[2].rstrip("012") in symbols.split()]
    thirds = [np.linspace(100 * float(start), 100 * float(end), 4) for start, end, _ in found]
    assert thirds
    return [slice(int(edges[1]), int(np.ceil(edges[2])) + 1) for edges in thirds]


def least(values, symbols):
    return np.array([values[span].min() for span in tokens(symbols)])


def typical(values, symbols):
    return np.mean([values[span].mean() for span in tokens(symbols)])


def named(position):
    at = dict(zip(CHANNELS, position.T, strict=True))
    at["lip_gap"] = at["upper_lip_y"] - at["lower_lip_y"]
    for part in ("tip", "body", "dorsum"):
        at[f"{part}_gap"] = palate_height(at[f"tongue_{part}_x"]) - at[f"tongue_{part}_y"]
    return at


def test_it_is_small_enough_to_ship():
    assert BUILTIN.stat().st_size < 10_000_000


@pytest.mark.parametrize("method", ["kalman", "knn", "fusion"])
@pytest.mark.parametrize("lag", [10, 60, "full"])
def test_each_sound_has_its_shape(speech, method, lag):
    frames = Inverter(method=method, lag_ms=lag).invert(speech)
    at = named(frames.position)
    closures = {"lip_gap": "p b m", "tip_gap": "t n", "dorsum_gap": "k ŋ"}
    gaps = np.concatenate([least(at[gap], sounds) for gap, sounds in closures.items()])
    assert np.mean(gaps < 3) >= 0.6
    assert np.mean(least(at["lip_gap"], "ɑ aɪ aʊ i") > 4) >= 0.75
    assert typical(at["velum_y"], "m n ŋ") < typical(at["velum_y"], "p b t k s") - 4
    assert typical(at["tongue_body_y"], "i") > typical(at["tongue_body_y"], "ɑ ɔ aɪ aʊ") + 5
    assert typical(at["tongue_dorsum_y"], "ʉ") > typical(at["tongue_dorsum_y"], "ɑ ɔ aɪ aʊ") + 4
    assert typical(at["upper_lip_x"], "ʉ") > typical(at["upper_lip_x"], "i") + 1
    assert least(frames.speech, "i ʉ ɑ ɔ aɪ aʊ m n s").all() and not frames.speech[5:20].any()
    assert min(gaps.min() for name, gaps in named(frames.position).items() if "gap" in name) >= 0


def test_single_frames_stop_at_contact_as_blocks_do():
    block = REST + np.random.default_rng(0).normal(0, 6, (2000, 14))
    alone = [stop_at_contact(frame.copy()) for frame in block]
    assert np.array_equal(alone, stop_at_contact(block))


def test_a_negative_lag_predicts(speech):
    predicted, settled = (
        Inverter(lag_ms=lag).invert(speech).position[:700] for lag in (-20, "full")
    )
    usual = Inverter(lag_ms=10).invert(speech).position[:700]
    heard = np.roll(usual, 3, axis=0)  # what is known as early, without predicting
    assert mean_r(predicted, settled) > mean_r(heard, settled) + 0.02


@pytest.mark.parametrize(
    ("change", "rate", "lowest"),
    [
        (lambda audio: audio / 10**1.5, 16_000, 0.98),
        (lambda audio: audio + 0.2, 16_000, 0.98),
        (lambda audio: np.clip(4 * audio, -1, 1), 16_000, 0.93),
        (lambda audio: lfilter([1, -0.95], 1, audio), 16_000, 0.95),
        (lambda audio: resample_poly(audio, 1, 2), 8_000, 0.9),
        (
            lambda audio: (
                audio + np.random.default_rng(0).normal(0, audio.std() / 10**0.5, len(audio))
            ),
            16_000,
            0.8,
        ),
    ],
    ids=["quiet", "offset", "clipped", "thin", "8 kHz", "noisy"],
)
def test_it_holds_under_other_conditions(speech, change, rate, lowest):
    changed, clean = Inverter(rate).invert(change(speech)), Inverter().invert(speech)
    assert mean_r(changed.position[:700], clean.position[:700]) > lowest


@pytest.mark.parametrize("level", [0, 1e-4, 1e-2])
def test_steady_noise_leaves_the_mouth_at_rest_and_ready(speech, level):
    inverter, noise = (
        Inverter(),
        lfilter([level], [1, -0.9], np.random.default_rng(0).normal(size=960_000)),
    )
    frames = inverter.push(noise)
    assert np.abs(frames.position[100:] - REST).max() < 0.1 and not frames.speech[100:].any()
    after, fresh = inverter.invert(speech), inverter.invert(speech)
    assert mean_r(after.position[-700:], fresh.position[-700:]) > 0.95


@pytest.mark.parametrize(
    ("phones", "gap"), [("p b m", "lip_gap"), ("t d n", "tip_gap"), ("k ɡ ŋ", "dorsum_gap")]
)
@pytest.mark.parametrize("seconds", [0.03, 0.12])
def test_gestures_make_contact_and_return_to_rest(phones, gap, seconds):
    for phone in phones.split():
        timed = [(0.7, 0.9, "ɑ1"), (0.9, 0.9 + seconds, phone), (0.9 + seconds, 1.2, "ɑ1")]
        position = stop_at_contact(articulate(timed, np.zeros(200)))
        at = named(position)
        assert at[gap].min() == 0 and 90 <= at[gap].argmin() + 2 <= 104 and at[gap][78] > 6
        assert (at["velum_y"][88:104].min() < 13.5) == (phone in ("m", "n", "ŋ"))
        np.testing.assert_allclose(position[[0, -1]], [REST, REST], atol=0.05)
