"""Bytes to samples, through FFmpeg, which would pass over damage if nobody were watching."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import av
import av.logging
import numpy as np

from stream_inv.arrays import Array
from stream_inv.audio.parts import has_header, parts
from stream_inv.audio.pcm import MAX_CHANNELS
from stream_inv.audio.pcm_stream import (
    CUT_SHORT,
    ENCODINGS,
    PcmFormat,
    Wav,
    check_length,
    is_unknown_length,
)
from stream_inv.audio.reader import Excerpt, Forward, Reader
from stream_inv.errors import InputError
from stream_inv.frontend.resampler import check_rate

# Formats that hold their own audio. No playlist is among them, and nothing else may be opened.
_OPTIONS = {
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,eac3,flac,flv,ircam,loas,matroska,"
    "mov,mp3,mpeg,mpegts,mxf,nistsphere,ogg,rm,shn,sox,tta,voc,w64,wav,wv",
    "protocol_whitelist": "none",
    "analyzeduration": "100000",
}
# Before version 19, a title that is not UTF-8 would stop the file from opening.
_LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__[:2]) < 19 else {}
_STATES_LENGTH = {"aiff", "ape", "au", "avi", "flac", "mov", "nistsphere", "tta", "wav", "wv"}
_MAY_END_MID_PACKET = {"aiff", "au", "mp3", "nistsphere", "sox", "w64", "wav"}
_MAY_PAUSE = {"asf", "avi", "flv", "matroska", "mov", "mpeg", "mpegts", "mxf", "rm"}
# An MP3's count of frames and, if LAME's fields follow, of the samples that pad each end.
_MP3_LENGTH = re.compile(
    rb"(?:Xing|Info)\0\0\0[\x01\x03\x05\x07\x09\x0b\x0d\x0f](....)(?:.{108}L.{20}(...))?", re.DOTALL
)
_STREAMED_AVI = b"RIFF\xff\xff\xff\xffAVI "
_JITTER_S = 0.1
_MOST_PAUSE_S, _MOST_PAUSE_SHARE = 600, 0.95  # beyond both, the timestamps are broken
_FALSE_STARTS = 3  # packets: a stream may be joined in the middle of one
_DAMAGED = "the audio is damaged or cut short"


class UnknownFormat(InputError):
    pass


class Sound(NamedTuple):
    samples: Array  # (samples, channels), integers or floats
    rate: int
    seconds: float | None = None  # of the whole file, if it says


def decode(reader: Reader, raw: PcmFormat | None = None) -> Iterator[Sound]:
    """Sound as soon as its bytes arrive. `raw` describes an input that has no header.

    Not for the main thread: PyAV swallows an interrupt that lands in a read, as if the input ended.
    """
    if raw and not has_header(reader):
        yield from _decode_pcm(reader.until(None), raw)
        return
    for part in parts(reader):
        if not isinstance(part, Wav):
            yield from _Container(*part)
        elif part.pcm:
            yield from _decode_pcm(part.data(), part.pcm, part.seconds)
        else:
            yield from _Container(Forward(itertools.chain([part.header()], part.data())), b"")


def convert_rate(blocks: Iterable[Array], rate: int, wanted: int) -> Iterator[Array]:
    """Mono float64 samples at another rate."""
    resampler = av.AudioResampler("dbl", "mono", wanted)
    for block in filter(len, blocks):
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block)[None], "dbl", "mono")
        frame.sample_rate = rate
        yield from (each.to_ndarray()[0] for each in resampler.resample(frame))
    yield from (each.to_ndarray()[0] for each in resampler.resample(None))


def _decode_pcm(
    pieces: Iterable[bytes], form: PcmFormat, seconds: float | None = None
) -> Iterator[Sound]:
    _check_channels(form.channels)
    name = form.encoding.replace("le", "be") if form.big_endian else form.encoding
    codec: Any = av.CodecContext.create(f"pcm_{name}", "r")
    codec.sample_rate, codec.layout = check_rate(form.rate), "mono"  # still interleaved
    yield Sound(np.empty((0, form.channels)), form.rate, seconds)
    size, held = form.channels * ENCODINGS[form.encoding][1], b""
    for piece in pieces:
        held += piece
        if whole := len(held) - len(held) % size:
            (frame,) = codec.decode(av.Packet(held[:whole]))
            yield Sound(frame.to_ndarray().reshape(-1, form.channels), form.rate, seconds)
            held = held[whole:]


def _check_channels(count: int) -> None:
    if not 1 <= count <= MAX_CHANNELS:
        raise InputError(f"it has {count} channels, and from 1 to {MAX_CHANNELS} can be read")


class _Container:
    """The main sound track of one file."""

    def __init__(self, file: Forward | Excerpt, head: bytes) -> None:
        self._file, self._head = file, head
        self._kind, self._rejected, self._heard = "", 0, 0.0
        self._padding, self._paused = range(0), 0.0
        self._packers: dict[tuple[str, str, int], Any] = {}

    def __iter__(self) -> Iterator[Sound]:
        if (av.logging.get_level() or 0) < av.logging.WARNING:
            av.logging.set_level(av.logging.WARNING)
        av.logging.set_skip_repeated(False)
        with av.logging.Capture() as self._log:  # this thread's alone
            try:
                container: Any = av.open(self._file, "r", container_options=_OPTIONS, **_LENIENT)
            except av.FFmpegError:
                if any("moov" in text for _, _, text in self._log):
                    raise InputError(f"{CUT_SHORT}: the recording was never finished") from None
                raise UnknownFormat("it is damaged, or not an audio or video file") from None
            with container:
                try:
                    yield from self._sounds(container)
                except av.FFmpegError, IndexError:  # a stream from nowhere is PyAV's IndexError
                    raise InputError(_DAMAGED) from None

    def _sounds(self, container: Any) -> Iterator[Sound]:
        stream, self._kind = container.streams.best("audio"), container.format.name.split(",")[0]
        if stream is None:
            raise InputError("it has no sound track")
        if stream.codec_context is None:
            raise InputError("its sound is in a codec that FFmpeg cannot decode")
        if self._kind not in ("matroska", "ogg"):
            self._log.clear()  # of remarks on the header
        promised, origin = self._promised(stream), None
        if container.streams.video and container.start_time is not None:
            origin = container.start_time / av.time_base  # the sound may begin after the picture
        for frame in self._frames(container, stream):
            rate, channels = frame.sample_rate, frame.layout.nb_channels
            _check_channels(channels)
            if (time := frame.time) is not None:
                origin = time - self._heard if origin is None else origin
                yield from self._pause(time - origin - self._heard, check_rate(rate), channels)
            samples = self._samples(frame, channels)
            kept = self._padding.start - round(self._heard * rate)
            self._heard += len(samples) / rate
            if -len(self._padding) < kept < len(samples) and self._padding:
                samples = samples[: max(0, kept)]
            yield Sound(samples, rate, promised)
        check_length(self._heard, promised or 0)

    def _frames(self, container: Any, stream: Any) -> Iterator[Any]:
        codec = stream.codec_context
        codec.options, codec.thread_count = {"err_detect": "crccheck+explode"}, 1
        for packet in container.demux(stream):
            self._check_log(container.format.name)
            try:
                frames = packet.decode()
            except av.FFmpegError:
                self._rejected += 1
                continue
            if frames and self._rejected > (0 if self._heard else _FALSE_STARTS):
                raise InputError(f"the audio is damaged at {self._heard:.1f} s")
            self._rejected *= not frames
            yield from frames
        if self._rejected and self._kind != "mp3":  # which may end in padding, lyrics or a tag
            raise InputError(_DAMAGED)

    def _samples(self, frame: Any, channels: int) -> Array:
        if frame.format.is_planar:
            if channels < 8:  # before version 18, PyAV crashes on more planes
                return frame.to_ndarray().T
            form = frame.format.packed.name, frame.layout.name, frame.sample_rate
            if form not in self._packers:
                self._packers = {form: av.AudioResampler(form[0])}
            (frame,) = self._packers[form].resample(frame)
        return frame.to_ndarray().reshape(-1, channels)

    def _check_log(self, demuxer: str) -> None:
        for level, source, text in self._log:
            torn = "Packet corrupt" in text and self._kind not in _MAY_END_MID_PACKET
            streamed = self._kind == "caf" and b"data" + b"\xff" * 8 in self._head
            if source == demuxer and (level <= av.logging.ERROR or torn and not streamed):
                raise InputError(_DAMAGED)
        self._log.clear()

    def _pause(self, seconds: float, rate: int, channels: int) -> Iterator[Sound]:
        """Silence for a gap in the timestamps, so that the sound stays with its picture."""
        if seconds > _JITTER_S:
            self._paused += seconds
            most = max(_MOST_PAUSE_S, _MOST_PAUSE_SHARE * (self._heard + seconds))
            if self._paused > most or self._heard and self._kind not in _MAY_PAUSE:
                raise InputError(f"the audio is damaged at {self._heard:.1f} s")
            self._heard += seconds
            for left in range(round(seconds * rate), 0, -rate):
                yield Sound(np.zeros((min(left, rate), channels), np.float32), rate)

    def _promised(self, stream: Any) -> float | None:
        """The length in seconds, where it is stated and not guessed from the bit rate."""
        codec = stream.codec_context
        if self._kind == "mp3" and (stated := _MP3_LENGTH.search(self._head)):
            before, after = divmod(int.from_bytes(stated[2] or b""), 4096)
            length = int.from_bytes(stated[1]) * codec.frame_size - before - after
            self._padding = range(length, length + after)  # FFmpeg trims it only if it can seek
            return length / max(1, codec.sample_rate)
        if (
            self._kind not in _STATES_LENGTH
            or not stream.duration
            or self._head.startswith(_STREAMED_AVI)
        ):
            return None
        seconds = float(stream.duration * stream.time_base)
        streamed = codec.name.startswith("pcm_") and is_unknown_length(
            seconds * (codec.bit_rate or 0) / 8
        )
        return None if streamed else seconds
