import numpy as np
import pytest

from stream_inv import Blendshapes, InputError, Inverter
from stream_inv.animation.vocabulary import ARKIT, TONGUE, VISEMES, VOWELS

from .test_builtin_model import least, typical


def weights_of(shapes, frames):
    return dict(zip(shapes.names, shapes(frames).T, strict=True))


def test_the_vocabularies_are_whole():
    assert (len(ARKIT), len(TONGUE), len(VOWELS), len(VISEMES)) == (28, 16, 5, 15)


@pytest.mark.parametrize("model", ["built-in", "default", "glds-map", "local-regression"])
@pytest.mark.parametrize("strength", [1, 5])
def test_shapes_stay_in_range_and_rest_in_silence(models, speech, model, strength):
    inverter = Inverter(model=models[model])
    shapes = Blendshapes(inverter.model, strength)
    frames = inverter.invert(np.append(speech, np.random.default_rng(0).normal(0, 1e-4, 32_000)))
    weights, named = shapes(frames), weights_of(shapes, frames)
    assert (
        weights.min() >= 0
        and weights.max() <= 1
        and (named["mouthClose"] <= named["jawOpen"]).all()
    )
    assert named["jawOpen"].max() > 0.15 and named["A"].max() > 0.15
    assert (weights[-50:] == shapes.rest).all()


def test_each_sound_has_its_shapes(speech):
    named = weights_of(Blendshapes(), Inverter().invert(speech))
    for sounds, vowel in {"ɑ aɪ aʊ": "A", "i": "I", "ʉ": "U"}.items():
        assert max(VOWELS, key=lambda name: typical(named[name], sounds)) == vowel
        assert typical(named[vowel], sounds) > 0.3
    for sounds, viseme in {"p b m": "PP", "s": "SS", "k ŋ": "kk", "t": "DD", "n": "nn"}.items():
        assert max(VISEMES, key=lambda name: typical(named[name], sounds)) == f"viseme_{viseme}"
    parted = named["jawOpen"] - named["mouthClose"] + sum(named[vowel] for vowel in VOWELS)
    assert np.mean(least(parted, "p b m") < 0.05) >= 0.85
    assert typical(named["mouthPucker"], "ʉ") > 0.3 and typical(named["jawOpen"], "ɑ aɪ aʊ") > 0.3


def test_strength_and_gains_scale(speech):
    frames = Inverter().invert(speech)
    plain, scaled = (
        weights_of(Blendshapes(None, *s), frames)
        for s in [(), (0.5, {"MOUTHSTRETCH": 0, "jawOpen": 1.5})]
    )
    np.testing.assert_allclose(scaled["A"], plain["A"] / 2)
    np.testing.assert_allclose(scaled["jawOpen"], plain["jawOpen"] * 0.75)
    assert plain["mouthStretchRight"].any() and not scaled["mouthStretchRight"].any()
    with pytest.raises(InputError):
        Blendshapes(gains={"jawOpen": float("nan")})
