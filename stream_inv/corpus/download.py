"""Fetches a MOCHA-TIMIT speaker from the University of Edinburgh, with the licence."""

import gzip
import http.client
import secrets
import shutil
import tarfile
import urllib.request
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import IO

from stream_inv.errors import InputError
from stream_inv.progress import progress

MOCHA_URL = "https://data.cstr.ed.ac.uk/mocha/"
ARCHIVES = {"fsew0": "fsew0_v1.1.tar.gz", "msak0": "msak0_v1.1.tar.gz", "maps0": "maps0.tar.gz"}
_LICENCE = "LICENCE.txt"
_MOST_BYTES, _MOST_FILES = 2**31, 10_000  # unpacked; a speaker is far below both


def download_mocha(speaker: str, folder: Path, url: str, show: Callable[[str], None]) -> int:
    """Unpack into a new `folder`, which appears only when whole. Returns the number of files."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists; name another with -o")
    if not url.startswith(("https://", "http://")):
        raise InputError(f"{url} is not a web address")
    folder, base = folder.resolve(), url.rstrip("/")
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Not `tempfile`, which on Windows keeps trying in a folder that cannot be written.
    staging = folder.with_name(f".download-{secrets.token_hex(4)}")
    staging.mkdir()
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, staging, ignore_errors=True)
        try:
            with urllib.request.urlopen(f"{base}/{_LICENCE}", timeout=30) as response:
                licence = response.read(1 << 20)
            text = licence.decode("latin-1")
            show("".join(letter for letter in text if letter.isprintable() or letter in "\n\t"))
            with urllib.request.urlopen(f"{base}/{ARCHIVES[speaker]}", timeout=30) as response:
                count = _unpack(response, staging)
        except (
            OSError,
            EOFError,
            tarfile.TarError,
            zlib.error,
            http.client.HTTPException,
        ) as error:
            raise InputError(f"cannot download {speaker} from {base}: {error}") from None
        (staging / _LICENCE).write_bytes(licence)
        if folder.exists():
            folder.rmdir()
        staging.rename(folder)
    return count


def _unpack(stream: IO[bytes], folder: Path) -> int:
    """Plain files only, under their last name alone, so that nothing can land outside."""
    count = size = 0
    # GzipFile checks the length and checksum at the end, which tarfile's own reader does not.
    with gzip.GzipFile(fileobj=stream) as unzipped:
        with tarfile.open(fileobj=unzipped, mode="r|") as archive:
            for member in progress(archive, "downloading", unit=" files"):
                path = PurePosixPath(member.name)
                escapes = path.is_absolute() or ".." in path.parts or set(path.name) & set("\\:")
                if escapes or not (member.isfile() or member.isdir()):
                    raise InputError(f"the archive has an unsafe entry: {member.name!r}")
                count, size = count + member.isfile(), size + member.size
                if count > _MOST_FILES or size > _MOST_BYTES:
                    raise InputError("the archive is far larger than a MOCHA speaker")
                if content := archive.extractfile(member):
                    with (folder / path.name).open("wb") as file:
                        shutil.copyfileobj(content, file)
        unzipped.read(1 << 20)
    return count
