"""A recording's sound, from an audio file or from inside an MVIEW file."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Protocol

from stream_inv.arrays import Array
from stream_inv.audio.files import AudioFile, sound_files
from stream_inv.audio.pcm import check_channel, choose_channel, float_scale, to_mono
from stream_inv.errors import InputError
from stream_inv.files import visible_files
from stream_inv.frontend.resampler import check_rate


class Sound(Protocol):
    """Iterates over mono blocks."""

    rate: int
    length: int | None

    def __iter__(self) -> Iterator[Array]: ...


class HeldSound:
    """As MATLAB holds it: usually doubles, whatever their scale."""

    def __init__(self, signal: Array, rate: float, channel: int | None) -> None:
        self.rate = check_rate(rate)
        if signal.dtype.kind == "f":
            signal = signal * (float_scale(signal) or 1)
        signal = signal[:, None] if signal.ndim == 1 else signal
        check_channel(channel, signal.shape[-1], "its audio")
        self.samples = to_mono(choose_channel(signal, channel), self.rate)
        self.length: int | None = len(self.samples)

    def __iter__(self) -> Iterator[Array]:
        return iter([self.samples])


def open_sound(path: Path, channel: int | None) -> AbstractContextManager[Sound]:
    if path.suffix.lower() != ".mat":
        return AudioFile(path, channel)
    from stream_inv.corpus.formats.mview import read_mview_audio

    try:
        return nullcontext(HeldSound(*read_mview_audio(path), channel))
    except (OSError, InputError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None


def recordings_in(folder: Path) -> list[Path]:
    """The audio files below it, and the MVIEW files whose names none of those has."""
    files = visible_files(folder)
    found = sound_files(files)
    stems = {path.stem.casefold() for path in found}
    matlab = (path for path in files if path.suffix.lower() == ".mat")
    if others := [path for path in matlab if path.stem.casefold() not in stems]:
        from stream_inv.corpus.formats.mview import is_mview

        found += filter(is_mview, others)
    return sorted(found)
