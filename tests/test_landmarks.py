"""Landmarks, against movements whose own are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_inv.phonetics.landmarks import find_gesture, find_landmarks, gesture_of

EDGE = np.arcsin(0.2) / np.pi  # the share of a half cosine that passes before a fifth of its speed


def closure(time, start, closing, hold, opening, size=10):
    """Two half cosines with a plateau, and its onset, peak, target, release, peak and offset."""
    release = start + closing + hold
    phase = np.interp(time, [start, start + closing, release, release + opening], [0, 1, 1, 2])
    shares = np.array([EDGE, 0.5, 1 - EDGE])
    return size * (1 + np.cos(np.pi * phase)) / 2, [
        *(start + closing * shares),
        *(release + opening * shares),
    ]


@given(
    rate=st.sampled_from([100, 250, 1250]),
    closing=st.floats(0.1, 0.2),
    hold=st.floats(0, 0.1),
    opening=st.floats(0.1, 0.2),
    start=st.floats(0.3, 0.31),
)
def test_they_lie_where_the_formula_puts_them(rate, closing, hold, opening, start):
    time = np.arange(rate) / rate
    signal, expected = closure(time, start, closing, hold, opening)
    marks = find_landmarks(time, signal, start + closing - 0.03, start + closing + hold + 0.03)
    np.testing.assert_allclose([*marks[:3], *marks[4:7]], expected, atol=0.006)
    assert marks.target < marks.maximum < marks.release
    assert marks.speed == pytest.approx(5 * np.pi / closing, rel=0.05)
    assert marks.amplitude == pytest.approx(10, rel=0.05)


def test_noise_and_neighbouring_gestures_do_not_draw_them_away():
    time, misses = np.arange(500) / 250, []
    signal, expected = closure(time, 0.8, 0.12, 0.05, 0.12)
    for neighbour in (0.45, 1.12):
        signal = signal + closure(time, neighbour, 0.12, 0.05, 0.12, size=15)[0]
    for seed in range(100):
        noisy = signal + np.random.default_rng(seed).normal(0, 0.1, 500)
        marks = find_landmarks(time, noisy, 0.88, 1.0)
        misses.append(np.abs(np.subtract([*marks[:3], *marks[4:7]], expected)).max())
    assert np.mean(np.less(misses, 0.015)) >= 0.95


def test_none_is_made_up():
    time = np.arange(500) / 250
    signal = closure(time, 0.8, 0.12, 0.05, 0.12)[0]
    for values, start in ((signal / 30, 0.9), (signal, 1.2), (time, 0.9), (signal * np.nan, 0.9)):
        assert np.isnan(find_landmarks(time, values, start, start + 0.1)).all()
    signal[(time > 0.7) & (time < 0.83)] = np.nan
    marks = find_landmarks(time, signal, 0.9, 1)
    assert np.isnan(marks.onset) and marks.release == pytest.approx(0.978, abs=0.006)


@pytest.mark.parametrize(
    ("labels", "gesture"),
    [
        ("p B pʰ mm m̩ b_I", "lips"),
        ("t̪ t͡ʃ SH s: sː", "tip"),
        ("NG kʷ ɡ", "dorsum"),
        ("a AH1 pat", None),
    ],
    ids=["lips", "tip", "dorsum", "others"],
)
def test_a_consonant_names_its_gesture(labels, gesture):
    assert {gesture_of(label) for label in labels.split()} == {gesture}


def test_any_other_label_gets_the_largest():
    time = np.arange(500) / 250
    signal = closure(time, 0.8, 0.12, 0.05, 0.12)[0]
    signals = {"lip_aperture": signal / 2, "tongue_tip_y": -signal, "jaw_opening": 2 * signal}
    assert find_gesture(time, signals, 0.9, 1, None)[0] == "tip"
    assert find_gesture(time, signals, 0.96, 1.1, None)[0] == ""
    assert find_gesture(time, signals, 0.9, 1, "lips")[1].amplitude == pytest.approx(5, rel=0.04)
    assert np.isnan(find_gesture(time, signals, 0.9, 1, "dorsum")[1]).all()
