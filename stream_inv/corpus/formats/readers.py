"""The one table of sensor formats."""

import csv
from collections.abc import Callable
from pathlib import Path

from stream_inv.audio.files import AudioFile
from stream_inv.corpus.formats.carstens import read_carstens, read_carstens_text
from stream_inv.corpus.formats.ema2wav import read_ema2wav
from stream_inv.corpus.formats.est import read_est
from stream_inv.corpus.formats.mview import read_mview
from stream_inv.corpus.formats.ndi import read_ndi
from stream_inv.corpus.formats.ssff import read_ssff
from stream_inv.corpus.formats.table import Table
from stream_inv.errors import InputError

READERS: dict[str, Callable[[Path], Table]] = {
    ".csv": read_ema2wav,
    ".tsv": read_ndi,
    ".txt": read_ndi,  # unless it is a Carstens export
    ".ema": read_est,
    ".est": read_est,
    ".pos": read_carstens,
    ".mat": read_mview,
    ".ssff": read_ssff,
}


def read_table(path: Path, audio: Path | None = None) -> Table:
    """`audio` is opened only for a file that does not state its rate."""
    suffix = path.suffix.lower()
    try:
        export = suffix == ".txt" and read_carstens_text(path, lambda: _seconds(audio))
        return export or READERS[suffix](path)
    except InputError:
        raise
    except OSError as error:
        raise InputError(str(error.strerror)) from None
    except ValueError, LookupError, TypeError, csv.Error:
        raise InputError(f"it is damaged, or not a {path.suffix} track") from None


def _seconds(path: Path | None) -> float | None:
    if path is None:
        return None
    with AudioFile(path) as audio:
        return (audio.length or sum(map(len, audio))) / audio.rate
