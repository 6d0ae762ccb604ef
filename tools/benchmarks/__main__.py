"""Prints the tables of docs/performance.md. Run it on an idle machine with two cores or more."""

import argparse
import os
import sys
import time
from importlib import import_module
from pathlib import Path

PARTS = {  # each is a function of that module
    **dict.fromkeys(["push", "settings"], "library"),
    "peers": "peers",
    "bursts": "bursts",
    "bake": "baking",
    **dict.fromkeys(["live", "invert", "train", "train_large"], "commands"),
    **dict.fromkeys(["serve", "serve_long"], "server"),
    "web_streams": "web_streams",
    "web_sync": "web_sync",
    "view": "view",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add, usual = parser.add_argument, [part for part in PARTS if part != "serve_long"]
    add("speech", type=Path, help="a folder of Opus speech, five hours or more")
    add("--earlier", default="96be375", help="a checkout or git revision (default: %(default)s)")
    add("--only", nargs="+", choices=PARTS, default=usual, help="default: all but serve_long")
    add("--work", type=Path, default=Path("build/benchmarks"), help="keeps inputs between runs")
    add("--scale", type=float, default=1, help="of every input, to try the tool itself")
    options = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # before NumPy loads
    inputs = import_module(".inputs", __package__).Inputs(
        options.speech, options.work.resolve(), options.earlier, options.scale
    )
    for part in options.only:
        start = time.perf_counter()
        getattr(import_module(f".{PARTS[part]}", __package__), part)(inputs)
        print(f"{part} took {time.perf_counter() - start:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
