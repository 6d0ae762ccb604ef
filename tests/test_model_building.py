"""tools/builtin_model, which needs the extra of that name."""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from stream_inv import Inverter, load_model
from stream_inv.frontend.features import Features

from .conftest import DATA, ROOT, needs, needs_data

pytestmark = needs(find_spec("torch") and find_spec("pyworld"), "the builtin-model extra")


@pytest.mark.parametrize(("int8", "tolerance"), [(False, 0.001), (True, 0.03)])
def test_the_encoder_in_pytorch_and_the_compiled_one_agree(speech, int8, tolerance):
    import torch

    from tools.builtin_model.export import to_encoder
    from tools.builtin_model.network import COEFFICIENTS, MFCC, WIDTH, Network
    from tools.builtin_model.scenes.streams import front_end

    torch.manual_seed(0)
    audio = speech + np.random.default_rng(0).normal(0, 1e-3, len(speech))
    cepstra, _ = front_end(torch.tensor(audio[None]).float(), MFCC.hop, torch.tensor([-1e4]))
    network = Network().requires_grad_(False)
    network.mean[:], network.deviation[:] = cepstra.mean((0, 1)), cepstra.std((0, 1))
    for weights in network.lstms.parameters():
        weights *= 2  # so that the gates leave their linear range
    expected = network(cepstra, torch.zeros(2, 2, 1, WIDTH))[0][:, 0].numpy()

    encoder = to_encoder(network).quantised() if int8 else to_encoder(network)
    compiled = Features(COEFFICIENTS, encoder=encoder)(MFCC(audio))
    assert np.std(compiled - expected) < tolerance * expected.std()


def test_every_phone_has_a_gesture_and_every_language_has_phones():
    from tools.builtin_model.labels.gestures import articulate
    from tools.builtin_model.labels.lexicon import pronounce
    from tools.builtin_model.labels.phones import SYMBOLS, VOWELS

    labels = [symbol + "1" * (symbol in VOWELS) for symbol in SYMBOLS]
    timed = [(index / 10, (index + 1) / 10, label) for index, label in enumerate(labels)]
    assert np.isfinite(articulate(timed, np.zeros(10 * len(labels) + 1))).all()
    said = {("Tür", "de"): "y1", ("雲", "ja"): "ɯ1", ("мы", "ru"): "ɨ1", ("moon", "en"): "ʉ1"}
    for (text, language), vowel in said.items():
        assert pronounce(text, language)[0][0][1] == vowel


@needs_data
def test_no_voice_language_or_piece_is_on_both_sides():
    from tools.builtin_model import sources

    def kept(source):
        return {"common-voice": source.language, "grid": source.name}.get(
            source.collection, source.speaker
        )

    speech = sources.speech(DATA)
    train, others = (
        {kept(source) for source in speech if (source.part == "train") == trains}
        | {clip.stem.rpartition("_")[0] for part in parts for clip in sources.music(DATA, part)}
        for trains, parts in ((True, ["train"]), (False, ["test"]))
    )
    assert not train & others
    assert {*sources.TEST_LANGUAGES, *sources.TEST_SINGERS} <= others
    assert not any(source.name.startswith(("ema", "vowels")) for source in speech)


@needs_data
def test_the_built_in_model_follows_held_and_isolated_vowels_and_not_music():
    from tools.builtin_model import sources
    from tools.builtin_model.scoring import vowels

    model = load_model()
    held, kana, words = (
        sorted(DATA.glob(f"vowels/{n}/*.flac")) for n in ("held-a", "kana", "japanese")
    )
    assert min(vowels.held_a(model, held).values()) >= 0.8
    assert vowels.isolated(model, kana)["right"] >= 0.88
    assert vowels.isolated(model, words)["right"] >= 0.8
    assert vowels.without_a_voice(model, sources.music(DATA, "test"))["vowels over 0.15"] <= 0.03
    sung = [s for s in sources.speech(DATA) if s.collection == "singing" and s.part == "test"]
    assert vowels.high_voices(model, [sources.read(DATA / s.name) for s in sung])["speech"] >= 0.97


@pytest.fixture
def toy_data(tmp_path):
    """A few files of each kind, laid out as the whole data is."""
    data = tmp_path / "data"

    def copy(pattern, count):
        for path in sorted(DATA.glob(pattern))[:count]:
            (data / path.relative_to(DATA)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, data / path.relative_to(DATA))

    for folder, count in {"de": 12, "es": 12, "eo": 10, "fi": 2}.items():
        listing = f"speech/common-voice/{folder}/sentences.tsv"
        copy(listing, 1)
        lines = (data / listing).read_text("utf-8").splitlines()[: count + 1]
        (data / listing).write_text("\n".join(lines), "utf-8")
        for line in lines[1:]:
            copy(f"speech/common-voice/{folder}/{line.split()[0]}", 1)
    lines = (DATA / "faces/grid-s1/sentences.tsv").read_text().splitlines()[:9]
    for line in lines[1:]:
        copy(f"faces/grid-s1/{line.split('.')[0]}.*", 2)
    (data / "faces/grid-s1/sentences.tsv").write_text("\n".join(lines))

    from tools.builtin_model import sources

    english = [s for s in sources.speech(DATA) if s.collection == "librispeech-voices"]
    for part, count in {"train": 4, "test": 1}.items():
        for source in [s for s in english if s.part == part][:count]:
            copy(source.name.rpartition("/")[0] + "/*", 2)
    for pattern in (
        "music/berklee*",
        "noise/rain/*",
        "rooms/*.flac",
        "vowels/held-a/*",
        "vowels/kana/*",
    ):
        copy(pattern, 2)
    for pattern in ("singing/*vocalset-f1*", "singing/held*", "speech/emodb/03*", "ema/hprc/*.mat"):
        copy(pattern, 1)
    return data


@needs_data
def test_the_tool_builds_and_scores_a_model_at_toy_size(toy_data, tmp_path, speech):
    options = [
        "--teacher",
        "openai/whisper-tiny",
        "--steps",
        "200",
        "--streams",
        "16",
        "--jobs",
        "1",
    ]
    paths = ["--work", tmp_path, "--output", tmp_path / "toy.model"]
    command = [sys.executable, "-m", "tools.builtin_model", toy_data, *options, *paths]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=1500)
    assert result.returncode == 0, result.stderr
    scores = json.loads((tmp_path / "scores.json").read_text("utf-8"))
    assert scores["English"]["r"] > 0.2  # even so few steps learn something
    frames = Inverter(model=load_model(tmp_path / "toy.model")).invert(speech)
    assert frames.position.std(axis=0).min() > 0.01
