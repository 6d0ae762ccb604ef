"""Audio is read whole, or refused."""

import queue
import socket
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate, resample_poly

from stream_inv import InputError, Inverter
from stream_inv.audio.files import STANDARD_INPUT, AudioFile, read_audio, sound_files
from stream_inv.audio.pcm_stream import ENCODINGS, PcmFormat

from .conftest import DATA, mean_r, needs_data
from .encoders import KINDS, encoded, piped_in, through_ffmpeg, wav

SAVED = DATA / "formats/audio"


@pytest.fixture(params=["file", "pipe"])
def read(request, tmp_path):
    def read(content):
        if request.param == "pipe":
            with piped_in([content]):
                return read_audio(STANDARD_INPUT)
        (tmp_path / "misnamed ü.raw").write_bytes(content)
        return read_audio(tmp_path / "misnamed ü.raw")

    return read


@pytest.fixture(scope="module")
def talk(speech):
    """Four seconds, exact in 16 bits."""
    return np.round(speech[:64_000] * 32_768) / 32_768


def likeness(heard, original):
    """Of the lips' movement, once any delay of the codec's own is taken out."""
    assert abs(len(heard) - len(original)) < 0.2 * 16_000
    delay = correlate(heard[:24_000], original[:24_000]).argmax() - 23_999
    assert abs(delay) < 0.08 * 16_000
    pair = heard[max(delay, 0) :], original[max(-delay, 0) :]
    size = min(map(len, pair))
    return mean_r(*(Inverter().invert(audio[:size]).position[:, :4] for audio in pair))


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_is_read_whole_alone_or_joined_and_refused_if_cut(read, talk, kind):
    content = encoded(talk, kind)
    heard = read(content)
    assert likeness(heard, talk) > (0.9 if kind == "wav PCM_U8" else 0.95)
    assert len(read(content * 3)) == pytest.approx(3 * len(heard), abs=3)
    with pytest.raises(InputError, match="cut short|damaged"):
        read(content[: len(content) * 2 // 3])


@needs_data
@pytest.mark.parametrize("path", sorted(SAVED.glob("*")), ids=lambda path: path.name)
def test_files_from_real_programs_move_as_the_plain_one_does(read, path):
    assert likeness(read(path.read_bytes()), soundfile.read(SAVED / "plain.wav")[0]) > 0.93


@pytest.mark.parametrize("kind", ["flac", "vorbis", "opus", "mp3", "aac", "webm of a browser"])
def test_a_hole_in_compressed_audio_is_refused(read, talk, kind):
    content = encoded(np.tile(talk, 2), kind)
    start, end = len(content) // 3, len(content) // 2
    for filling in (b"", np.random.default_rng(0).bytes(end - start)):
        with pytest.raises(InputError, match="damaged|cut short"):
            read(content[:start] + filling + content[end:])


@pytest.mark.parametrize("stated", [0, 2, 64_000, 127_999, 128_044, 0x7FFFF000, 0xFFFFFFFF])
@pytest.mark.parametrize("sentences", [1, 3])
def test_a_wav_whose_length_is_absent_stale_or_slightly_wrong_is_exact(
    read, talk, stated, sentences
):
    assert np.array_equal(read(wav(talk, stated=stated) * sentences), np.tile(talk, sentences))


@pytest.mark.parametrize(
    "after", [b"LIST\x28\0\0\0" + b"name" * 10, b"TAG" + b"title" * 25, b"ID3\3\0\0\0\0\0\2ab"]
)
def test_what_follows_a_wavs_samples_is_not_heard(read, talk, after):
    assert np.array_equal(read((wav(talk) + after) * 2), np.tile(talk, 2))
    assert len(read((wav(talk[:999], subtype="PCM_U8") + after) * 2)) == 2 * 999


@pytest.mark.parametrize(
    ("form", "codec"),
    [(form, "pcm_s16le") for form in ("wav", "w64", "caf", "avi", "matroska")]
    + [("aiff", "pcm_s16be"), ("au", "pcm_s16be"), ("flac", "flac")],
)
def test_what_ffmpeg_writes_to_a_pipe_is_exact(read, talk, form, codec):
    content = through_ffmpeg([(0, talk)], 16_000, form, codec, {}, streamed=True)
    assert np.array_equal(read(content * 2), np.tile(talk, 2))


def test_a_big_endian_wav_and_a_title_in_latin_1_are_read(read, talk, tmp_path):
    soundfile.write(tmp_path / "big.wav", talk, 16_000, endian="BIG")
    assert np.array_equal(read((tmp_path / "big.wav").read_bytes()), talk)
    with soundfile.SoundFile(tmp_path / "titled.aiff", "w", 16_000, 1) as file:
        file.title = "cafe"
        file.write(talk)
    content = (tmp_path / "titled.aiff").read_bytes().replace(b"cafe", b"caf\xe9", 1)
    assert np.array_equal(read(content), talk)


def test_speech_in_one_of_eight_channels_is_heard(read, talk, tmp_path):
    soundfile.write(tmp_path / "surround.ogg", talk[:, None] * np.eye(8)[1], 16_000)
    assert likeness(read((tmp_path / "surround.ogg").read_bytes()), talk) > 0.95


def test_a_sentence_that_breaks_off_is_refused(read, talk):
    with pytest.raises(InputError, match="lasts 2.00 s of the 4.00 s"):
        read(wav(talk)[: 44 + 64_000] + wav(talk))


def test_joined_files_may_differ_in_rate_channels_and_type(read, talk):
    stereo = resample_poly(talk, 441, 160)[:, None] * [1, 1]
    content = wav(talk) + wav(talk[:0]) + wav(stereo, 44_100, subtype="FLOAT") + wav(talk)
    heard = read(content)
    assert len(heard) == 3 * len(talk) and np.corrcoef(heard, np.tile(talk, 3))[0, 1] > 0.99
    assert len(read(encoded(talk, "vorbis") + encoded(talk, "opus"))) == 2 * len(talk)


def test_tags_with_pictures_in_and_between_mp3s_are_passed_over(read, talk):
    picture = b"\xff\xfb\x90\x00" * 999 + np.random.default_rng(0).bytes(2**14 - 4 * 999)
    content = encoded(talk, "mp3")
    tagged = b"ID3\3\0\0\0\1\0\0" + picture + content + b"TAG" + bytes(125)
    assert len(read(tagged * 2 + bytes(2_000))) == 2 * len(talk)


def test_floats_saved_on_a_16_bit_scale_and_faint_32_bit_audio_are_read_rightly(read, talk):
    np.testing.assert_allclose(read(wav(talk[16_000:] * 32_768, subtype="FLOAT")), talk[16_000:])
    np.testing.assert_allclose(read(wav(talk / 65_536, subtype="PCM_32")), talk / 65_536, atol=1e-9)


def test_a_videos_sound_stays_with_its_picture(read, talk):
    stretches = [(1, talk[:16_000]), (3, talk[16_000:32_000])]
    heard = read(through_ffmpeg(stretches, 16_000, "matroska", "pcm_s16le", {}, picture_s=4))
    silence = np.zeros(16_000)
    assert np.array_equal(heard, np.concatenate([silence, talk[:16_000], silence, stretches[1][1]]))


def test_timestamps_that_leap_by_hours_are_refused(read, talk):
    stretches = [(500 * index, talk[:1_600]) for index in range(20)]
    with pytest.raises(InputError, match="damaged at"):
        read(through_ffmpeg(stretches, 16_000, "matroska", "pcm_s16le", {}))


def test_a_video_counts_in_a_folder_unless_its_sound_lies_beside_it(tmp_path):
    paths = [tmp_path / name for name in ("a.wav", "a.MP4", "b.mov", "c.txt")]
    assert sound_files(paths) == [paths[0], paths[2]]


def test_a_playlist_opens_no_other_file_or_address(read, talk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.aac").write_bytes(encoded(talk, "aac"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        for target in ("other.aac", f"http://127.0.0.1:{server.getsockname()[1]}/other.aac"):
            for playlist in (
                f"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{target}\n#EXT-X-ENDLIST\n",
                f"ffconcat version 1.0\nfile '{target}'\n",
            ):
                with pytest.raises(InputError, match="not an audio or video file"):
                    read(playlist.encode())
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@given(st.lists(st.integers(1, 60), min_size=1, max_size=9), st.sampled_from([None, 0, 2**32 - 1]))
def test_a_pipe_may_break_its_bytes_anywhere(sizes, stated):
    sentence = np.frombuffer(b"RIFF....WAV.RIFF" * 3, "<i2") / 32_768
    content = (wav(sentence, stated=stated or 2 * len(sentence)) + wav([], stated=stated)) * 3
    cuts = np.cumsum([0, *sizes * len(content)])
    cuts = cuts[cuts < len(content) + 60]
    with piped_in(content[start:end] for start, end in zip(cuts, cuts[1:], strict=False)):
        assert np.array_equal(read_audio(STANDARD_INPUT), np.tile(sentence, 3))


def test_each_sample_in_a_pipe_is_heard_before_the_next_is_written(talk):
    pieces, content = queue.Queue(), wav(talk[:480])
    pieces.put(content[:44])
    with piped_in(iter(pieces.get, None)), AudioFile(STANDARD_INPUT) as audio:
        blocks = iter(audio)
        for piece, expected in [(content[44:364], 160), (content[364:], 320), (content, 480)]:
            pieces.put(piece)
            assert len(next(blocks)) == expected
        pieces.put(None)
        assert not list(blocks)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_raw_pcm_equals_libsndfiles_reading(talk, tmp_path, encoding):
    subtypes = "PCM_U8 PCM_16 PCM_24 PCM_32 FLOAT DOUBLE ALAW ULAW".split()
    form = {"subtype": subtypes[list(ENCODINGS).index(encoding)], "endian": "LITTLE"}
    path = tmp_path / "audio.raw"
    soundfile.write(path, np.column_stack([talk[::-1], talk, 0 * talk]), 8_000, **form)
    with piped_in([path.read_bytes()]):
        with AudioFile(STANDARD_INPUT, 2, PcmFormat(8_000, 3, encoding)) as audio:
            heard = np.concatenate(list(audio))
    assert np.array_equal(
        heard, soundfile.read(path, samplerate=8_000, channels=3, **form)[0][:, 1]
    )


@pytest.mark.parametrize("kind", ["wav PCM_16", "aiff", "caf"])
def test_memory_does_not_grow_with_a_pipe(talk, kind):
    content = encoded(np.tile(talk, 50), kind)
    with piped_in([content]):
        tracemalloc.start()
        with AudioFile(STANDARD_INPUT) as audio:
            seconds = sum(map(len, audio)) / audio.rate
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert seconds == 200 and peak < 4_000_000 < len(content) / 2


def test_the_commands_load_ffmpeg_only_for_a_file():
    program = "import sys, stream_inv.cli.parser, stream_inv.cli.live; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "stream_inv.audio.microphone" in loaded and "av" not in loaded
