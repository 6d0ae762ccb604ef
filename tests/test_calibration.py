import json
import shutil

import numpy as np
import pytest
import soundfile

from stream_inv import Blendshapes, InputError, Inverter, Profile, calibrate, load_model
from stream_inv.anatomy import PHONES
from stream_inv.animation.vocabulary import NAMES, VOWELS
from stream_inv.audio.files import read_audio
from stream_inv.audio.sources import Block
from stream_inv.drivers.prompting import utterances

from .conftest import DATA, ROOT, needs_data, needs_microphone, read_csv, refusal, run
from .rigs import virtual_microphone
from .test_shapes import made_up

VIETNAMESE = sorted(DATA.glob("vowels/vietnamese/*.flac"))
SPEAKERS = sorted({path.stem[2:] for path in VIETNAMESE})
VOWEL_COLUMNS = [NAMES.index(vowel) for vowel in VOWELS]
# An accent in which each vowel sounds like another.
ACCENT = {"A": "AE", "I": "EY", "U": "OW", "E": "IY", "O": "AA"}


@pytest.fixture
def profile(tmp_path):
    means = 12.0 * np.array([[phone == heard for phone in PHONES] for heard in ACCENT.values()])
    Profile(means).save(tmp_path / "me.json")
    return tmp_path / "me.json"


def share_right(profile, speakers):
    shapes, right = Blendshapes(profile=profile), []
    for path in (path for path in VIETNAMESE if path.stem[2:] in speakers):
        weights = shapes(Inverter().invert(read_audio(path)))[:, VOWEL_COLUMNS]
        right.append(list(VOWELS)[weights.sum(axis=0).argmax()] == path.name[0].upper())
    return np.mean(right)


def test_a_profile_chooses_the_vowels_the_visemes_and_the_rounding(profile):
    shapes = Blendshapes(profile=profile)
    for vowel, heard in ACCENT.items():
        weight = dict(zip(NAMES, shapes(made_up([heard] * 5))[-1], strict=True))
        assert weight[vowel] > 0.55 and weight[f"viseme_{vowel.replace('A', 'aa')}"] > 0.9
        assert (weight["mouthPucker"] > 0.3) == (vowel in "OU")


def test_commands_take_a_profile(profile, short_clip, tmp_path):
    run("invert", short_clip, "-o", tmp_path / "a.csv", "--shapes", "--profile", profile)
    frames = Inverter(lag_ms="full").invert(read_audio(short_clip))
    plain, own = (Blendshapes(profile=p)(frames)[:, NAMES.index("E")] for p in (None, profile))
    np.testing.assert_allclose(read_csv(tmp_path / "a.csv")["E"], own, atol=0.01)
    assert np.abs(own - plain).max() > 0.3


def test_what_is_no_profile_is_refused(profile):
    whole = profile.read_bytes()
    document = json.loads(whole)
    same = document | {"vowels": dict.fromkeys("aeiou", document["vowels"]["a"])}
    broken = [b"", b"[]", b"[" * 50_000, whole[:-20], whole.replace(b"12.0", b"NaN", 1)]
    for content in (*broken, whole.replace(b"12.0", b"[1]"), json.dumps(same).encode()):
        profile.write_bytes(content)
        with pytest.raises(InputError, match="me.json is not a profile"):
            Blendshapes(profile=profile)
    profile.write_text(json.dumps(document, indent=4), "utf-16")  # as an editor may leave it
    Blendshapes(profile=profile)
    with pytest.raises(InputError, match="hears phones"):
        Blendshapes(load_model(ROOT / "tests/saved_models/2-glds-map.model"), profile=profile)


def test_recordings_that_cannot_calibrate_are_refused(speech):
    with pytest.raises(InputError, match="no recording of i, o, u"):
        calibrate({"a": [speech], "e": [speech]})
    with pytest.raises(InputError, match="sound the same"):
        calibrate(dict.fromkeys("aeiou", [speech[:32_000]]))
    with pytest.raises(InputError, match="no voice was heard in a recording of a"):
        calibrate({"a": [np.zeros(16_000)]})


@needs_data
def test_three_speakers_calibrate_the_others(tmp_path):
    for path in VIETNAMESE:
        if path.stem[2:] in SPEAKERS[:3]:
            shutil.copy(path, tmp_path / path.name.upper())
    (notes := tmp_path / "notes.txt").write_text("mine")
    assert "not a result" in refusal("calibrate", "--input", tmp_path, "-o", notes)
    for _ in range(2):  # it replaces its own result
        run("calibrate", "--input", tmp_path, "-o", tmp_path / "me.json")
    assert share_right(tmp_path / "me.json", SPEAKERS[3:]) >= 0.8
    assert (tmp_path / "me.json").stat().st_size < 4_000


@needs_data
@needs_microphone
def test_it_asks_for_the_vowels_at_a_microphone(start, tmp_path):
    with virtual_microphone(16_000, 1) as microphone:
        process = start("calibrate", "-o", tmp_path / "me.json", env=microphone.env)
        for line in process.stderr:
            if line.startswith(b"say "):
                audio = read_audio(DATA / f"vowels/vietnamese/{chr(line[4])}_{SPEAKERS[0]}.flac")
                soundfile.write(tmp_path / "said.wav", np.pad(audio, (4_000, 0)), 16_000)
                microphone.play(tmp_path / "said.wav").wait()
        assert process.wait() == 0, line
    assert share_right(tmp_path / "me.json", SPEAKERS[:1]) >= 0.8


def test_a_prompt_does_not_wait_for_ever():
    class Silent:
        name, rate = "mic", 16_000

        def events(self, _):
            return (Block(np.zeros(1_600), 16_000, 1_600 * n, 0) for n in range(300))

    with pytest.raises(InputError, match="no voice was heard for 20 s"):
        next(utterances(Silent(), Inverter()))
