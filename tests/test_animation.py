from contextlib import closing

import numpy as np
import pytest
from pylivelinkface import FaceBlendShape, PyLiveLinkFace
from pythonosc.osc_bundle import OscBundle

from stream_inv import Blendshapes, InputError, Inverter
from stream_inv.animation.livelink import LiveLink
from stream_inv.animation.vmc import NAME_SETS, Vmc
from stream_inv.animation.vocabulary import ARKIT, TONGUE, VISEMES, VOWELS
from stream_inv.sinks.fanout import Fanout
from stream_inv.sinks.udp import UdpSender

from .conftest import ANY_PORT, run
from .rigs import udp_receiver
from .test_builtin_model import least, typical


def weights_of(shapes, frames):
    return dict(zip(shapes.names, shapes(frames).T, strict=True))


def drain(receiver):
    receiver.setblocking(False)
    try:
        while True:
            yield receiver.recv(65_536)
    except BlockingIOError:
        return


def vmc_values(packet):
    return {
        message.params[0]: message.params[1]
        for message in OscBundle(packet)
        if message.address.endswith("/Val")
    }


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


def test_independent_decoders_read_every_value():
    weights = np.random.default_rng(0).random(len(Blendshapes.names))
    named = dict(zip(Blendshapes.names, weights, strict=True))
    for name, sent in NAME_SETS.items():
        assert vmc_values(Vmc((name,))(weights, 0)) == pytest.approx(
            {k: named[v] for k, v in sent.items()}
        )
    packet = Vmc()(weights, 1.5)
    ending = [(message.address, message.params) for message in OscBundle(packet)][-3:]
    assert ending == [("/VMC/Ext/Blend/Apply", []), ("/VMC/Ext/OK", [1]), ("/VMC/Ext/T", [1.5])]
    assert len(packet) <= 1472 and {"A", "O", "JawOpen", "MouthClose"} <= set(vmc_values(packet))

    decoded, face = PyLiveLinkFace.decode(LiveLink("Zoë")(weights, 2))
    assert decoded and (face.name, face.fps, face._frames) == ("Zoë", 60, 120)
    for name in ARKIT:
        assert face.get_blendshape(FaceBlendShape[name[0].upper() + name[1:]]) == pytest.approx(
            named[name]
        )


def test_live_sends_sixty_a_second_and_ends_at_rest(short_clip):
    with udp_receiver() as (vmc, first), udp_receiver() as (livelink, second):
        run("live", "--bind", ANY_PORT, "--input", short_clip, "--vmc", first, "--livelink", second)
        bundles, faces = (
            [vmc_values(p) for p in drain(vmc)],
            [PyLiveLinkFace.decode(p)[1] for p in drain(livelink)],
        )
    assert len(bundles) == len(faces) == pytest.approx(1.25 * 60 + 3, abs=2)
    assert max(bundle["I"] for bundle in bundles) > 0.2 and not any(bundles[-1].values())
    assert not any(faces[-1].get_blendshape(shape) for shape in FaceBlendShape)


def test_a_receiver_may_be_absent_and_come_back(speech):
    inverter, chunks = Inverter(), speech[:32_000].reshape(2, -1, 160)
    with udp_receiver() as (_, address):
        pass
    with closing(Fanout([UdpSender(address, Vmc(), 60)], 100, Blendshapes())) as senders:
        for chunk in chunks[0]:
            senders.write(inverter.push(chunk))
        with udp_receiver(int(address.split(":")[1])) as (receiver, _):
            for chunk in chunks[1]:
                senders.write(inverter.push(chunk))
            assert len(list(drain(receiver))) == 60
