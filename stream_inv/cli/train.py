"""`stream-inv train`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from stream_inv.cli.console import say
from stream_inv.cli.options.corpus import add_corpus, add_recipe, prepared, recipe_from
from stream_inv.cli.options.values import add_force
from stream_inv.files import check_outputs, check_writable, visible_files
from stream_inv.model.storage import is_model, save_model
from stream_inv.training.train import train


def add_arguments(parser: ArgumentParser) -> None:
    add_corpus(parser)
    add_recipe(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL")
    add_force(parser)


def run(options: Namespace) -> None:
    recipe, output = recipe_from(options), options.output
    inputs = [] if is_model(output) else [f for each in options.corpus for f in visible_files(each)]
    check_outputs([output], inputs, "train", is_model, options.force)
    check_writable(output)
    corpus = prepared(options)
    model = train(corpus, recipe, check=False)
    check_outputs([output], [], "train", is_model, options.force)  # it may be new since then
    save_model(model, output)
    minutes = sum(utterance.seconds for utterance in corpus.utterances) / 60
    say(
        f"wrote {output}: the {recipe.name} recipe, method {model.method}, {len(model.channels)} "
        f"channels, from {len(corpus.utterances)} recordings ({minutes:.1f} min)"
    )
