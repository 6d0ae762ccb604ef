"""A corpus, and the recipe that is trained on it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from stream_inv.cli.console import say
from stream_inv.cli.options.audio import add_channel
from stream_inv.cli.options.values import number
from stream_inv.corpus.folder import read_corpus
from stream_inv.corpus.formats.table import MILLIMETRES
from stream_inv.corpus.layout import Layout
from stream_inv.corpus.utterance import Corpus
from stream_inv.estimators.neighbours import MOST_NEIGHBOURS, REGRESSIONS
from stream_inv.evaluation import folds
from stream_inv.training.recipe import RECIPES, Recipe


def add_corpus(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", type=Path, metavar="CORPUS", help="a folder of audio and tracks")
    add_channel(parser)
    add = parser.add_argument_group("corpus").add_argument
    add("--sensors", metavar="NAME=N,...", help="which sensor is which, as in tongue_tip=7,jaw=4")
    add("--axes", metavar="X,Y,Z", help="where the files' axes point, as in forward,left,up")
    add("--units", choices=MILLIMETRES)
    add("--exclude-silence", action="store_true", help="by the .lab or TextGrid labels")
    add("--remove-drift", action="store_true", help="take out slow drift across recordings")
    add("--group", metavar="REGEX", help="names that match alike are repeats of one sentence")


def corpus_from(options: Namespace) -> Corpus:
    notes: list[str] = []
    corpus = read_corpus(
        options.corpus,
        Layout.parse(options.sensors, options.axes, options.units),
        exclude_silence=options.exclude_silence,
        audio_channel=options.channel,
        report=notes.append,
    )
    folds.assign_folds(corpus, getattr(options, "folds", None) or 1, options.group)  # refuse it now
    for note in notes:
        say(note)
    return corpus


def add_recipe(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("recipe").add_argument
    add("--recipe", type=str.lower, choices=RECIPES, help="default: the product's best")
    add("--alpha", type=number(float, 0, 1000), help="glds-map (default: chosen on held-out data)")
    add("--regression", choices=REGRESSIONS, help="local-regression")
    neighbours = number(int, 1, MOST_NEIGHBOURS)
    add("--neighbours", type=neighbours, metavar="K", help="default: learned, up to 20")
    add("--hop", type=number(int, 5, 25), metavar="MS", help="default: the paper's")


def recipe_from(options: Namespace) -> Recipe:
    settings = (options.alpha, options.regression, options.neighbours, options.hop)
    return Recipe(options.recipe or "default", *settings, options.remove_drift)
