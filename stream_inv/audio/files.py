"""Audio files, known by their content and read in blocks."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import soundfile

from stream_inv.arrays import Array
from stream_inv.audio.pcm import check_channel, choose_channel, to_mono
from stream_inv.audio.pcm_stream import is_unknown_length, is_wav, read_pcm, read_wav_header
from stream_inv.errors import InputError
from stream_inv.frontend.resampler import check_rate, resample

# What counts as audio when a folder is searched. The last few are recognised only to be named.
AUDIO_SUFFIXES = frozenset(
    ".wav .wave .flac .ogg .oga .opus .mp3 .aif .aiff .aifc .nist .sph .au .caf .w64 "
    ".m4a .aac .wma .webm .amr".split()
)
_FFMPEG = "convert it first: ffmpeg -i FILE out.wav"
_UNREADABLE = {
    rb"^....ftyp": f"is MP4 or M4A; {_FFMPEG}",
    rb"^\x1aE\xdf\xa3": f"is WebM or Matroska; {_FFMPEG}",
    rb"^0&\xb2u": f"is WMA; {_FFMPEG}",
    rb"^\xff[\xf1\xf9]": f"is AAC; {_FFMPEG}",
    rb"^#!AMR": f"is AMR; {_FFMPEG}",
    rb"^NIST_1A.*shorten": "is shorten-compressed NIST; convert it: sph2pipe -f wav FILE out.wav",
}
_BLOCK = 65_536


class AudioFile:
    """Iterates over blocks of samples. `length` is the number that the header promises, if any."""

    def __init__(self, path: Path, channel: int | None = None) -> None:
        self._path, self._channel, self._opened = path, channel, ExitStack()
        try:
            self._open()
            check_rate(self.rate)
            check_channel(channel, self._channels, "it")
        except (OSError, InputError) as error:
            self._opened.close()
            raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None

    def __enter__(self) -> "AudioFile":
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def __iter__(self) -> Iterator[Array]:
        count = 0
        try:
            for block in self._blocks:
                count += len(block)
                yield choose_channel(block, self._channel)
        except soundfile.LibsndfileError:
            raise InputError(f"{self._path}: the audio is damaged or cut short") from None
        if not count:
            raise InputError(f"{self._path}: the file holds no audio")
        if self._exact_length and count < (self.length or 0):
            raise InputError(f"{self._path}: the audio is cut short")

    def _open(self) -> None:
        file = self._opened.enter_context(self._path.open("rb"))
        if not file.seekable():
            raise InputError("a pipe cannot be read by name; give it to live --input -")
        start = file.read(1024)
        data_size = re.search(rb"data(....)", start, re.DOTALL) if is_wav(start) else None
        self.length: int | None = None
        self._exact_length = False
        if data_size and is_unknown_length(int.from_bytes(data_size[1], "little")):
            file.seek(12)
            form = read_wav_header(file)
            self.rate, self._channels, self._blocks = form.rate, form.channels, read_pcm(file, form)
            return
        try:
            os.lseek(file.fileno(), 0, os.SEEK_SET)
            sound = self._opened.enter_context(soundfile.SoundFile(file.fileno(), closefd=False))
        except soundfile.LibsndfileError:
            raise InputError(_why_unreadable(start)) from None
        if _is_cut_short(sound, start):
            raise InputError("the audio is cut short")
        self.rate, self._channels = sound.samplerate, sound.channels
        self._blocks = _read_blocks(sound)
        if sound.frames < 2**40:
            self.length = sound.frames
            # An MP3's length is only an estimate unless the encoder wrote it down.
            self._exact_length = sound.format != "MP3" or bool(re.search(b"Xing|Info", start))


def read_audio(path: Path, channel: int | None = None) -> Array:
    """A whole recording as the models hear it: mono, at 16 kHz."""
    with AudioFile(path, channel) as audio:
        return resample(np.concatenate([to_mono(block) for block in audio]), audio.rate)


def _read_blocks(sound: soundfile.SoundFile) -> Iterator[Array]:
    while len(block := sound.read(_BLOCK, "float32", always_2d=True)):
        yield block


def _is_cut_short(sound: soundfile.SoundFile, start: bytes) -> bool:
    """libsndfile reads whatever is left of a file, and mentions the loss only in its log."""
    if sizes := re.search(r"(?:data|SSND) *: (\d+) \(should be (\d+)\)", sound.extra_info):
        return int(sizes[1]) > int(sizes[2]) + 8 and not is_unknown_length(int(sizes[1]))
    if promised := sound.format == "NIST" and re.search(rb"sample_count -i (\d+)", start):
        return int(promised[1]) > sound.frames * sound.channels
    return sound.format == "OGG" and bool(re.search("end-of-stream|unexpectedly", sound.extra_info))


def _why_unreadable(start: bytes) -> str:
    for pattern, reason in _UNREADABLE.items():
        if re.search(pattern, start, re.DOTALL):
            return f"it {reason}"
    if not start:
        return "the file is empty"
    return "it is damaged, or not WAV, FLAC, Ogg, Opus, MP3, AIFF or NIST audio"
