"""`stream-inv check`, and the same check in `train` and `evaluate`."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from stream_inv import InputError, check_corpus, load_corpus, train
from stream_inv.corpus.check.faults import find_faults
from stream_inv.corpus.hearing import hear

from .conftest import DATA, attempt, needs_data, refusal, run
from .corpora import rewritten

TIME = np.eye(9)[0]


def hissing(table):
    table[:, 5:7] = table[0, 5:7] + np.random.default_rng(0).normal(0, 0.5, (len(table), 2))
    return table


# The change, the kind of fault, its option, and the keyword that goes with that.
FAULTS = {
    "upside down": (lambda t: t * [1, *[1, -1] * 4], "axes", "--axes", "axes"),
    "back to front": (lambda t: t * [1, *[-1, 1] * 4], "axes", "--axes", "axes"),
    "x for y": (lambda t: t[:, [0, 2, 1, 4, 3, 6, 5, 8, 7]], "axes", "--axes", "axes"),
    "late": (lambda t: t + 0.12 * TIME, "offset", "--offset", "offset_ms"),
    "early": (lambda t: t - 0.05 * TIME, "offset", "--offset", "offset_ms"),
    "slow": (lambda t: t * (1 + TIME / 4), "rate", "--sensor-rate", "sensor_rate"),
    "fast": (lambda t: t * (1 - TIME / 2), "rate", "--sensor-rate", "sensor_rate"),
    "dead": (hissing, "dead", "--leave-out", "leave_out"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_is_found_and_its_option_corrects_it(corpus_folder, tmp_path, name):
    change, kind, option, keyword = FAULTS[name]
    corpus = load_corpus(rewritten(corpus_folder, tmp_path, change))
    (fault,) = check_corpus(corpus).faults
    flag, value = fault.option.split()
    assert (fault.kind, flag, fault.recordings) == (kind, option, ())
    with pytest.raises(InputError, match=fault.option):
        train(corpus, "glds-ml")

    value = value if kind in ("axes", "dead") else float(value)
    corrected, clean = load_corpus(tmp_path, **{keyword: value}), load_corpus(corpus_folder)
    assert not check_corpus(corrected).faults
    columns = [clean.channels.index(channel) for channel in corrected.channels]
    assert len(columns) == (6 if kind == "dead" else 8)
    for found, true in zip(corrected.utterances, clean.utterances, strict=True):
        np.testing.assert_allclose(found.time, true.time, atol=0.006)
        np.testing.assert_allclose(found.position, true.position[:, columns], atol=1e-3)


@pytest.mark.parametrize("name", ["upside down", "late", "slow", "dead"])
def test_one_faulty_recording_is_named_and_left_out_of_training(corpus_folder, tmp_path, name):
    def change(table):  # about its own place, so that it is no stray
        middle = table.mean(axis=0) * (1 - TIME)
        return FAULTS[name][0](table - middle) + middle

    corpus, notes = load_corpus(rewritten(corpus_folder, tmp_path, change, only="s2_take0.*")), []
    (fault,) = check_corpus(corpus).faults
    assert (fault.kind, fault.option) == (FAULTS[name][1], "--leave-out s2_take0")
    models = [
        train(each, "glds-ml", report=notes.append)
        for each in (corpus, load_corpus(tmp_path, leave_out="s2_take0"))
    ]
    assert sum("left out s2_take0" in note for note in notes) == 1
    assert np.array_equal(models[0].rest, models[1].rest)


def test_the_command_reports_as_text_as_data_and_in_plots(corpus_folder, tmp_path):
    assert "no fault found in 8 recordings" in run("check", corpus_folder).stdout
    folder = rewritten(corpus_folder, tmp_path / "c", lambda t: hissing(t + 0.12 * TIME))
    result = attempt("check", folder, "--json", "--plots", tmp_path / "plots")
    report = json.loads(result.stdout)
    assert result.returncode == 1 and not report["sound"]
    offset, dead = report["faults"]
    assert offset["option"] == "--offset -120"
    assert dead["channels"] == ["tongue_tip_x", "tongue_tip_y"]
    for recording in report["recordings"]:
        assert abs(recording["offset_ms"] + 120) < 10
        assert (
            recording["correlation"]["tongue_tip_y"] < 0.3 < recording["correlation"]["lower_lip_y"]
        )
    assert [path.read_bytes()[:4] for path in (tmp_path / "plots").iterdir()] == [b"\x89PNG"] * 2

    assert "--offset -120" in refusal("evaluate", folder)
    assert "--leave-out tongue_tip" in refusal("train", folder, "-o", tmp_path / "model")
    run("evaluate", folder, "--no-check")


def test_a_stuck_sensor_is_a_fault_that_stops_nothing(corpus_folder, tmp_path):
    corpus = load_corpus(rewritten(corpus_folder, tmp_path, lambda t: np.where(TIME[::-1], 9, t)))
    (fault,) = check_corpus(corpus).faults
    assert (fault.kind, fault.channels) == ("stuck", ("tongue_dorsum_y",))
    assert len(train(corpus, "glds-ml").channels) == 7


@pytest.fixture(scope="module", params=["stem-e2va/f1", "stem-e2va/m1", "hprc", "mocha-fsew0-001"])
def real(request):
    corpus = load_corpus(DATA / "ema" / request.param)
    return corpus, hear(corpus)


def kinds(real, change):
    corpus, heard = real
    changed = replace(corpus, utterances=[replace(u, **change(u)) for u in corpus.utterances])
    return {(f.kind, f.option.split()[-1]) for f in find_faults(changed, heard).faults}


@needs_data
def test_real_corpora_are_sound_and_50_ms_is_found_in_them(real):
    assert not kinds(real, lambda u: {})
    for shift in (-0.05, 0.05, 0.4):
        found = kinds(real, lambda u, shift=shift: {"time": u.time + shift})
        ((kind, value),) = found
        assert kind == "offset" and abs(float(value) + 1000 * shift) <= 25


@needs_data
def test_real_corpora_show_their_axes_and_rates_and_a_sensor_adrift(real):
    def adrift(utterance):
        position, random = utterance.position.copy(), np.random.default_rng(len(utterance.time))
        drift = gaussian_filter1d(random.normal(0, 9, (len(position), 2)), 12, axis=0)
        position[:, 2:4] = position[0, 2:4] + drift
        return {"position": position}

    def upside_down(utterance):  # about zero, where the anatomy tells nothing
        position = utterance.position - np.nanmean(utterance.position, axis=0)
        return {"position": position * np.resize([1, -1], position.shape[1])}

    ((kind, axes),) = kinds(real, upside_down)
    assert kind == "axes" and axes.endswith("down")
    ((kind, rate),) = kinds(real, lambda u: {"time": u.time * 1.25})
    assert kind == "rate" and rate in ("100", "250", "500")
    if len(real[1]) > 1:  # one sentence is too little to tell drift from speech
        assert ("dead", "lower_lip") in kinds(real, adrift)
