"""Repeats, speakers and long recordings: what must not lie on both sides of a fold."""

import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from stream_inv import Inverter, evaluate, load_corpus, train
from stream_inv.audio.files import read_audio
from stream_inv.corpus.prepare import prepare
from stream_inv.corpus.utterance import Corpus, Utterance
from stream_inv.evaluation import folds
from stream_inv.training.alignment import inner_folds

from .conftest import DATA, needs_data, run
from .corpora import rewritten

HEAD = np.array([0, *[-70, 30] * 4])


def recording(name, audio, **others):
    frames = Inverter(lag_ms="full").invert(audio)
    return Utterance(name, audio, frames.time, frames.position, **others)


def sentences_of(utterances):
    corpus = prepare(Corpus(tuple(Inverter().channels), utterances), check=False)
    return corpus, [each.said[0][2] for each in corpus.utterances]


@pytest.fixture(scope="module")
def phrases(speech):
    return np.array_split(speech[4_000:112_000], 4)


def test_repeats_are_found_by_their_sound_and_kept_in_one_inner_fold(phrases):
    random = np.random.default_rng(0)
    said, utterances = random.permutation(12) % 4, []
    for index, phrase in enumerate(phrases[each] for each in said):
        instants = np.arange(0, len(phrase), random.uniform(0.92, 1.08))  # another pace and voice
        audio = np.interp(instants, np.arange(len(phrase)), phrase)
        audio = np.pad(audio, (random.integers(8_000), 0))
        utterances.append(recording(f"{index}", audio + random.normal(0, 1e-3, len(audio))))
    corpus, found = sentences_of(utterances)
    assert len(set(found)) == len(set(zip(said, found, strict=True))) == 4
    inner = [tuple(np.unique(fold)) for fold in inner_folds(corpus.utterances, 160)]
    assert sorted(set(inner)) == [(0,), (1,), (2,), (3,)]
    assert len(set(zip(said, inner, strict=True))) == 4


def test_labels_overrule_the_sound(phrases):
    def labelled(audio, text):
        return recording("", audio, phones=[(i / 9, (i + 1) / 9, c) for i, c in enumerate(text)])

    pairs = zip([phrases[0], phrases[0], phrases[1]], ["heed", "hid", "heed"], strict=True)
    _, (first, other, repeat) = sentences_of([labelled(*pair) for pair in pairs])
    assert first == repeat != other


def test_labels_that_all_recordings_share_do_not_make_them_one_sentence(phrases):
    scheme = [(0.1, 0.2, "C1"), (0.2, 0.4, "V"), (0.4, 0.5, "C2")]
    _, found = sentences_of([recording("", each, phones=scheme) for each in phrases * 2])
    assert found[:4] == found[4:] and len(set(found)) == 4


@needs_data
def test_real_repeats_are_found_across_voices_and_moods():
    paths = sorted((DATA / "speech/emodb").glob("*.opus"))[::5]
    _, found = sentences_of([recording("", read_audio(path)) for path in paths])
    said = np.array([path.stem[2:5] for path in paths])
    pairs = np.triu_indices(len(said), 1)
    same, grouped = (np.equal.outer(each, each)[pairs] for each in (said, np.array(found)))
    assert grouped[same].mean() > 0.9 and grouped[~same].mean() < 0.03


def test_one_long_recording_is_tested_in_blocks_that_hold_its_repeats(phrases, tmp_path):
    said = [0, 1, 2, 3, 1, 0, 3, 2]
    parts = [np.pad(phrases[each], 6_000) for each in said]
    audio = np.concatenate(parts) + np.random.default_rng(0).normal(0, 1e-4, sum(map(len, parts)))
    whole = recording("long", audio)
    soundfile.write(tmp_path / "long.wav", audio, 16_000)
    header, table = ",".join(["time", *Inverter().channels]), np.c_[whole.time, whole.position]
    np.savetxt(tmp_path / "long.csv", table, "%.3f", ",", header=header, comments="")
    corpus, tested = prepare(load_corpus(tmp_path)), []
    for sides in folds.by_sentence(corpus, 2):
        training, test = (np.isfinite(side.utterances[0].frames(160)[:, 0]) for side in sides)
        assert (training ^ test).all()
        tested.append(test)
    assert (tested[0] ^ tested[1]).all()
    middles = (np.cumsum([len(part) for part in parts]) - len(parts[0]) // 2) // 160
    assert len(set(zip(said, tested[0][middles], strict=True))) == 4
    scores = evaluate(corpus, folds=2, recipe="glds-map", hop_ms=10)
    assert (scores["recordings"], scores["frames"]) == (1, len(whole.time))


@pytest.fixture(scope="module")
def two_speakers(corpus_folder, tmp_path_factory):
    """In one folder, with names that do not tell them apart."""
    folder = rewritten(corpus_folder, tmp_path_factory.mktemp("two"), rename="{}a".format)
    return rewritten(corpus_folder, folder, lambda table: table + HEAD, "{}b".format)


def test_two_heads_in_one_folder_score_as_one_does(corpus_folder, two_speakers):
    options = ["--folds", 2, "--recipe", "glds-map", "--group", r"s\d", "--json"]
    alone, result = (run("evaluate", each, *options) for each in (corpus_folder, two_speakers))
    report, expected = json.loads(result.stdout), json.loads(alone.stdout)["mean"]
    assert "2 speakers" in result.stderr
    assert [each["recordings"] for each in report["speakers"].values()] == [8, 8]
    for measure in ("rmse", "baseline_rmse", "correlation"):
        assert report["mean"][measure] == pytest.approx(expected[measure], rel=0.03)


def test_one_model_is_trained_on_all_speakers_and_scored_on_each(corpus_folder, two_speakers):
    one, both = (load_corpus(each, group=r"s\d") for each in (corpus_folder, two_speakers))
    own, shared = (train(each, "glds-map", alpha=0.3) for each in (one, both))
    np.testing.assert_allclose(shared.rest, own.rest + HEAD[1:] / 2, atol=0.1)
    errors = [evaluate(*pair)["mean"]["rmse"] for pair in ((one, own), (both, shared))]
    assert errors[1] == pytest.approx(errors[0], rel=0.05)


def test_each_speaker_is_tested_on_a_model_of_the_others(corpus_folder, tmp_path):
    folders = [rewritten(corpus_folder, tmp_path / name) for name in ("ann", "bo", "cy")]
    for training, test in folds.by_speaker(load_corpus(folders)):
        assert len(test.speakers()) == 1 and len(training.speakers() | test.speakers()) == 3
        assert len(training.utterances) == 2 * len(test.utterances) == 16
    table = run("evaluate", *folders, "--by-speaker", "--recipe", "glds-ml").stdout
    assert "3 folds by speaker" in table and table.count("95% from") == 4 and "\nbo " in table


@pytest.mark.parametrize(("shift", "speakers"), [(0, [""]), (4, ["a", "b"])])
def test_folders_are_speakers_if_their_heads_differ(corpus_folder, tmp_path, shift, speakers):
    rewritten(corpus_folder, tmp_path / "a")
    rewritten(corpus_folder, tmp_path / "b", lambda table: table + [0, *[shift, 0] * 4])
    assert list(load_corpus(tmp_path).speakers()) == speakers
    assert list(load_corpus(tmp_path, speaker="take(.)").speakers()) == ["0", "1"]


def test_training_can_be_held_to_a_length(corpus_folder):
    corpus = load_corpus(corpus_folder)
    assert len(folds.sample(corpus, 10 / 60).utterances) == 3
    long = replace(corpus.utterances[0], sentences=[(0, 1, "a"), (1, 2, "b"), (2, 3, "c")])
    (kept,) = folds.sample(replace(corpus, utterances=[long]), 2.5 / 60).utterances
    assert np.isfinite(kept.frames(160)[:, 0]).sum() == 200


@needs_data
def test_real_speakers_in_one_folder_are_told_apart_with_their_sentences():
    corpus = prepare(load_corpus(DATA / "ema/stem-e2va"))
    assert {name: len(own.utterances) for name, own in corpus.speakers().items()} == {
        "f1": 111,
        "m1": 112,
    }
    pairs = {(each.name[3:6], each.said[0][2]) for each in corpus.utterances}
    assert 15 <= len(corpus.sentences()) and len(pairs) <= 18
