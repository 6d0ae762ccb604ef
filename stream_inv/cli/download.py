"""`stream-inv download`."""

import os
import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from stream_inv.cli.console import say
from stream_inv.cli.options.values import add_force
from stream_inv.corpus.download import ARCHIVES, MOCHA_URL, download_mocha
from stream_inv.files import Target, check_writable


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus", choices=["mocha"])
    add("speaker", type=str.lower, choices=ARCHIVES)
    add("-o", "--output", type=Path, metavar="FOLDER", help="default: mocha/SPEAKER")
    add("--url", default=MOCHA_URL, help="a mirror that holds the archives and LICENCE.txt")
    add_force(parser)


def run(options: Namespace) -> None:
    folder = options.output or Path("mocha", options.speaker)
    merging = options.force and folder.is_dir()  # its other files stay
    fresh = folder / f".download-{os.getpid()}" if merging else folder
    if not fresh.exists():
        check_writable(fresh)
    count = download_mocha(options.speaker, fresh, options.url, print)
    if merging:
        try:
            for path in fresh.iterdir():
                target = Target(folder / path.name)
                if target.path.exists():
                    shutil.copymode(target.path, path)
                target.commit(path)
        finally:
            shutil.rmtree(fresh, ignore_errors=True)
    say(f"wrote {count} files and the licence to {folder}")
