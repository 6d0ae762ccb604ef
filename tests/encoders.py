"""Audio files of many kinds, from libsndfile and from FFmpeg's encoders."""

import io
import os
import struct
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import av
import numpy as np
import soundfile
from scipy.signal import resample_poly

# Name: rate, then libsndfile's format and subtype, or FFmpeg's format, codec and options.
KINDS = {
    **{f"wav {subtype}": (44_100, "WAV", subtype) for subtype in ("PCM_16", "PCM_24", "PCM_32")},
    **{f"wav {subtype}": (22_050, "WAV", subtype) for subtype in ("FLOAT", "DOUBLE", "PCM_U8")},
    **{f"wav {subtype}": (16_000, "WAV", subtype) for subtype in ("ULAW", "ALAW", "MS_ADPCM")},
    "wav extensible": (192_000, "WAVEX", "PCM_24"),
    "rf64": (32_000, "RF64", "PCM_16"),
    "w64": (16_000, "W64", "PCM_16"),
    "aiff": (48_000, "AIFF", "PCM_16"),
    "au": (16_000, "AU", "PCM_16"),
    "caf": (24_000, "CAF", "PCM_16"),
    "nist": (16_000, "NIST", "PCM_16"),
    "flac": (96_000, "FLAC", "PCM_16"),
    "vorbis": (32_000, "OGG", "VORBIS"),
    "opus": (48_000, "OGG", "OPUS"),
    "mp3": (44_100, "MP3", "MPEG_LAYER_III"),
    "mp3 with a tag": (24_000, "mp3", "libmp3lame", {}),
    "m4a": (44_100, "ipod", "aac", {}),
    "m4a lossless": (44_100, "ipod", "alac", {}),
    "aac": (48_000, "adts", "aac", {}),
    "webm": (48_000, "webm", "libopus", {}),
    "webm of a browser": (48_000, "webm", "libopus", {"live": "1"}),
    "wma": (44_100, "asf", "wmav2", {}),
}


def encoded(speech, kind):
    rate, *form = KINDS[kind]
    audio = resample_poly(speech, rate, 16_000)
    if len(form) == 3:
        return through_ffmpeg([(0, audio)], rate, *form)
    file = io.BytesIO()
    soundfile.write(file, audio, rate, form[1], format=form[0])
    return file.getvalue()


def through_ffmpeg(stretches, rate, form, codec, options, picture_s=0, streamed=False):
    """`stretches` of audio, each with the second at which it starts, and perhaps a picture."""
    file = io.BytesIO()
    output = SimpleNamespace(write=file.write) if streamed else file  # which cannot seek
    with av.open(output, "w", form, options=options) as container:
        sound = container.add_stream(codec, rate, layout="mono")
        sound.codec_context.bit_rate = 64_000
        if picture_s:
            video = container.add_stream("mpeg4", 10, width=32, height=32)
            black = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            for black.pts in range(10 * picture_s):
                container.mux(video.encode(black))
            container.mux(video.encode(None))
        for start, audio in stretches:
            frame = av.AudioFrame.from_ndarray(np.float32(audio)[None], "flt", "mono")
            frame.sample_rate, frame.pts = rate, round(start * rate)
            container.mux(sound.encode(frame))
        container.mux(sound.encode(None))
    return file.getvalue()


def wav(audio, rate=16_000, stated=None, subtype="PCM_16"):
    """`stated` replaces the length of the data in its header."""
    file = io.BytesIO()
    soundfile.write(file, audio, rate, subtype, format="WAV")
    content = file.getvalue()
    at = content.index(b"data") + 4
    if stated is not None:
        content = content[:at] + struct.pack("<I", stated) + content[at + 4 :]
    return content


@contextmanager
def piped_in(pieces):
    """Makes this process's standard input a pipe, to which a thread writes the pieces."""
    (reading, writing), before = os.pipe(), os.dup(0)

    def write():
        with suppress(OSError), open(writing, "wb") as pipe:
            for piece in pieces:
                pipe.write(piece)
                pipe.flush()

    os.dup2(reading, 0)
    os.close(reading)
    threading.Thread(target=write, daemon=True).start()
    try:
        yield
    finally:
        os.dup2(before, 0)
        os.close(before)
