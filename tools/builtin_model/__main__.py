"""python -m tools.builtin_model DATA: builds the built-in model. Each step resumes if stopped."""

import argparse
from pathlib import Path

import joblib
import torch

from stream_inv.model.storage import BUILTIN

from . import sources
from .export import export
from .labels.align import align
from .labels.label import ALIGNMENTS, Labeller, cached
from .labels.teacher import PRETRAINED
from .scenes import tapes
from .scenes.acoustics import SceneMaker
from .scenes.streams import GROUPS, Streams
from .scoring.report import score
from .train import train

STAGES = ("align", "train", "export", "score")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="laid out as docs/built-in-model.md says")
    parser.add_argument(
        "--soundfont", type=Path, nargs="+", default=[], help="General MIDI sounds, for more music"
    )
    parser.add_argument("--start-from", type=Path, help="another run's encoder.pt, to train on")
    parser.add_argument("--teacher", default=PRETRAINED, help="a Whisper model's name or folder")
    parser.add_argument("--output", type=Path, default=BUILTIN)
    parser.add_argument("--work", type=Path, default=Path("build/builtin-model"))
    parser.add_argument("--only", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--steps", type=int, default=40_000, help="training steps")
    parser.add_argument("--streams", type=int, default=512, help=f"a multiple of {GROUPS}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=joblib.cpu_count())
    options = parser.parse_args()
    data, work, seed = options.data, options.work, options.seed
    work.mkdir(parents=True, exist_ok=True)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    speech = sources.speech(data)
    labeller = Labeller(data, speech, work, options.teacher, device)
    with joblib.parallel_config(n_jobs=options.jobs):
        if "align" in options.only:
            align(data, speech, work / ALIGNMENTS, options.jobs)
        if "train" in options.only:
            made = cached(
                work / "made.pickle", lambda: tapes.perform(labeller.recordings("train"), seed)
            )
            backgrounds = tapes.backgrounds(data, options.soundfont, len(made["speech"]), seed)
            voices, rooms = tapes.voices(made, seed, device), sources.rooms(data, "train")
            scenes = SceneMaker(voices, backgrounds, rooms, options.streams // GROUPS, seed)
            train(work, Streams(scenes), options.steps, seed, options.start_from)
        if "export" in options.only:
            export(work, options.output, labeller.recordings("tune"))
        if "score" in options.only:
            score(data, work, options.output, labeller.recordings("test"))


if __name__ == "__main__":
    main()
