"""A corpus, and the recipe that is trained on it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stream_inv.cli.console import say
from stream_inv.cli.options.audio import add_channel
from stream_inv.cli.options.values import number
from stream_inv.corpus.formats.table import MILLIMETRES
from stream_inv.corpus.layout import Layout
from stream_inv.corpus.load import load_corpus
from stream_inv.corpus.prepare import prepare
from stream_inv.corpus.utterance import Corpus
from stream_inv.estimators.neighbours import REGRESSIONS
from stream_inv.training.recipe import LIMITS, RECIPES, Recipe


def add_layout(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("sensors").add_argument
    add("--sensors", metavar="NAME=N,...", help="which sensor is which, as in tongue_tip=7,jaw=T4")
    add("--axes", metavar="X,Y,Z", help="where the files' axes point, as in forward,left,up")
    add("--units", choices=MILLIMETRES)
    add("--lateral", action="store_true", help="keep sideways movement too, as _z")
    offset, rate = number(float, -3_600_000, 3_600_000), number(float, 20, 10_000)
    add("--offset", type=offset, default=0, metavar="MS", help="added to the sensors' times")
    add("--sensor-rate", type=rate, metavar="HZ", help="the true rate, if the files' is wrong")
    about = "sensors, channels or recordings"
    add("--leave-out", action="append", default=[], metavar="NAME,...", help=about)


def add_no_check(parser: ArgumentParser) -> None:
    overrule = "go on whatever stream-inv check would say"
    parser.add_argument("--no-check", action="store_true", help=overrule)


def layout_from(options: Namespace) -> Layout:
    return Layout.parse(**_layout(options))


def _layout(options: Namespace) -> dict[str, Any]:
    names = ("sensors", "axes", "units", "lateral", "sensor_rate")
    others = {"offset_ms": options.offset, "leave_out": ",".join(options.leave_out)}
    return {name: getattr(options, name) for name in names} | others


def add_corpus(parser: ArgumentParser) -> None:
    about = "a folder of audio and tracks, or one for each speaker"
    parser.add_argument("corpus", type=Path, nargs="+", metavar="CORPUS", help=about)
    add_channel(parser)
    add_layout(parser)
    add = parser.add_argument_group("corpus").add_argument
    add("--exclude-silence", action="store_true", help="by the .lab or TextGrid labels")
    add("--speaker", metavar="REGEX", help="paths that match alike are one speaker's")
    add("--group", metavar="REGEX", help="names that match alike are repeats of one sentence")


def corpus_from(options: Namespace, report: Callable[[str], None]) -> Corpus:
    return load_corpus(
        options.corpus,
        **_layout(options),
        speaker=options.speaker,
        group=options.group,
        exclude_silence=options.exclude_silence,
        channel=options.channel,
        report=report,
    )


def prepared(options: Namespace, vet: Callable[[Corpus], object] = id) -> Corpus:
    """How it was understood is said last, so that a refusal is one line."""
    notes: list[str] = []
    corpus = prepare(corpus_from(options, notes.append), not options.no_check, notes.append)
    vet(corpus)
    for note in notes:
        say(note)
    return corpus


def add_recipe(parser: ArgumentParser) -> None:
    add_no_check(parser)
    add = parser.add_argument_group("recipe").add_argument
    add("--recipe", type=str.lower, choices=RECIPES, help="default: the product's best")
    add("--remove-drift", action="store_true", help="take out slow drift across recordings")
    add("--alpha", type=number(float, *LIMITS["alpha"]), help="glds-map (default: the best)")
    add("--regression", choices=REGRESSIONS, help="local-regression")
    neighbours = number(int, *LIMITS["neighbours"])
    add("--neighbours", type=neighbours, metavar="K", help="default: learned, up to 20")
    add("--hop", type=number(int, *LIMITS["hop_ms"]), metavar="MS", help="default: the paper's")


def recipe_from(options: Namespace) -> Recipe:
    settings = (options.alpha, options.regression, options.neighbours, options.hop)
    return Recipe(options.recipe or "default", *settings, options.remove_drift)
