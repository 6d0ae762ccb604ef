"""live --record and --lsl."""

import errno
import importlib.util
import secrets
import subprocess
import time

import numpy as np
import pytest
import soundfile

from stream_inv import InputError, Inverter, Live, Subscriber, tract_variables
from stream_inv.sinks import recorder
from stream_inv.sinks.columns import Columns
from stream_inv.sinks.protocol import Movement

from .conftest import (
    ANY_PORT,
    COMMAND,
    ROOT,
    needs,
    needs_microphone,
    read_csv,
    refusal,
    run,
    wait_until,
)
from .rigs import virtual_microphone
from .test_project import blocks

LIVE = ["live", "--bind", ANY_PORT]


def frame_at(time_us):
    return Movement([time_us], np.ones((1, 1)), np.ones((1, 1)), np.ones(1, bool))


def test_the_recorded_audio_gives_the_recorded_frames_and_nothing_is_replaced(short_clip, tmp_path):
    for _ in range(2):
        command = [*LIVE, "--input", "-", "--record", tmp_path / "new", "--variables"]
        run(*command, input=short_clip.read_bytes(), text=False)
    assert len(list((tmp_path / "new").iterdir())) == 4
    for path in (tmp_path / "new").glob("*.wav"):
        (audio, rate), table = soundfile.read(path), read_csv(path.with_suffix(".csv"))
        np.testing.assert_array_equal(audio, soundfile.read(short_clip)[0])
        frames = Inverter(rate).invert(audio)
        found = [table[name] for name in ("time", "jaw_y", "lip_aperture")]
        expected = [frames.time, frames.position[:, 5], tract_variables(frames)["lip_aperture"]]
        np.testing.assert_allclose(found, expected, atol=1e-4)
    assert "cannot write" in refusal(*LIVE, "--input", short_clip, "--record", short_clip)


def test_python_records_until_the_input_ends_or_it_has_had_enough(speech, short_clip, tmp_path):
    notes, options = [], {"bind": ANY_PORT, "variables": True, "lsl": False, "gain": ["A=1", "O=2"]}
    with Live(input=short_clip, record=tmp_path / "whole", report=notes.append, **options) as live:
        live.wait()
    (audio,) = tmp_path.glob("whole/*.wav")
    np.testing.assert_array_equal(soundfile.read(audio)[0], soundfile.read(short_clip)[0])
    assert "lip_aperture" in read_csv(audio.with_suffix(".csv")).dtype.names
    assert notes[0].startswith("recording to")

    soundfile.write(long := tmp_path / "-long.wav", np.tile(speech, 30), 16_000)
    with Live(input=long, record=tmp_path / "cut", **options) as live:
        with Subscriber(live.endpoint) as subscriber:
            heard = subscriber.receive(60).time
    (audio,) = tmp_path.glob("cut/*.wav")
    last = read_csv(audio.with_suffix(".csv"))["time"][-1]
    assert heard < last == pytest.approx(soundfile.info(audio).duration, abs=0.011)
    assert last < soundfile.info(long).duration - 1


@pytest.mark.parametrize(
    ("options", "message"),
    [({"input": "missing.wav"}, "^missing.wav: No such"), ({"colour": 3}, "^unrecognized")],
)
def test_python_raises_what_the_command_refuses(options, message):
    with pytest.raises(InputError, match=message):
        Live(bind=ANY_PORT, **options)


@needs_microphone
def test_the_docs_experiment_runs(short_clip, tmp_path, monkeypatch):
    (program,) = [each for each in blocks(ROOT / "docs/measuring.md", "python") if "Live" in each]
    monkeypatch.chdir(tmp_path)
    with virtual_microphone() as microphone:
        for name, value in microphone.env.items():
            monkeypatch.setenv(name, value)
        exec(program.replace("lsl=True", f"bind={ANY_PORT!r}"), names := {})
    (audio,) = tmp_path.glob("session/*.wav")
    first, second = names["prompts"].values()
    assert 0 <= first < second < soundfile.info(audio).duration


def test_a_killed_session_can_be_read_as_it_stands(short_clip, tmp_path):
    command = [*COMMAND, *LIVE, "--input", "-", "--rate", "16000", "--record", tmp_path]
    samples = soundfile.read(short_clip, dtype="int16")[0]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(samples.tobytes())
        process.stdin.flush()
        wait_until(lambda: any(b"\n1.2200," in p.read_bytes() for p in tmp_path.glob("*.csv")), 120)
        process.kill()
    (audio,), (table,) = tmp_path.glob("*.wav"), tmp_path.glob("*.partial.csv")
    np.testing.assert_array_equal(soundfile.read(audio)[0], samples / 2**15)
    assert table.name.startswith(audio.stem) and np.isfinite(read_csv(table)["jaw_y"]).all()


def test_lost_audio_is_silence_and_another_rate_begins_another_pair(tmp_path):
    sink = recorder.Recorder(tmp_path, Columns(["jaw_y"]), print)
    for rate, position in ((8_000, 0), (8_000, 5), (16_000, 3)):
        sink.hear(np.ones(2), rate, position)
        sink.write(frame_at(position))
    sink.close()
    found = {
        soundfile.info(path).samplerate: (
            soundfile.read(path)[0].tolist(),
            read_csv(path.with_suffix(".csv")).size,
        )
        for path in tmp_path.glob("*.wav")
    }
    assert found == {8_000: ([1, 1, 0, 0, 0, 1, 1], 2), 16_000: ([0, 0, 0, 1, 1], 1)}


def test_when_the_audio_cannot_be_written_the_frames_go_on(tmp_path, monkeypatch):
    write, notices = recorder._GrowingWav._write_at, []

    def until_full(self, offset, data):
        if offset > 100:
            raise OSError(errno.ENOSPC, "No space left")
        write(self, offset, data)

    monkeypatch.setattr(recorder._GrowingWav, "_write_at", until_full)
    sink = recorder.Recorder(tmp_path, Columns(["jaw_y"]), notices.append)
    for second in range(3):
        sink.hear(np.ones(8_000), 8_000, 8_000 * second)
        sink.write(frame_at(second))
    with pytest.raises(InputError, match="ends at 1.0 s: No space left"):
        sink.close()
    (audio,) = tmp_path.glob("*.wav")
    assert soundfile.info(audio).duration == 1 and len(read_csv(audio.with_suffix(".csv"))) == 3
    assert len(notices) == 2


@needs(importlib.util.find_spec("pylsl"), "the lsl extra")
def test_lsl_carries_every_frame_at_its_audios_time(start, short_clip, tmp_path, monkeypatch):
    (confined,) = blocks(ROOT / "docs/measuring.md", "ini")
    session = f"SessionID = {secrets.token_hex(8)}\n"
    (tmp_path / "lsl.cfg").write_text(confined + session)
    monkeypatch.setenv("LSLAPICFG", str(tmp_path / "lsl.cfg"))
    import pylsl

    process = start(*LIVE, "--input", short_clip, "--wait-for-subscriber", "--variables", "--lsl")
    (found,) = pylsl.resolve_byprop("name", "stream-inv", timeout=60)
    inlet, inverter = pylsl.StreamInlet(found), Inverter()
    info, frames = inlet.info(60), inverter.invert(soundfile.read(short_clip)[0])
    before, deadline, received = pylsl.local_clock(), time.monotonic() + 120, []
    while len(received) < len(frames) and time.monotonic() < deadline:
        sample, stamp = inlet.pull_sample(1)
        received += [[stamp, pylsl.local_clock(), *sample]] if sample else []
    assert process.wait(60) == 0
    stamps, arrivals, *columns = np.transpose(received)
    table = dict(zip(info.get_channel_labels(), columns, strict=True))
    assert (info.type(), info.nominal_srate()) == ("MoCap", 100)
    np.testing.assert_allclose(columns[:14], frames.position.T, atol=1e-4)
    expected = tract_variables(frames)["jaw_opening"]
    np.testing.assert_allclose(table["jaw_opening"], expected, atol=1e-4)
    assert np.median(np.abs(stamps - stamps[0] - frames.time)) < 1e-3 and stamps[0] > before
    assert np.median(arrivals - stamps) > inverter.delay_ms / 1000
