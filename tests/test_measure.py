"""`measure`, as a command and from Python."""

import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from praatio import textgrid

from stream_inv import InputError, Inverter, measure, tract_variables
from stream_inv.anatomy import CHANNELS, PALATE_X, PALATE_Y, REST
from stream_inv.cli.parser import build_parser
from stream_inv.corpus.sound import open_sound
from stream_inv.drivers import inverting
from stream_inv.phonetics.landmarks import TIMES, gesture_of

from .conftest import DATA, ROOT, needs_data, run
from .corpora import rewritten
from .test_archives import cluster, needs_dask  # noqa: F401
from .test_labels import needs_praat
from .test_project import blocks, commands

PAGE = ROOT / "docs/measuring.md"
PHONES = [
    (float(start), float(end), label.rstrip("012").replace("ʉ", "u"))
    for start, end, label in map(
        str.split, (ROOT / "tests/demo_phones.txt").read_text("utf-8").splitlines()[1:]
    )
]


def label(path, intervals):
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("Phones", intervals, 0, intervals[-1][1]))
    grid.addTier(textgrid.PointTier("bursts", [(0.25, "b")], 0, intervals[-1][1]))
    grid.save(f"{path}.TextGrid", "long_textgrid", True)


def command(*arguments):
    """In this process. Returns the exit status."""
    options = build_parser(["measure"]).parse_args(["measure", *map(str, arguments)])
    return options.run(options)


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch, speech):
    monkeypatch.setenv("STREAM_INV_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    os.mkdir("study")
    soundfile.write("study/talk.wav", speech, 16_000)
    label("study/talk", PHONES)


@pytest.fixture
def few(speech):
    os.makedirs("few/deeper")
    for index, name in enumerate(["a", "b", "deeper/a"]):
        soundfile.write(f"few/{name}.wav", speech[8_000 * index :][:16_000], 16_000)
        label(f"few/{name}", [(0.2, 0.5, "p"), (0.5, 0.9, "ə")])
    return ["few", "--tier", "phones", "-o", "out.csv"]


def sensors(path, shift=0.0, edit=lambda rows: rows):
    """Two seconds in which every channel is its rest plus `shift`, plus the time, less 1."""
    time = np.arange(501) / 250
    rows = edit(np.column_stack([time, REST + shift + time[:, None] - 1]))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(f"{path}.csv", rows, "%.4f", ",", header=",".join(["time", *CHANNELS]), comments="")
    label(path, [(0.2, 0.4, "a"), (0.9, 1.1, "b"), (1.5, 1.7, "c"), (2.1, 2.2, "d")])


def test_a_row_holds_the_estimate_at_its_tokens_middle(speech):
    run("measure", "study", "--tier", "phones", "-o", "out.csv")
    rows, frames = rows_of("out.csv"), Inverter(lag_ms="full").invert(speech)
    assert [(float(r["start"]), float(r["end"]), r["label"]) for r in rows] == PHONES
    assert list(rows[0])[:18] == ["file", "label", "start", "end", *CHANNELS]
    middles = [(start + end) / 2 for start, end, _ in PHONES]
    expected = tract_variables(frames) | {
        "jaw_y": frames.position[:, 5],
        "jaw_y_std": frames.std[:, 5],
    }
    for name, values in expected.items():
        found = [float(row[name]) for row in rows]
        exact = np.interp(middles, frames.time, values)
        np.testing.assert_allclose(found, exact, atol=1e-4 if "jaw_y" in name else 0.3)
    table = measure("study", "PHONES", output="python.csv")
    assert Path("python.csv").read_bytes() == Path("out.csv").read_bytes()
    assert list(table) == list(rows[0]) and table["lip_aperture_std"].min() > 0


def test_points_and_trajectories_of_known_tracks():
    sensors("lab/one")
    for at in (["25%", "end"], [0.25, 1], ["25,100"]):
        wide = measure("lab", "phones", measured=True, at=at)
        np.testing.assert_allclose(wide["jaw_y_25"], np.array([0.25, 0.95, 1.55, np.nan]) - 6)
        np.testing.assert_allclose(wide["jaw_y_100"], np.array([0.4, 1.1, 1.7, np.nan]) - 6)
    long = measure("lab", "phones", measured=True, trajectory=3)
    assert long["token"].tolist()[:4] == [1, 1, 1, 2] and long["point"][1] == 0.5
    np.testing.assert_allclose(long["lip_protrusion"][:9], 8.25 + long["time"][:9], atol=1e-5)
    assert not any(name.endswith("_std") for name in long)
    assert measure("lab", "bursts", measured=True)["jaw_y"].tolist() == [pytest.approx(-5.75)]


def test_a_lost_sensor_empties_only_its_own_cells():
    def damage(rows):
        rows[73:78, 5:7] = np.nan  # the jaw, briefly, in the first token
        rows[230:270, 5:7] = 999  # and for longer in the second
        rows[:, 13:] = 4  # the velum is stuck
        return np.delete(rows, range(380, 420), axis=0)  # everything, in the third

    sensors("lab/one", edit=damage)
    table = measure("lab", "phones", measured=True)
    np.testing.assert_allclose(table["jaw_y"], [-5.7, np.nan, np.nan, np.nan])
    np.testing.assert_allclose(table["lip_protrusion"], [8.55, 9.25, np.nan, np.nan], atol=1e-5)
    assert np.isnan(table["velum_y"]).all()


def test_each_speaker_has_their_own_palate():
    for speaker, shift in {"anna": 0, "ben": 60}.items():
        for take in range(3):
            sensors(f"lab/{speaker}/{take}", shift)
    for trace in (False, True):
        notes = []
        table = measure("lab", "phones", measured=True, report=notes.append)
        anna, ben = table["body_constriction_degree"].reshape(2, -1)
        np.testing.assert_allclose(anna, ben, atol=1e-3)
        assert (anna[0] > 5) == trace and len(notes) == 4 and ("reach" in notes[3]) != trace
        assert "not checked" in notes[0]
        for speaker, shift in {"anna": 0, "ben": 60}.items():
            np.savetxt(f"lab/{speaker}/palate.csv", np.column_stack([PALATE_X, PALATE_Y]) + shift)
    with pytest.raises(InputError, match="one speaker's"):
        measure("lab", "phones", measured=True, palate="lab/ben/palate.csv")


def test_tracks_that_disagree_with_their_audio_are_not_measured(corpus_folder):
    def lab(name, late_s, only="*"):
        rewritten(corpus_folder, Path(name), lambda t: t + late_s * np.eye(9)[0], only=only)
        for path in Path(name).glob("*.wav"):
            label(path.with_suffix(""), [(0.5, 0.7, "a"), (1.5, 1.7, "b")])
        return name

    clean, late = measure(lab("clean", 0), "phones", measured=True), lab("late", 0.12)
    arguments = [late, "--tier", "phones", "--measured", "-o", "out.csv"]
    with pytest.raises(InputError, match="add --offset -1[12]"):
        command(*arguments)
    assert not os.path.exists("out.csv") and command(*arguments, "--no-check") == 0
    assert command(*arguments, "--offset", -120, "--leave-out", "TT,s0_take1") == 0
    rows, kept = rows_of("out.csv"), clean["file"] != "s0_take1.wav"
    found = [float(row["lip_aperture"]) for row in rows]
    np.testing.assert_allclose(found, clean["lip_aperture"][kept], atol=1e-3)
    assert "tongue_tip_y" in clean.keys() - rows[0].keys()
    with pytest.raises(InputError, match="no sensor or recording nose"):
        measure("clean", "phones", measured=True, leave_out="nose")

    notes, one_late = [], lab("one", 0.2, "s2_take1*")
    table = measure(one_late, "phones", measured=True, report=notes.append)
    assert set(clean["file"]) - set(table["file"]) == {"s2_take1.wav"}
    assert notes[0].startswith("left out s2_take1: the sensors are")


def test_labels_stay_text():
    guarded = ["=1+1", "@", "-s", "+ATR", "2:", "1-2", "007", "1e5", "1.10", "TRUE", "mar1", "'=x"]
    plain = ["a,b", 'say "ə"', "two\nlines", "AA1", "3", "'a", "{"]
    label("study/talk", [(n / 4, (n + 1) / 4, text) for n, text in enumerate(guarded + plain)])
    for suffix in ("wav", "TextGrid"):
        os.rename(f"study/talk.{suffix}", f"study/=cmd.{suffix}")
    assert measure("study", "phones", output="out.csv")["label"].tolist() == guarded + plain
    rows = rows_of("out.csv")
    assert [row["label"] for row in rows] == [f"'{text}" for text in guarded] + plain
    assert rows[0]["file"] == "'=cmd.wav" and Path("out.csv").read_bytes()[:3] == b"\xef\xbb\xbf"


def test_most_stops_close_within_their_own_tokens():
    table = measure("study", "phones", landmarks=True)
    stops = np.isin(table["label"], list("pbmtdnkɡ"))
    assert table["gesture"][stops].tolist() == list(map(gesture_of, table["label"][stops]))
    times = np.column_stack([table[name][stops] for name in TIMES])
    assert stops.sum() > 15 and (np.diff(times) >= 0).all(axis=1).mean() >= 0.5


@needs_praat
def test_praat_reads_the_landmarks_and_what_it_saves_is_kept():
    from parselmouth import read
    from parselmouth.praat import call

    arguments = ["study", "--tier", "phones", "-o", "out.csv", "--landmarks", "--trajectory", 2]
    assert command(*arguments) == command(*arguments, "--gesture", "lips") == 0
    grid = read(path := os.path.abspath("out_landmarks/talk.landmarks.TextGrid"))
    assert [call(grid, "Get tier name", n) for n in (1, 2, 3)] == ["Phones", "bursts", "landmarks"]
    found = {
        (call(grid, "Get time of point", 3, point), mark)
        for point in range(1, call(grid, "Get number of points", 3) + 1)
        for mark in call(grid, "Get label of point", 3, point).split("; ")
    }
    rows = rows_of("out.csv")
    assert (
        found == {(float(r[n]), f"{r['label']} {n}") for r in rows for n in TIMES if r[n]} != set()
    )
    grid.save(path)
    with pytest.raises(InputError, match="--force"):
        command(*arguments)


def test_resume_measures_only_what_has_changed_or_was_cut_off(few, monkeypatch):
    opened, stop_at = [], [None]

    def spy(path, channel):
        if len(opened) == stop_at[0]:
            raise KeyboardInterrupt
        opened.append(path.relative_to("few").as_posix())
        return open_sound(path, channel)

    def measured(*more):
        opened.clear()
        assert command(*few, "--landmarks", *more) == 0
        return opened

    monkeypatch.setattr(inverting, "open_sound", spy)
    assert len(measured()) == 3
    whole, written = Path("out.csv").read_bytes(), os.stat("out.csv").st_mtime_ns
    shutil.rmtree("out_landmarks")
    assert not measured("--resume") and os.stat("out.csv").st_mtime_ns == written
    assert os.path.exists("out_landmarks/deeper/a.landmarks.TextGrid")
    label("few/b", [(0.1, 0.3, 'new\n"one"')])
    assert measured("--resume") == ["b.wav"] and not measured("--resume")
    assert [row["label"] for row in rows_of("out.csv")] == ["p", "ə", 'new\n"one"', "p", "ə"]
    label("few/b", [(0.2, 0.5, "p"), (0.5, 0.9, "ə")])
    assert len(measured("--resume", "--at", "0.3")) == 3
    stop_at[0] = 2
    with pytest.raises(KeyboardInterrupt):
        measured()
    assert measured("--resume") == ["deeper/a.wav"] and Path("out.csv").read_bytes() == whole
    assert not list(Path().glob(".*"))


def test_a_bad_recording_gets_a_line_and_the_rest_are_measured(few, capfd):
    Path("few/b.TextGrid").write_bytes(
        Path("few/b.TextGrid").read_bytes().replace(b'"p"', b'"\xe9"')
    )
    shutil.copy("few/a.wav", "few/unlabelled.wav")
    shutil.copy("few/a.wav", "few/short.wav")
    for name in ("short", "lost", "a.landmarks"):
        label(f"few/{name}", [(5, 6, "a")])
    assert command(*few, "--jobs", 2) == 1
    lines = capfd.readouterr().err.splitlines()
    for reason in (
        "no TextGrid",
        "no recording goes",
        "neither UTF-8",
        "a label starts at 5 s",
        "2 of 4 files",
    ):
        assert sum(reason in line for line in lines) == 1
    assert {row["file"] for row in rows_of("out.csv")} == {"a.wav", "deeper/a.wav"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--tier words", "no tier named 'words'; there are 'Phones', 'bursts'"),
        ("--at 150", "--at takes"),
        ("--at nan", "--at takes"),
        ("--trajectory 1000000", "2 to 101"),
        ("--measured", "no track has its name"),
        ("--units cm", "go with --measured"),
        ("-o out.xlsx", "must end in .csv"),
        ("-o mine.csv", "--force"),
    ],
)
def test_refusals(few, arguments, message):
    measure("few", "phones", output="mine.csv")
    Path("mine.csv").write_bytes(content := Path("mine.csv").read_bytes().replace(b"\n", b",x\n"))
    with pytest.raises(InputError, match=message):
        command(*few, *arguments.split())
    assert sorted(os.listdir()) == ["few", "mine.csv", "study"]
    assert Path("mine.csv").read_bytes() == content


@needs_dask
def test_a_cluster_gives_the_same_table(few, cluster):  # noqa: F811
    measure("few", "phones", output="near.csv")
    run("measure", *few, "--scheduler", cluster.scheduler_address)
    assert Path("out.csv").read_bytes() == Path("near.csv").read_bytes()


@needs_data
def test_real_sensors_close_where_their_labels_say():
    table = measure(DATA / "ema/hprc", "phones", measured=True, landmarks=True)
    by_aperture = table["label"][np.argsort(table["lip_aperture"])]
    assert set(by_aperture[by_aperture != "sp"][:3]) == {"B", "M", "P"}
    stops = np.isin(table["label"], list("BMPK"))
    assert (table["target"][stops] < table["end"][stops]).all()
    assert (table["release"][stops] > table["start"][stops]).all()
    assert measure(DATA / "ema/hprc", "words")["label"][-3:].tolist() == ["SMOOTH", "PLANKS", "sp"]
    notes = []
    measure(DATA / "ema/mocha-fsew0-001", measured=True, report=notes.append)
    assert len(notes) == 2 and notes[1].endswith("fsew0_pal.dat")


def test_the_docs_study_finds_the_contrast(speech):
    soundfile.write("talk.flac", speech[:16_000], 16_000)
    ran = [command(*words[1:]) for words in commands(PAGE) if words[0] == "measure"]
    assert ran == [0] * 4
    pytest.importorskip("matplotlib").use("agg")
    program = "\n".join(block for block in blocks(PAGE, "python") if "Live" not in block)
    exec(program, names := {})
    middles = names["middles"]
    assert middles["lip_protrusion", "u"] > middles["lip_protrusion", "i"] + 0.5
    assert middles["body_constriction_location", "u"] < middles["body_constriction_location", "i"]
    assert os.path.getsize("contrast.png") > 10_000
