"""Audio from a file or a pipe, known by its content and read in blocks."""

import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from stream_inv.arrays import Array
from stream_inv.audio.background import Background
from stream_inv.audio.pcm import Intake, check_channel, choose_channel, float_scale
from stream_inv.audio.pcm_stream import PcmFormat
from stream_inv.audio.reader import Forward, Mark, Reader
from stream_inv.errors import InputError
from stream_inv.frontend.resampler import check_rate, resample

if TYPE_CHECKING:
    from stream_inv.audio.decoder import Sound

STANDARD_INPUT = Path("-")
VIDEO_SUFFIXES = frozenset(".mp4 .m4v .mov .mkv .avi .wmv .flv .mpg .mpeg .mts .3gp .ogv".split())
AUDIO_SUFFIXES = VIDEO_SUFFIXES | frozenset(
    ".wav .wave .bwf .rf64 .w64 .flac .ogg .oga .opus .spx .mp3 .mp2 .aif .aiff .aifc .nist .sph "
    ".au .caf .m4a .m4b .aac .ac3 .wma .webm .weba .mka .amr .wv .ape".split()
)
_PLAIN_WAV = re.compile(rb"RIFF....WAVEfmt ....(\x01\0|\x03\0|\xfe\xff)", re.DOTALL)
_BLOCK = 32_768  # samples: from disk, small packets are gathered into at least so many
RESET = b"stream-inv reset"
_RESET = Mark(RESET, RESET)


class Reset:
    """The writer of a pipe has taken back whatever has not been played yet."""


class AudioFile:
    """Iterates over mono float64 blocks. `length` is the number of samples that it states, if any.

    `raw` describes an input that turns out to have no header. If `resettable`, a pipe may hold
    `RESET` anywhere.
    """

    def __init__(
        self,
        path: Path,
        channel: int | None = None,
        raw: PcmFormat | None = None,
        *,
        resettable: bool = False,
    ) -> None:
        self._path, self._channel, self._raw = path, channel, raw
        self._resettable = resettable
        self.name = "standard input" if path == STANDARD_INPUT else str(path)
        self.rate, self.on_disk = 0, False
        self.length: int | None = None
        self._blocks: Background[Array | Reset] | Generator[Array | Reset]
        self._blocks = self._read()
        if not _is_plain_wav(path):  # which neither waits nor hands its reading to FFmpeg
            self._blocks = Background(self._blocks)
        next(iter(self))  # an empty block, once the rate is known

    def __enter__(self) -> AudioFile:
        return self

    def __exit__(self, *_: object) -> None:
        self._blocks.close()

    def __iter__(self) -> Iterator[Array]:
        return (block for block in self._blocks if isinstance(block, np.ndarray))

    def arrivals(self) -> Iterator[Array | Reset | None]:
        """The blocks, and None after each 50 ms without one."""
        return iter(self._blocks)

    def _read(self) -> Generator[Array | Reset]:
        # Only now, so that a microphone starts without loading FFmpeg.
        from stream_inv.audio.decoder import UnknownFormat

        piped, heard = self._path == STANDARD_INPUT, False
        try:
            file = open(0 if piped else self._path, "rb", buffering=0, closefd=not piped)
            with closing(Reader(file)) as reader:
                self.on_disk = reader.on_disk
                if not reader.peek(1):
                    raise InputError("it is empty")
                resettable = self._resettable and not self.on_disk
                for block in (self._between_resets if resettable else self._decoded)(reader):
                    heard = heard or isinstance(block, Reset) or len(block) > 0
                    yield block
            if not heard:
                raise InputError("it holds no audio")
        except (OSError, InputError) as error:
            reason = getattr(error, "strerror", error)
            if piped and isinstance(error, UnknownFormat) and not self.rate:
                reason = f"{reason}; for raw PCM, live takes its --rate"
            raise InputError(f"{self.name}: {reason}") from None

    def _between_resets(self, reader: Reader) -> Iterator[Array | Reset]:
        """What follows a reset is a new input. What it cuts short is no fault."""
        while True:
            pieces = Forward(reader.until(_RESET))
            try:
                with closing(Reader(pieces)) as part:
                    if part.peek(1):
                        yield from self._decoded(part)
            except InputError:
                if not (pieces.exhausted and reader.peek(len(RESET)) == RESET):
                    raise
            if not reader.take(len(RESET)):
                return
            if self.rate:
                yield Reset()

    def _decoded(self, reader: Reader) -> Iterator[Array]:
        from stream_inv.audio.decoder import decode

        sounds = decode(reader, self._raw)
        if (first := next(sounds, None)) is None:
            raise InputError("it holds no audio")
        check_channel(self._channel, first.samples.shape[1], "it")
        if not self.rate:
            self.rate = check_rate(first.rate)
            self.length = round(first.seconds * self.rate) if first.seconds else None
            yield np.empty(0)
        yield from self._at_one_rate(chain([first], sounds))

    def _at_one_rate(self, sounds: Iterator[Sound]) -> Iterator[Array]:
        """Joined files may differ. The first has set the rate."""
        from stream_inv.audio.decoder import convert_rate

        for rate, run in groupby(sounds, lambda sound: check_rate(sound.rate)):
            blocks = self._mixed(self._gathered(run), rate)
            yield from blocks if rate == self.rate else convert_rate(blocks, rate, self.rate)

    def _gathered(self, sounds: Iterable[Sound]) -> Iterator[Array]:
        for _, run in groupby(sounds, lambda sound: (sound.samples.shape[1], sound.samples.dtype)):
            held: list[Array] = []
            count = 0
            for samples, _, _ in run:
                held.append(samples)
                count += len(samples)
                if count >= _BLOCK or count and not self.on_disk:
                    yield held[0] if len(held) == 1 else np.concatenate(held)
                    held, count = [], 0
            if count:
                yield np.concatenate(held)

    def _mixed(self, blocks: Iterable[Array], rate: int) -> Iterator[Array]:
        intake, scale = Intake(rate), 0.0
        for block in blocks:
            check_channel(self._channel, block.shape[1], "it")
            block = choose_channel(block, self._channel)
            if block.dtype.kind == "f":
                scale = scale or float_scale(block)
                block = block if scale in (0, 1) else block * scale
            elif block.itemsize > 2:  # here its type is certain, however faint it is
                block = block * 0.5 ** (8 * block.itemsize - 1)
            yield intake.push(block)


def _is_plain_wav(path: Path) -> bool:
    with suppress(OSError):
        if path != STANDARD_INPUT and path.is_file():
            with path.open("rb", buffering=0) as file:
                return bool(_PLAIN_WAV.match(file.read(22)))
    return False


def sound_files(paths: Iterable[Path]) -> list[Path]:
    """Those that are audio by their endings, and videos with no audio of their name beside them."""
    found = [path for path in paths if path.suffix.lower() in AUDIO_SUFFIXES]
    audio = {path.with_suffix("") for path in found if path.suffix.lower() not in VIDEO_SUFFIXES}
    return [
        path
        for path in found
        if path.suffix.lower() not in VIDEO_SUFFIXES or path.with_suffix("") not in audio
    ]


def read_audio(path: Path, channel: int | None = None) -> Array:
    """A whole recording as the models hear it: mono, at 16 kHz."""
    with AudioFile(path, channel) as audio:
        return resample(np.concatenate(list(audio)), audio.rate)
