"""python -m tools.builtin_model SPEECH... --noise DIR --rooms DIR: each step resumes if stopped."""

import argparse
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from .align import align
from .scenes import Surroundings
from .train import train

STEPS = ("align", "train", "export", "score")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", nargs="+", type=Path, help="folders in LibriSpeech's layout")
    parser.add_argument("--noise", type=Path, required=True, help="a folder for each kind of noise")
    parser.add_argument("--rooms", type=Path, required=True, help="impulse responses, as FLAC")
    parser.add_argument("--work", type=Path, default=Path("build/builtin-model"))
    parser.add_argument("--only", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--steps", type=int, default=46_000, help="training steps")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    threadpool_limits(1, "blas")
    torch.set_num_threads(options.jobs)
    if "align" in options.only:
        align(options.speech, options.work / "alignments.jsonl", options.jobs)
    if "train" in options.only:
        heard = Surroundings.load(options.noise, options.rooms, held_out=False)
        train(options.work, heard, options.steps, options.seed)


if __name__ == "__main__":
    main()
