"""Sensor files and folders as labs have them."""

import io
import shutil
import subprocess

import numpy as np
import pytest
import soundfile

from stream_inv import InputError
from stream_inv.anatomy import CHANNELS, REST
from stream_inv.corpus.folder import read_corpus
from stream_inv.corpus.formats.readers import read_table
from stream_inv.corpus.layout import Layout
from stream_inv.corpus.pairing import pair
from stream_inv.sinks.binary_tables import SsffTable
from stream_inv.sinks.columns import Columns
from stream_inv.sinks.protocol import Movement

from .conftest import DATA, needs, needs_data, read_csv, run
from .samples import est_file, mngu0_file, ssff_file, wiggle

needs_speech_tools = needs(shutil.which("ch_track"), "the Edinburgh Speech Tools")
TIME = np.arange(250) / 250
SWEEP = (wiggle(TIME) + np.arange(112)).round(2)
TITLES = [f"Ch{n}_{field}" for n in range(1, 17) for field in "X Y Z phi theta RMS Extra".split()]


def table_of(path, content):
    path.write_bytes(content)
    return read_table(path)


def as_text(rows, delimiter="\t"):
    return "".join(delimiter.join(f"{value:.2f}" for value in row) + "\n" for row in rows)


EXPORTS = {
    "bare": as_text(SWEEP).encode(),
    "with a header": ("\t".join(TITLES) + "\n" + as_text(SWEEP)).encode(),
    "reordered": ("\t".join(TITLES[::-1]) + "\n" + as_text(SWEEP[:, ::-1])).encode(),
    "German": as_text(SWEEP, ";").replace(".", ",").replace("\n", "\r\n").encode("utf-16"),
    "commas and a title": f"Sweep 23\n\n{as_text(SWEEP, ',')}\n".encode("utf-8-sig"),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_an_ag501_export(tmp_path, export):
    table = table_of(tmp_path / "0023.TXT", EXPORTS[export])
    np.testing.assert_array_equal(np.transpose([table.columns[name] for name in TITLES]), SWEEP)
    np.testing.assert_allclose(table.time, TIME)
    with pytest.raises(InputError, match="cut short"):
        table_of(tmp_path / "0023.TXT", EXPORTS[export][:-40])


def test_a_damaged_first_row_is_not_taken_for_a_title(tmp_path):
    with pytest.raises(InputError, match="not all its lines"):
        table_of(tmp_path / "a.txt", b"x" + EXPORTS["bare"])


@pytest.mark.parametrize("rate", [250, 1250])
def test_an_exports_rate_is_that_which_fits_its_audio(tmp_path, speech, rate):
    (tmp_path / "a.txt").write_bytes(EXPORTS["bare"])
    soundfile.write(tmp_path / "a.wav", speech[20_000:][: 4_200_000 // rate], 16_000)
    corpus = read_corpus(tmp_path, Layout.parse("jaw=2", "forward,left,up", None))
    np.testing.assert_allclose(corpus.utterances[0].time, np.arange(250) / rate)


@needs_data
@pytest.mark.parametrize("device", ["ag500", "ag501"])
def test_a_real_export_holds_what_its_binary_file_does(device):
    text, binary = (read_table(DATA / f"formats/artk/{device}.{end}") for end in ("txt", "pos"))
    assert list(text.columns) == list(binary.columns)
    np.testing.assert_allclose(list(text.columns.values()), list(binary.columns.values()))
    np.testing.assert_allclose(text.time, binary.time)


FOLDERS = {  # each line is a track, its audio and any labels; then the files that play no part
    "AG501": ("pos/1.pos wav/1.wav", "rawpos/1.pos rawpos/2.pos amps/1.amp txt/1.txt README.txt"),
    "sessions": (
        "a/pos/1.pos a/wav/1.wav\nb/pos/1.pos b/wav/1.wav",
        "a/rawpos/1.pos b/rawpos/1.pos",
    ),
    "only raw": ("rawpos/1.pos wav/1.wav", ""),
    "bite plate": ("Corrected/w_BPC.tsv Raw/w.wav", "Raw/w.tsv"),
    "aligned": (
        "data/a/1.csv data/a/1.wav tg/a/1.textgrid\ndata/b/1.csv data/b/1.WAV tg/b/1.TextGrid",
        "data/a/1.lab data/a/1.txt data/a/1.mp4",
    ),
}


@pytest.mark.parametrize(("used", "others"), FOLDERS.values(), ids=FOLDERS)
def test_a_labs_folder_is_paired_without_complaint(tmp_path, used, others):
    for name in f"{used} {others}".split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = [(each.track, each.audio, each.labels) for each in pair(tmp_path, pytest.fail)]
    names = [[path.relative_to(tmp_path).as_posix() for path in each if path] for each in found]
    assert names == [line.split() for line in used.splitlines()]


@pytest.mark.parametrize(
    ("names", "reason"),
    [
        ("a.wav a.csv a.ema", "keep one track"),
        ("clean/a.wav noisy/a.wav ema/a.ema", "no audio has its name"),
        ("a.wav a.tsv b_BPC.tsv", "no _BPC version"),
    ],
)
def test_a_doubtful_pairing_is_left_out(tmp_path, names, reason):
    for name in names.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    notes = []
    assert not list(pair(tmp_path, notes.append)) and reason in " ".join(notes)


def test_a_bite_plate_settles_the_axes(tmp_path):
    text = "AudioTime[s]\tSensor 1 Id\tStatus\tX[mm]\tY[mm]\tZ[mm]\n0\t0\t55\t1\t2\t3\n"
    table = table_of(tmp_path / "w_BPC.tsv", text.encode())
    channels = Layout.parse("jaw=1", None, None).channels(table)
    assert channels == {"jaw_x": [1], "jaw_y": [2]}
    assert table_of(tmp_path / "w.tsv", text.encode()).axes is None


def test_ema2wav_gives_its_positions_alone(tmp_path):
    text = "Time,TT_y,TT_y-vel,TT_tvel,TT_z,TT_x,UL+LL_distX,TT_phi\n0.0,1,2,3,4,5,6,7\n"
    channels = Layout().channels(table_of(tmp_path / "a.csv", text.encode()))
    assert channels == {"tongue_tip_x": [5], "tongue_tip_y": [1]}


def test_mngu0(tmp_path):
    table = table_of(tmp_path / "mngu0_s1_0001.ema", mngu0_file())
    channels = Layout().channels(table)
    assert tuple(channels) == CHANNELS[:12]
    found = np.transpose(list(channels.values()))
    np.testing.assert_allclose(found, REST[:12] + wiggle(table.time), atol=1e-4)


@pytest.mark.parametrize("header", [[], ["BreaksPresent false"]])
@pytest.mark.parametrize("flagged", [False, True])
def test_est_with_or_without_a_flag_that_its_header_does_not_promise(tmp_path, header, flagged):
    rows = np.column_stack([TIME, *[np.ones(250)] * flagged, SWEEP[:, :2]])
    content = est_file(["a", "b"], rows, *header)
    text = content.partition(b"EST_Header_End")[0].replace(b"binary", b"ascii")
    for each in (content, text + f"EST_Header_End\n{as_text(rows, ' ')}".encode()):
        table = table_of(tmp_path / "a.est", each)
        np.testing.assert_allclose([table.columns["a"], table.columns["b"]], SWEEP.T[:2], atol=1e-5)
    with pytest.raises(InputError, match="cut short"):
        table_of(tmp_path / "a.est", content[:-400])


@pytest.mark.parametrize("machine", ["IBM-PC", "SPARC"])
def test_ssff_with_sensors_of_several_values(tmp_path, machine):
    content = ssff_file({"tt": SWEEP[:, :2], "jaw_posy": SWEEP[:, 2:3]}, machine, start=0.005)
    table = table_of(tmp_path / "a.ssff", content)
    assert list(table.columns) == ["tt_x", "tt_y", "jaw_y"]
    np.testing.assert_allclose(list(table.columns.values()), SWEEP.T[:3], atol=1e-5)
    np.testing.assert_allclose(table.time, 0.005 + np.arange(250) / 100)


@needs_speech_tools
def test_the_speech_tools_read_our_ssff_and_we_read_theirs(short_clip, tmp_path):
    for ending in ("ssff", "csv"):
        run("invert", short_clip, "-o", tmp_path / f"ours.{ending}")
    for kind, name in {"est": "read.est", "ssff": "theirs.ssff"}.items():
        command = ["ch_track", "-itype", "ssff", "ours.ssff", "-otype", kind, "-o", name]
        subprocess.run(command, cwd=tmp_path, check=True)
        table, expected = read_table(tmp_path / name), read_csv(tmp_path / "ours.csv")
        np.testing.assert_allclose(np.diff(table.time), 0.01, atol=1e-5)
        for column in expected.dtype.names[1:]:
            np.testing.assert_allclose(table.columns[column], expected[column], atol=2e-4)


def test_ssff_keeps_time_across_lost_frames(tmp_path):
    kept = np.setdiff1d(np.arange(3, 9_000), [5, 6, 7, 8_198])
    writer = SsffTable(file := io.BytesIO(), Columns(["jaw_y"]), False)
    writer.write(Movement(18_000 * kept, kept[:, None], kept[:, None], kept > 0))
    writer.close()
    table = table_of(tmp_path / "a.ssff", file.getvalue())
    known = np.isfinite(table.columns["jaw_y"])
    np.testing.assert_allclose(table.time[known], 0.018 * kept)
    np.testing.assert_array_equal(table.columns["jaw_y"][known], kept)
