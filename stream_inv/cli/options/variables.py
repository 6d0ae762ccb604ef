"""Tract variables, and the palate that they are measured to."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from stream_inv.errors import InputError
from stream_inv.model.parameters import Model
from stream_inv.phonetics.variables import Tract


def add_palate(parser: ArgumentParser) -> None:
    trace = "a trace of the palate, for tract variables"
    parser.add_argument("--palate", type=Path, metavar="FILE", help=trace)


def add_variables(parser: ArgumentParser) -> None:
    columns = "add a column for each tract variable"
    parser.add_argument("--variables", action="store_true", help=columns)
    add_palate(parser)


def tract_from(options: Namespace, model: Model) -> Tract:
    return Tract.of(model, options.palate)


def variable_columns(options: Namespace, model: Model) -> Tract | None:
    if options.palate and not options.variables:
        raise InputError("--palate goes with --variables")
    return tract_from(options, model) if options.variables else None
