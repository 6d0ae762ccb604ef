"""python -m tools.builtin_model SPEECH... --noise DIR --rooms DIR: each step resumes if stopped."""

import argparse
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from stream_inv.model.storage import BUILTIN

from .align import align
from .export import export
from .scenes import Surroundings
from .score import score
from .train import train
from .voices import ALIGNMENTS

STEPS = ("align", "train", "export", "score")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", nargs="+", type=Path, help="folders in LibriSpeech's layout")
    parser.add_argument("--noise", type=Path, required=True, help="a folder for each kind of noise")
    parser.add_argument("--rooms", type=Path, required=True, help="impulse responses, as FLAC")
    parser.add_argument("--sensors", nargs="*", type=Path, default=[], help="corpora to score on")
    parser.add_argument("--output", type=Path, default=BUILTIN)
    parser.add_argument("--work", type=Path, default=Path("build/builtin-model"))
    parser.add_argument("--only", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--steps", type=int, default=44_000, help="training steps")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    threadpool_limits(1, "blas")
    torch.set_num_threads(options.jobs)
    if "align" in options.only:
        align(options.speech, options.work / ALIGNMENTS, options.jobs)
    if "train" in options.only:
        heard = Surroundings.load(options.noise, options.rooms, held_out=False)
        train(options.work, heard, options.steps, options.seed)
    if "export" in options.only:
        export(options.work, options.output)
    if "score" in options.only:
        unheard = Surroundings.load(options.noise, options.rooms, held_out=True)
        score(options.work, options.output, unheard, options.sensors)


if __name__ == "__main__":
    main()
