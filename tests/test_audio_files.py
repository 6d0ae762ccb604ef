import subprocess

import numpy as np
import pytest
import soundfile
from scipy.io import loadmat

from stream_inv import Inverter
from stream_inv.audio.files import read_audio
from stream_inv.corpus.formats.est import read_est

from .conftest import attempt, mean_r, posix_only, read_csv, refusal, run, wait_until
from .encoders import encoded


@pytest.mark.parametrize("channel", [0, 1])
def test_speech_on_one_channel_just_works(speech, tmp_path, channel):
    stereo = np.zeros((len(speech), 2))
    stereo[:, channel] = speech
    soundfile.write(tmp_path / "stereo.wav", stereo, 16_000)
    mixed = Inverter().invert(read_audio(tmp_path / "stereo.wav"))
    assert mean_r(mixed.position, Inverter().invert(speech).position) > 0.995
    assert not read_audio(tmp_path / "stereo.wav", 2 - channel).any()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"some notes\n" * 50, "not an audio or video file"),
        (b"\0\0\0\x20ftypM4A " + bytes(99), "never finished"),
    ],
    ids=["empty", "text", "unfinished"],
)
def test_an_unreadable_file_gets_one_line_and_keeps_the_earlier_output(tmp_path, content, message):
    (tmp_path / "in.wav").write_bytes(content)
    (tmp_path / "out.csv").write_text("earlier")
    assert message in refusal("invert", tmp_path / "in.wav", "--force", "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "earlier"


@pytest.mark.parametrize(
    ("suffix", "read"),
    [
        ("csv", read_csv),
        ("npy", np.load),
        ("npz", np.load),
        ("mat", lambda path: loadmat(path, squeeze_me=True)),
        ("est", lambda path: read_est(path).columns | {"time": read_est(path).time}),
    ],
)
def test_every_output_format_holds_the_frames(short_clip, tmp_path, suffix, read):
    run("invert", short_clip, "-o", tmp_path / f"out.{suffix}", "--shapes")
    table, inverter = read(tmp_path / f"out.{suffix}"), Inverter(lag_ms="full")
    frames = inverter.invert(read_audio(short_clip))
    for names, expected in [
        (["time", "speech"], np.column_stack([frames.time, frames.speech])),
        (inverter.channels, frames.position),
        ([f"{name}_std" for name in inverter.channels], frames.std),
    ]:
        np.testing.assert_allclose(
            np.column_stack([table[name] for name in names]), expected, atol=1e-4
        )
    assert 0.1 < table["TongueUp"].max() <= 1


def test_a_bad_file_does_not_stop_a_parallel_batch(speech, tmp_path):
    (tmp_path / "in/deeper").mkdir(parents=True)
    for name in ("a.wav", "b.WAV", "deeper/a.wav", "z.wav"):
        soundfile.write(tmp_path / "in" / name, np.tile(speech, 4), 16_000)
    (tmp_path / "in/bad.wav").write_text("not audio")
    result = attempt("invert", tmp_path / "in", "-o", tmp_path / "out", "--jobs", 2)
    assert result.returncode == 1 and "bad.wav" in result.stderr and "1 of 5" in result.stderr
    written = {
        path.relative_to(tmp_path / "out").as_posix() for path in (tmp_path / "out").rglob("*.*")
    }
    assert written == {"a.csv", "b.csv", "deeper/a.csv", "z.csv"}
    assert len(read_csv(tmp_path / "out/z.csv")) == 1 + 4 * len(speech) // 160


def test_no_output_replaces_an_input_a_measurement_or_another_output(
    short_clip, corpus_folder, tmp_path
):
    for name in ("one.wav", "one.flac", "audio.csv"):
        (tmp_path / name).write_bytes(short_clip.read_bytes())
    assert "both be written" in refusal("invert", tmp_path, "-o", tmp_path / "out")
    assert "audio.csv" in refusal("invert", tmp_path / "audio.csv", "-o", tmp_path / "audio.csv")
    assert "--force" in refusal("invert", corpus_folder, "-o", corpus_folder)
    assert (tmp_path / "audio.csv").read_bytes() == short_clip.read_bytes()
    for _ in range(2):  # its own earlier output may be replaced
        run("invert", tmp_path / "one.wav", "-o", tmp_path / "one.csv")


def test_invert_takes_a_wav_for_each_sentence_from_a_pipe(short_clip, tmp_path):
    content = short_clip.read_bytes()
    run("invert", "-", "-o", tmp_path / "out.csv", input=content * 3, text=False)
    assert len(read_csv(tmp_path / "out.csv")) == 1 + 3 * 20_000 // 160


@posix_only
def test_a_signal_ends_the_wait_for_a_pipe_and_leaves_no_shorter_result(start, speech, tmp_path):
    process = start("invert", "-", "-o", tmp_path / "out.csv", stdin=subprocess.PIPE)
    process.stdin.write(encoded(np.tile(speech, 4), "flac")[:-9_000])
    process.stdin.flush()
    process.terminate()
    assert process.wait(10) == 143 and not process.stderr.read() and not list(tmp_path.iterdir())


@posix_only
@pytest.mark.parametrize("files", [1, 2])
def test_a_terminated_run_leaves_no_partial_file(start, speech, tmp_path, files):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/0.csv").write_text("earlier")
    inputs = [tmp_path / f"{index}.wav" for index in range(files)]
    for path in inputs:
        soundfile.write(path, np.tile(speech, 150), 16_000)
    process = start("invert", *inputs, "-o", tmp_path / "out", "--jobs", 2, "--force")
    wait_until(lambda: list(tmp_path.glob("out/.*.part")))
    process.terminate()
    assert process.wait(10) != 0 and not process.stderr.read()
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["earlier"]
