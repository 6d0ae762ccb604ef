"""The shapes as a stream: their memory, their steadiness, and how they look together."""

import pickle
from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_inv import Blendshapes, Frames, InputError, Inverter, load_model
from stream_inv.anatomy import CHANNELS, PHONES
from stream_inv.animation.vocabulary import NAMES, VISEMES, VOWELS
from stream_inv.sinks.fanout import Fanout

from .conftest import ROOT
from .test_builtin_model import least

VISEME_COLUMNS = [NAMES.index(name) for name in VISEMES]


@pytest.fixture(scope="module")
def frames(speech):
    return Inverter().invert(speech)


def named(weights):
    return dict(zip(NAMES, weights.T, strict=True))


def parting(weights):
    weight = named(weights)
    apart = ("jawOpen", "mouthLowerDownLeft", "mouthUpperUpLeft", "mouthFunnel", *VOWELS)
    return sum(weight[name] for name in apart) - weight["mouthClose"]


def run_lengths(weights):
    return np.array([len(list(run)) for _, run in groupby(weights[:, VISEME_COLUMNS].argmax(1))])


def part(frames, start, stop):
    columns = (frames.position, frames.std, frames.speech, frames.outputs)
    return Frames(frames.first + start, frames.hop, *(column[start:stop] for column in columns))


def made_up(sounds, speech=8.0, **moved):
    """Frames in which the encoder is sure of one phone each, or gives these probabilities."""
    frames = Frames.join([Frames.at_rest(load_model(), 0)] * len(sounds))
    frames.outputs["speech"][:, 0], frames.outputs["phones"] = speech, -12
    for row, sound in zip(frames.outputs["phones"], sounds, strict=True):
        for phone, chance in ({sound: 1} if isinstance(sound, str) else sound).items():
            row[PHONES.index(phone)] = np.log(chance)
    for channel, millimetres in moved.items():
        frames.position[:, CHANNELS.index(channel)] += millimetres
    return frames


def held(phone, **moved):
    return named(Blendshapes()(made_up([phone] * 10, **moved))[-1])


@given(st.lists(st.integers(0, 600)), st.sampled_from([0, 35]))
def test_the_result_does_not_depend_on_the_cuts(frames, cuts, smooth_ms):
    shapes = Blendshapes(smooth_ms=smooth_ms)
    whole, edges = shapes(frames), pairwise([0, *sorted(cuts), len(frames)])
    assert (np.concatenate([shapes(part(frames, *each)) for each in edges]) == whole).all()


def test_streams_copies_and_pickles_keep_their_own_memory(frames):
    shapes, other = Blendshapes(smooth_ms=50), made_up(["AA"] * len(frames))
    whole, second = shapes(frames), shapes.fresh()
    for row in range(200):
        assert (shapes(part(frames, row, row + 1)) == whole[row]).all()
        second(part(other, row, row + 1))
    assert (pickle.loads(pickle.dumps(shapes))(part(frames, 200, 300)) == whole[200:300]).all()

    class Kept(list):
        needs_shapes, write = True, list.append

    kept = Kept()
    fanouts = Fanout([kept], 100, shapes), Fanout([Kept()], 100, shapes)
    for row in range(100):
        for fanout, stream in zip(fanouts, (frames, other), strict=True):
            fanout.write(part(stream, row, row + 1))
    assert (np.concatenate([movement.weights for movement in kept]) == whole[:100]).all()


def test_a_frame_without_audio_rests_at_once():
    shapes = Blendshapes(smooth_ms=200)
    assert named(shapes(made_up(["AA"] * 30, jaw_y=-6)))["jawOpen"][-1] > 0.5
    assert (shapes(Frames.at_rest(load_model(), 30)) == shapes.rest).all()


def test_visemes_do_not_flicker_and_the_lips_still_shut(frames):
    plain, smooth = Blendshapes()(frames), Blendshapes(smooth_ms=50)(frames)
    assert run_lengths(plain)[:-1].min() >= 3 and run_lengths(smooth)[:-1].min() >= 5
    roughness = [np.abs(np.diff(weights, 2, axis=0)).sum() for weights in (plain, smooth)]
    assert roughness[1] < 0.6 * roughness[0]
    for weights in (plain, smooth):
        assert np.mean(least(parting(weights), "p b m") < 0.05) >= 0.85
        np.testing.assert_allclose(weights[:, VISEME_COLUMNS].sum(axis=1), 1, atol=0.015)


def test_a_clear_change_shows_in_its_own_frame_and_a_wavering_one_never():
    wavering = [{"S": 0.55, "T": 0.45}, {"S": 0.45, "T": 0.55}] * 5
    weights = Blendshapes()(made_up(wavering + ["AA"] * 5 + [{"AA": 0.4, "EH": 0.6}] * 30))
    strongest = [list(VISEMES)[index][7:] for index in weights[:, VISEME_COLUMNS].argmax(axis=1)]
    assert strongest[:15] == ["SS"] * 10 + ["aa"] * 5 and strongest[-1] == "E"


@pytest.mark.parametrize("smooth_ms", [0, 200])
def test_a_closure_of_one_frame_lasts_30_ms(smooth_ms):
    frames = made_up(["AA"] * 20 + ["P"] + ["AA"] * 20, jaw_y=-5, lower_lip_y=-8)
    shut = parting(Blendshapes(smooth_ms=smooth_ms)(frames)) == 0
    assert np.flatnonzero(shut).tolist() == [20, 21, 22]


def test_each_vowel_is_plain_even_if_the_lips_hardly_move():
    for phone, vowel in {"AA": "A", "IY": "I", "UW": "U", "EH": "E", "OW": "O"}.items():
        assert held(phone)[vowel] >= 0.55


def test_rounding_is_shared_out_and_f_is_not_m(frames):
    weight = named(Blendshapes()(frames))
    assert 0.6 < (weight["mouthPucker"] + weight["mouthFunnel"]).max() <= 1.05
    oh, oo = held("OW", jaw_y=-2, lower_lip_y=-3), held("UW")
    assert oh["mouthFunnel"] > max(0.4, oh["mouthPucker"]) and oo["mouthPucker"] > 0.6
    f, m = held({"F": 0.9, "P": 0.05, "B": 0.05}), held("M")
    assert f["mouthRollLower"] > 0.3 > m["mouthRollLower"]
    assert f["mouthUpperUpLeft"] > 0.2 and m["mouthUpperUpLeft"] == 0
    assert m["mouthPressLeft"] > 0.3 > f["mouthPressLeft"]


def test_what_only_half_seems_speech_stops_moving_the_mouth_unless_it_began_as_speech():
    logits = np.repeat([1.0, 8.0, 1.0], [200, 20, 1_000])
    a = named(Blendshapes()(made_up(["AA"] * len(logits), logits, lower_lip_y=-6)))["A"]
    assert a[0] > 0.5 and not a[100:200].any() and a[200:].min() > 0.5


def test_bad_settings_and_another_models_frames_are_refused(frames):
    for smooth_ms in (-1, 1e9, float("nan")):
        with pytest.raises(InputError, match="smoothing"):
            Blendshapes(smooth_ms=smooth_ms)
    with pytest.raises(InputError, match="model"):
        Blendshapes(load_model(ROOT / "tests/saved_models/2-glds-map.model"))(frames)
