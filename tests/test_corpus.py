import re
import shutil

import numpy as np
import pytest
import soundfile
from scipy.io import savemat

from stream_inv import InputError
from stream_inv.corpus.drift import remove_drift
from stream_inv.corpus.folder import read_corpus, read_table
from stream_inv.corpus.layout import Layout
from stream_inv.corpus.names import articulators
from stream_inv.corpus.track import rate_of
from stream_inv.corpus.utterance import Corpus, Utterance

from .conftest import DATA, needs_data
from .encoders import encoded, wav
from .samples import mocha_files, wiggle


@pytest.fixture
def folder(corpus_folder, tmp_path):
    return shutil.copytree(corpus_folder, tmp_path / "corpus")


def rewrite(folder, change, pattern="*.csv"):
    for path in folder.glob(pattern):
        path.write_bytes(change(path.read_text()).encode())


def read(folder, *layout, **options):
    notes = []
    return read_corpus(folder, *layout, report=notes.append, **options), "\n".join(notes)


AS_PEOPLE_SAVE_IT = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', text),
    "tabs": lambda text: text.replace(",", "\t"),
    "aligned with spaces": lambda text: text.replace(",", "   "),
    "a byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "capitals": str.upper,
    "empty rows": lambda text: text.replace("\n", "\n\n,,,\n"),
    "a title": lambda text: "Speaker 3, session time: 10:30\n\n" + text,
    "short names": lambda text: text.replace("tongue_tip_", "TT").replace("upper_lip_", "ul."),
    "units in the header": lambda text: text.replace("time", "Time (s)").replace("_x", " x [mm]"),
    "a row of units": lambda text: text.replace("\n", "\ns" + ",[mm]" * 8 + "\n", 1),
    "another column": lambda text: text.replace("\n", ",note\n"),
    "columns out of order, with units": lambda text: "\n".join(
        ",".join(row.split(",")[::-1])
        for row in text.replace("\n", "\nseconds" + ",mm" * 8 + "\n", 1).split()
    ),
    "ema2wav's names": lambda text: text.replace("upper_lip", "ulip").replace("tongue_tip", "ttip"),
    "numbered tongue sensors": lambda text: text.replace("tongue_tip", "T1").replace(
        "tongue_dorsum", "T3"
    ),
    "rows out of order": lambda text: "\n".join([text.split()[0], *text.split()[:0:-1]]),
}


@pytest.mark.parametrize("change", AS_PEOPLE_SAVE_IT.values(), ids=AS_PEOPLE_SAVE_IT)
def test_a_csv_reads_the_same_however_it_was_saved(corpus_folder, folder, change):
    rewrite(folder, change)
    changed, clean = read_corpus(folder), read_corpus(corpus_folder)
    assert changed.channels == clean.channels
    for first, second in zip(changed.utterances, clean.utterances, strict=True):
        assert np.array_equal(first.frames(160), second.frames(160))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_reads_as_a_spreadsheet_saves_it(corpus_folder, folder, encoding):
    text = (folder / "s0_take0.csv").read_text().replace(",", "\t").replace("\n", "\r\n")
    (folder / "s0_take0.csv").unlink()
    (folder / "s0_take0.txt").write_bytes(f"\ufeff{text}".encode(encoding))
    saved, clean = (read_corpus(each).utterances[0] for each in (folder, corpus_folder))
    assert saved.name == clean.name and np.array_equal(saved.position, clean.position)


@pytest.mark.parametrize(
    ("sensors", "names"),
    [
        ("TT TM TB", "tongue_tip tongue_body tongue_dorsum"),
        ("TT TM TD", "tongue_tip tongue_body tongue_dorsum"),
        ("T1 T2 T3 T4", "tongue_tip tongue_body tongue_dorsum -"),
        ("TT TB TM TD T1", "tongue_tip tongue_body - tongue_dorsum -"),
    ],
)
def test_a_tongue_sensors_name_is_read_beside_the_others(sensors, names):
    known = articulators(sensors.lower().split())
    assert [known.get(sensor, "-") for sensor in sensors.lower().split()] == names.split()


def test_unknown_columns_are_named_and_can_be_kept_under_any_name(corpus_folder, folder):
    rewrite(folder, lambda text: text.replace("tongue_dorsum", "Coil").replace("\n", ",note\n"))
    rewrite(folder, lambda text: text.replace("tongue_tip", "T1"))
    corpus, notes = read(folder)
    assert len(corpus.channels) == 6 and "not used: COIL, note" in notes
    assert "T1 as tongue_tip" in notes
    for sensors, name in {"TD=coil": "tongue_dorsum", "root=Coil": "root", "coil": "coil"}.items():
        corpus = read_corpus(folder, Layout.parse(sensors, None, None))
        assert corpus.channels[-2:] == (f"{name}_x", f"{name}_y")
        clean = read_corpus(corpus_folder).utterances[0]
        assert np.array_equal(corpus.utterances[0].position, clean.position)
    with pytest.raises(InputError, match="no sensor t9; its sensors are .*coil"):
        read_corpus(folder, Layout.parse("jaw=T9", None, None))


def test_the_sideways_coordinate_is_kept_on_request(tmp_path):
    (tmp_path / "a.csv").write_text("time,TT_x,TT_y,TT_z\n0,1,2,3\n")
    layout = Layout.parse(None, "forward,right,up", None, lateral=True)
    channels = layout.channels(read_table(tmp_path / "a.csv"))
    assert channels == {"tongue_tip_x": 1, "tongue_tip_y": 3, "tongue_tip_z": -2}


@pytest.mark.parametrize("rate", [100.08, 250, 400])
def test_a_tracks_rate_is_found_through_gaps_and_rounded_times(rate):
    time = np.delete(np.arange(5000) / rate, [*range(7, 5000, 90), *range(2000, 2300)])
    assert rate_of(time.round(3)) == pytest.approx(rate, rel=5e-4)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda text: "", "no header"),
        (lambda text: text.split()[0], "no rows"),
        (lambda text: text.replace("0.500,", "half,"), "line 52: 'half' is not a number"),
        (lambda text: text.replace("\n0.500", "\n0,500"), "line 52 has 10 cells"),
        (lambda text: text.replace("lower_lip_x", "UL_x"), "two columns"),
        (lambda text: re.sub(r"\n(\d)\.", r"\n\1", text), "is time in seconds"),
        (lambda text: text.replace("tongue_tip_x", "other"), "tongue_tip_x is missing"),
    ],
)
def test_a_bad_track_is_left_out_with_its_reason(folder, change, reason):
    rewrite(folder, change, "s1_take0.csv")
    corpus, notes = read(folder)
    assert len(corpus.utterances) == 7 and re.search(f"left out s1_take0.*{reason}", notes)


def test_a_row_of_units_is_obeyed(tmp_path):
    (tmp_path / "a.csv").write_text("time,jaw_x,jaw_y,f0,TT_x\nms,cm,-,Hz,inch\n10,1,2,90,1\n")
    table = read_table(tmp_path / "a.csv")
    assert table.other_columns == ("f0 (hz)", "TT_x (inch)")
    assert [*table.time, *table.columns["jaw_x"], *table.columns["jaw_y"]] == [0.01, 10, 2]


def test_a_corpus_takes_any_audio_and_a_video_only_for_want_of_it(corpus_folder, folder):
    clean = read_corpus(corpus_folder).utterances
    sixteen_bits = soundfile.read(folder / "s0_take0.wav")[0]
    assert np.array_equal(clean[0].samples, sixteen_bits) and clean[0].audio.itemsize == 2
    for name, content in [
        ("s0_take0.mp4", encoded(clean[0].samples, "m4a")),
        ("s0_take1.webm", encoded(clean[1].samples, "webm of a browser")),
        ("s1_take0.wav", wav(clean[2].samples[:, None] * [1, -1])),
    ]:
        (folder / name).with_suffix(".wav").unlink()
        (folder / name).write_bytes(content)
    (folder / "s1_take1.mov").write_bytes(b"a silent film of the lips")
    for heard, original in zip(read_corpus(folder).utterances, clean, strict=True):
        assert np.corrcoef(heard.samples[:48_000], original.samples)[0, 1] > 0.95


@pytest.mark.parametrize(("channel", "gain"), [(None, 1), (1, 1), (2, -1)])
def test_mviews_own_audio_may_be_stereo_on_a_16_bit_scale(speech, tmp_path, channel, gain):
    track, talk = np.tile(wiggle(np.arange(100) / 100), 3) + 1, speech[16_000:32_000]
    entries = [("AUDIO", 16_000, talk[:, None] * [32_768, -32_768]), ("TD", 100, track)]
    fields = [(name, "O") for name in ("NAME", "SRATE", "SIGNAL")]
    savemat(tmp_path / "a.mat", {"a": np.array(entries, fields)})
    (utterance,) = read_corpus(tmp_path, audio_channel=channel).utterances
    np.testing.assert_allclose(utterance.samples[160:], gain * talk[160:], atol=1e-4)


@pytest.mark.parametrize(("at", "byte"), [(176, 99), (176, 14), (145, 8)])
def test_damage_that_would_crash_scipy_is_refused(tmp_path, at, byte):
    savemat(tmp_path / "a.mat", {"a": np.zeros(9), "b": np.zeros(9)})
    content = bytearray((tmp_path / "a.mat").read_bytes())
    content[at] = byte  # the type of a's values, or the flag that says they are complex
    (tmp_path / "a.mat").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read_table(tmp_path / "a.mat")


def test_unpaired_and_damaged_files_are_named(folder):
    (folder / "s0_take0.wav").unlink()
    (folder / "s0_take1.csv").unlink()
    (folder / "s1_take0.wav").write_bytes(b"RIFF")
    (folder / "._s1_take1.csv").write_bytes(b"\0\5")
    (folder / "audio").mkdir()
    (folder / "s3_take1.wav").rename(folder / "audio/S3_TAKE1.WAV")
    corpus, notes = read(folder)
    assert len(corpus.utterances) == 5 and notes.count("left out") == 3
    assert "s0_take0.csv: no audio" in notes and "s0_take1.wav: no track" in notes


@pytest.mark.parametrize(
    ("scale", "message", "layout"),
    [
        ([1e-3, 1e-3], "--units", Layout(units="m")),
        ([0.1, 0.1], "--units", Layout(units="cm")),
    ],
)
def test_wrong_units_are_never_taken_silently(corpus_folder, folder, scale, message, layout):
    for path in folder.glob("*.csv"):
        table, header = np.loadtxt(path, delimiter=",", skiprows=1), path.read_text().split()[0]
        np.savetxt(path, table * [1, *scale * 4], delimiter=",", header=header, comments="")
    with pytest.raises(InputError, match=message):
        read_corpus(folder)
    told, clean = read_corpus(folder, layout), read_corpus(corpus_folder)
    np.testing.assert_allclose(told.utterances[0].position, clean.utterances[0].position, atol=1e-3)


@pytest.mark.parametrize("rate", [100.08, 250, 500, 1250])
def test_tracks_are_resampled_on_time_without_aliasing(rate):
    time = np.arange(int(2 * rate)) / rate
    tremor = np.sin(2 * np.pi * 95 * time) * (rate > 200)
    frames = Utterance("", np.zeros(40_000), time, wiggle(time) + tremor[:, None]).frames(160)
    np.testing.assert_allclose(frames[10:190], wiggle(np.arange(10, 190) / 100), atol=0.03)
    assert np.isnan(frames[201:]).all()  # the audio runs on, and is not stretched to fit


def test_short_dropouts_are_bridged_and_long_ones_left_out():
    time = np.arange(500) / 250
    position = wiggle(time)
    position[100:105] = position[300:350] = np.nan
    known = np.isfinite(Utterance("", np.zeros(31_000), time, position).frames(160)[:, 0])
    assert np.flatnonzero(~known).tolist() == list(range(120, 141))


def test_drift_is_removed_by_training_recordings_alone():
    time = np.arange(100) / 100
    utterances = [
        Utterance("", np.zeros(1), time, wiggle(time) + index / 40) for index in range(200)
    ]
    utterances[100] = Utterance("", np.zeros(1), time, wiggle(time) + 50)
    steadied = remove_drift(Corpus(("jaw_y",), utterances), [i for i in range(200) if i != 100])
    means = np.array([utterance.position.mean() for utterance in steadied.utterances])
    assert np.ptp(np.delete(means, 100)[40:160]) < 0.05 and means[100] > 49


def test_mocha_as_distributed(tmp_path):
    for name, content in mocha_files().items():
        (tmp_path / name).write_bytes(content)
    corpus, notes = read(tmp_path, exclude_silence=True)
    assert (
        notes == "read 2 recordings as MOCHA in 0.01mm with x back, y up"
        and len(corpus.channels) == 14
    )
    frames = corpus.utterances[0].frames(160)
    assert np.flatnonzero(np.isfinite(frames[:, 0])).tolist() == list(range(20, 80))
    np.testing.assert_allclose(frames[50, 6:8], [-13, 1] + wiggle(np.array([0.5]))[0], atol=0.01)


def test_usc_timit_keeps_its_axes_and_odd_rate(tmp_path):
    time = np.arange(1000) / 100.08
    track = wiggle(time) + [10, 20, 30]
    entries = [
        ("TT", 100.08, track),
        ("AUDIO", 22_050, np.ones((220_000, 1))),
        ("TD", 100.08, track - 30),
    ]
    savemat(
        tmp_path / "usc.mat",
        {"usc": np.array(entries, [(n, "O") for n in ("NAME", "SRATE", "SIGNAL")])},
    )
    corpus = read_corpus(tmp_path)
    np.testing.assert_allclose(
        corpus.utterances[0].frames(160)[990, :2], wiggle(np.array([9.9]))[0] + [10, 20], atol=0.03
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_textgrid_marks_the_speech(folder, encoding):
    tier = '"IntervalTier"\n"{}"\n0\n3\n2\n0\n1\n"{}"\n1\n3\n"{}"\n'
    head = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n3\n<exists>\n2\n'
    grid = head + tier.format("words", "a", "b") + tier.format("phones", "ʃ", "sil")
    (folder / "s0_take0.TextGrid").write_text(grid, encoding)
    corpus, notes = read(folder, exclude_silence=True)
    assert np.isfinite(corpus.utterances[0].frames(160)[:, 0]).sum() == 100
    assert notes.count("no .lab or TextGrid") == 7


@needs_data
@pytest.mark.parametrize(
    ("name", "alias"),
    [
        ("ag500.pos", "a.pos"),
        ("ag501.pos", "a.pos"),
        ("esttrack.bin", "a.ema"),
        ("esttrack.txt", "a.ema"),
    ],
)
def test_readers_return_the_values_in_artks_dumps(tmp_path, name, alias):
    source = DATA / "formats/artk" / name
    table, dump = (
        read_table(shutil.copy(source, tmp_path / alias)),
        source.with_suffix(".txt").read_text(),
    )
    rows = np.loadtxt(dump.partition("EST_Header_End" if "est" in name else "\n")[2].splitlines())
    np.testing.assert_allclose(
        np.column_stack(list(table.columns.values())), rows[:, -len(table.columns) :], atol=0.005
    )
    assert list(table.columns) == re.findall(r"Ch\d+_\w+", dump)


@needs_data
def test_numbered_sensors_need_names_and_axes(tmp_path):
    folder = DATA / "formats/ag501"
    with pytest.raises(InputError, match="--sensors"):
        read_corpus(folder)
    with pytest.raises(InputError, match="--axes"):
        read_corpus(folder, Layout.parse("tt=7", None, None))
    corpus = read_corpus(folder, Layout.parse("TT=7", "forward,left,up", None))
    raw = np.fromfile(folder / "0023.pos", "<f4", offset=4096).reshape(-1, 16, 7)
    assert np.array_equal(corpus.utterances[0].position, raw[:, 6, [0, 2]])

    ndi = read_table(DATA / "formats/ndi-wave/Example3.tsv")
    channels = Layout.parse("jaw=10,velum=3", "down,back,left", None).channels(ndi)
    assert (ndi.time[0], channels["jaw_x"][0], channels["jaw_y"][0]) == (
        0.0193,
        47.171467,
        44.957012,
    )
    assert np.isnan(channels["velum_x"]).all()


@needs_data
@pytest.mark.parametrize(("name", "channels"), [("hprc", 12), ("mocha-fsew0-001", 14)])
def test_real_sentences_arrive_facing_forward(name, channels):
    corpus = read_corpus(DATA / "ema" / name, exclude_silence=True)
    at = dict(
        zip(corpus.channels, np.nanmean(corpus.utterances[0].frames(160), axis=0), strict=True)
    )
    assert len(at) == channels and at["upper_lip_y"] > at["lower_lip_y"] + 10
    assert at["upper_lip_x"] > at["tongue_tip_x"] + 10 > at["tongue_dorsum_x"] + 25
