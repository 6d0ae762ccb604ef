import json
import shutil

import numpy as np
import pytest
from scipy.signal import butter, lfilter

from stream_inv import InputError, Inverter, evaluate, load_corpus, load_model, train
from stream_inv.audio.files import read_audio
from stream_inv.corpus.folder import read_corpus
from stream_inv.evaluation import folds
from stream_inv.evaluation.metrics import Outcome, intervals, score
from stream_inv.training.recipe import RECIPES, Recipe
from tools import sensor_figures

from .conftest import DATA, ROOT, needs_data, read_csv, refusal, run


def test_measures_match_their_definitions():
    truth = np.array([[0.0], [2], [4], [np.nan], [6]])
    estimate, std = np.array([[1.0], [2], [2], [99], [9]]), np.full((5, 1), 1.5)
    scores = {
        name: value[0]
        for name, value in score([Outcome("", truth, estimate, std, np.ones(1))]).items()
    }
    r = np.corrcoef([0, 2, 4, 6], [1, 2, 2, 9])[0, 1]
    assert list(scores.values()) == pytest.approx([3.5**0.5, 3, 0.7**0.5, 0.7, r, r, 0.5, 0.75])


def test_a_95_percent_interval_holds_the_true_error_about_as_often():
    random, held = np.random.default_rng(0), 0
    for _ in range(60):
        outcomes = []
        for sentence in range(30):
            truth, bias = random.normal(0, 3, (5, 1)), random.normal()
            one = Outcome("", truth, truth + bias, np.ones((5, 1)), np.zeros(1), "", f"s{sentence}")
            outcomes += [one] * 4  # repeats are no new evidence
        low, high = intervals(outcomes)["rmse"]
        held += low < 1 < high
    assert 50 <= held < 60


def test_folds_keep_repeats_together_and_test_everything_once(corpus_folder):
    tested = []
    for training, test in folds.by_sentence(load_corpus(corpus_folder, group=r"^s(\d+)"), 3):
        seen, unseen = (
            {utterance.name[:2] for utterance in part.utterances} for part in (training, test)
        )
        assert not seen & unseen
        tested += [utterance.name for utterance in test.utterances]
    assert sorted(tested) == sorted(path.stem for path in corpus_folder.glob("*.wav"))


@pytest.mark.parametrize("recipe", ["glds-map", "local-regression"])
def test_a_folds_model_knows_nothing_of_its_test_sensors(corpus_folder, speech, recipe):
    results = []
    for shift in (0, 30):
        corpus = read_corpus(corpus_folder)
        corpus.utterances[0].position[:] += shift
        model, *_ = next(folds.cross_validate(corpus, Recipe(recipe, remove_drift=True), 4))
        results.append(Inverter(model=model).invert(speech).position)
    assert np.array_equal(*results)


@pytest.mark.parametrize("recipe", RECIPES)
def test_one_recording_is_enough_to_train(corpus_folder, tmp_path, recipe):
    for path in corpus_folder.glob("s1_take0.*"):
        shutil.copy(path, tmp_path)
    run("train", tmp_path, "-o", tmp_path / "model", "--recipe", recipe)
    assert len(load_model(tmp_path / "model").channels) == 8


def test_a_corpus_past_the_limits_is_sampled_with_frames_and_positions_in_step(
    corpus_folder, models, monkeypatch
):
    corpus, whole = read_corpus(corpus_folder), models["default"]
    monkeypatch.setattr("stream_inv.training.ensemble.LEAST_STEPS", 60)
    for limit, frames in {"_MOST_LEARNED": 900, "_MOST_TUNED": 1300, "_LONGEST_PIECE": 120}.items():
        monkeypatch.setattr(f"stream_inv.training.on_encoder.{limit}", frames)
    errors = [
        score(folds.run(Inverter(model=model), corpus))["normalised_rmse"].mean()
        for model in (whole, Recipe().fit(corpus))
    ]
    assert errors[1] < 1.3 * errors[0] < 0.7


@pytest.mark.parametrize("recipe", RECIPES)
def test_std_widens_on_another_microphone_and_not_in_silence(models, corpus_folder, recipe):
    inverter, speech = Inverter(model=models[recipe]), read_audio(corpus_folder / "s1_take0.wav")
    muffled = 3 * lfilter(*butter(2, [300, 2_000], "band", fs=16_000), speech)
    own, other = (inverter.invert(audio) for audio in (speech, muffled))
    assert other.std[100:].mean() > 1.3 * own.std[100:].mean()
    assert np.median(own.outputs["novelty"]) < 0.05
    assert inverter.invert(np.zeros(48_000)).outputs["novelty"].max() < 0.05


def test_a_model_may_have_channels_of_its_own(corpus_folder, short_clip, tmp_path):
    model, table = tmp_path / "own.model", tmp_path / "own.csv"
    options = ["--sensors", "tongue_root=tongue_dorsum", "--recipe", "glds-map"]
    run("train", corpus_folder, "-o", model, *options)
    run("invert", short_clip, "-o", table, "--model", model, "--shapes")
    assert np.ptp(read_csv(table)["tongue_root_y"]) > 1


def test_evaluate_prints_a_table_and_draws_its_plots(corpus_folder, tmp_path):
    table = run(
        "evaluate", corpus_folder, "--folds", 2, "--recipe", "glds-map", "--plots", tmp_path
    ).stdout
    assert "RMSE mm" in table and "tongue_tip_y" in table and "average" in table
    pictures = {path.name: path.read_bytes()[:4] for path in tmp_path.iterdir()}
    assert pictures == dict.fromkeys(["trajectories.png", "errors.png", "lag.png"], b"\x89PNG")


def test_the_built_in_model_is_scored_by_correlation_alone(corpus_folder):
    report = json.loads(run("evaluate", corpus_folder, "--json").stdout)
    assert set(report["mean"]) == {"correlation", "correlation_per_recording"}
    assert len(report["channels"]) == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--folds", 9], "9 folds need"),
        (["--recipe", "glds-ml"], "--folds"),
        (["--folds", 2, "--group", "("], "regular expression"),
        (["--folds", 2, "--group", "x"], "does not match"),
        (["--by-speaker"], "found one speaker"),
        (["--leave-out", "nobody"], "no sensor or recording nobody"),
        (["--folds", 2, "--alpha", 1], "glds-map"),
        (["--folds", 2, "--exclude-silence"], "no .lab"),
    ],
)
def test_evaluate_says_what_is_wrong(corpus_folder, options, message):
    assert message in refusal("evaluate", corpus_folder, *options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda corpus: train("recordings"), "load_corpus"),
        (lambda corpus: train(corpus, "glds"), "the recipes are"),
        (lambda corpus: train(corpus, "glds-map", alpha=-1), "from 0 to"),
        (lambda corpus: evaluate(corpus, folds=1), "from 2 up"),
        (lambda corpus: evaluate(corpus, folds=2, by_speaker=True), "choose one"),
        (lambda corpus: load_corpus([ROOT, ROOT / "docs"]), "inside another"),
    ],
)
def test_python_callers_are_told_what_is_wrong(corpus_folder, call, message):
    with pytest.raises(InputError, match=message):
        call(load_corpus(corpus_folder))


def test_the_figures_of_the_docs_are_printed(corpus_folder, monkeypatch, capsys):
    monkeypatch.setattr("stream_inv.training.ensemble.LEAST_STEPS", 5)
    monkeypatch.setattr(sensor_figures, "FOLDS", 2)
    sensor_figures.main([str(corpus_folder)])
    rows = [row for row in capsys.readouterr().out.splitlines() if row.startswith("| ")]
    docs = "".join((ROOT / "docs" / page).read_text("utf-8") for page in ("corpus.md", "check.md"))
    assert len(rows) > 20 and not any("nan" in row for row in rows)
    assert all(f"|{row.split('|')[1]}|" in docs for row in rows)


def test_a_model_never_replaces_a_recording(corpus_folder):
    assert "is an input" in refusal("train", corpus_folder, "-o", corpus_folder / "s0_take0.csv")


def cross_validated(speaker, *options):
    folder = DATA / "ema/stem-e2va" / speaker
    return json.loads(
        run(
            "evaluate", folder, "--folds", 4, "--group", r"s\d+", "--json", *options, timeout=900
        ).stdout
    )["mean"]


@needs_data
@pytest.mark.parametrize(
    ("speaker", "prototypes"), [("f1", [2.78, 2.26, 2.12]), ("m1", [4.05, 3.30, 2.86])]
)
def test_the_papers_recipes_on_real_sensors(speaker, prototypes):
    scores = [cross_validated(speaker, "--recipe", name, "--lag", "full") for name in RECIPES[1:]]
    errors = [each["rmse"] for each in scores]
    assert all(0.86 <= each["within_90"] <= 0.94 for each in scores)
    assert errors[1] < 0.85 * errors[0]
    assert (np.array(errors) < 1.03 * np.array(prototypes)).all()


@needs_data
@pytest.mark.parametrize(("speaker", "bound"), [("f1", 2.12), ("m1", 2.63)])
def test_the_default_recipe_live_beats_the_papers_offline(speaker, bound):
    scores = cross_validated(speaker)
    assert scores["rmse"] <= bound and 0.87 <= scores["within_90"] <= 0.94
