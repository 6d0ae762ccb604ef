"""Prints the tables of docs/performance.md. Run it on an idle machine."""

import argparse
import os
from importlib import import_module
from pathlib import Path

PARTS = {
    "peers": "peers",
    **dict.fromkeys("push animation invert live endurance train train_large".split(), "interfaces"),
    **dict.fromkeys(["serve", "serve_long"], "server"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a folder of Opus speech, five hours or more")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
    options = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # before NumPy loads
    material = import_module(".material", __package__).Material(options.speech, options.work)
    for part in options.only:
        getattr(import_module(f".{PARTS[part]}", __package__), part)(material)


if __name__ == "__main__":
    main()
