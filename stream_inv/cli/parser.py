"""Every command and option."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from stream_inv import __version__
from stream_inv.audio.pcm import MAX_CHANNELS
from stream_inv.audio.pcm_stream import ENCODINGS
from stream_inv.corpus.formats.table import MILLIMETRES
from stream_inv.estimators.neighbours import MOST_NEIGHBOURS, REGRESSIONS
from stream_inv.model.parameters import METHODS
from stream_inv.serving.wire import FRAMES_ENDPOINT, INGEST_ENDPOINT, MAIN_STREAM
from stream_inv.sinks.tables import FORMATS
from stream_inv.training.recipe import RECIPES


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def build_parser() -> Parser:
    parser = Parser(prog="stream-inv", description="Lips, jaw, tongue and velum from speech, live.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, module: str, summary: str, *groups: Callable[[Any], None]) -> Any:
        child = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        child.set_defaults(module=module)
        for add_group in groups:
            add_group(child)
        return child.add_argument

    add = command("demo", "demo", "see it move: no microphone, files or options", _model, _page)
    add("--bind", default="tcp://127.0.0.1:*", metavar="ENDPOINT", help="default: a free port")

    groups = (_source, _model, _publishing, _shapes, _engines, _page)
    add = command("live", "live", "follow a microphone, a file or a pipe", *groups)
    add("--wait-for-subscriber", action="store_true", help="start when someone listens")
    add("--view", action="store_true", help="open the browser view")
    add("--rate", type=int, metavar="HZ", help="of raw PCM on standard input")
    add("--encoding", choices=ENCODINGS, default="s16le", help="of raw PCM (default: s16le)")
    add("--channels", type=_number(int, 1, MAX_CHANNELS), default=1, metavar="N", help="of raw PCM")
    add("--stamps", action="store_true", help="add each frame's timing, as latency does")
    add("--stall", type=_number(float, 0, 1000), default=0, help=argparse.SUPPRESS)

    command("devices", "live", "list the microphones")

    add = command("listen", "subscribe", "print or record what is published", _subscribing)
    add("-o", "--output", type=Path, metavar="FILE", help=f"record to .{', .'.join(FORMATS)}")
    add("--latest", action="store_true", help="skip frames rather than fall behind")
    add("--frames", type=_number(int, 1), metavar="N", help="stop after this many")

    command("view", "subscribe", "watch a stream in the browser", _subscribing, _page)

    add = command("invert", "invert", "invert audio files", _model, _channel, _shapes)
    add("audio", nargs="+", type=Path, metavar="AUDIO", help="files, or folders of them")
    add("-o", "--output", required=True, metavar="OUT", help="a file, or a folder for many")
    add("--format", choices=FORMATS, help="default: OUT's ending, or csv")
    add("--shapes", action="store_true", help="add a column for each blendshape")
    add("--jobs", type=_number(int, 1), metavar="N", help="processes (default: one a core)")

    add = command(
        "train", "corpus", "train a model on your own recordings", add_corpus_options, _recipe
    )
    add("-o", "--output", type=Path, required=True, metavar="MODEL")

    summary = "score a model, or cross-validate a recipe"
    add = command("evaluate", "corpus", summary, add_corpus_options, _recipe, _model)
    add("--folds", type=_number(int, 2), metavar="N", help="cross-validate with this many folds")
    add("--json", action="store_true")
    add("--plots", type=Path, metavar="FOLDER", help="draw trajectories, errors, accuracy by lag")

    add = command("download", "corpus", "fetch a public corpus")
    add("corpus", choices=["mocha"])
    add("speaker", type=str.lower, choices=["fsew0", "msak0", "maps0"])
    add("-o", "--output", type=Path, metavar="FOLDER", help="default: mocha/SPEAKER")
    add("--url", help="a mirror that holds the archives and LICENCE.txt")

    add = command("serve", "serve", "invert many clients' streams", _model, _publishing, _shapes)
    add("--ingest", default=INGEST_ENDPOINT, metavar="ENDPOINT", help="where clients send audio")
    add("--max-streams", type=_number(int, 1), default=256, metavar="N", help="default: 256")
    add(
        "--idle",
        type=_number(float, 0.1),
        default=30,
        metavar="S",
        help="end a silent stream after",
    )

    add = command("keygen", "serve", "make a key for streams that leave this machine")
    add("file", type=Path, metavar="FILE")

    add = command("latency", "latency", "measure the delay to a subscriber", _source, _model)
    add("--seconds", type=_number(float, 0.5), default=10, help="the longest run (default: 10)")
    add("--budget", type=_number(float, 0), metavar="MS", help="fail if the p99 is over this")
    add("--inject", type=_number(float, 0, 9), metavar="MS", help="add a known delay, as a check")
    add("--json", action="store_true")
    add("--plot", type=Path, metavar="FILE")
    return parser


def _model(parser: Parser) -> None:
    add = parser.add_argument_group("model").add_argument
    add("--model", type=Path, metavar="FILE", help="default: the built-in model")
    add(
        "--method",
        type=str.lower,
        choices=METHODS,
        help="default: the model's best",
    )
    add("--lag", type=_lag, metavar="MS|full", help="look-ahead (default: 10; full for invert)")
    add("--exact-search", action="store_true", help="exact nearest neighbours, which is slow")


def _channel(parser: argparse.ArgumentParser) -> None:
    channel = _number(int, 1, MAX_CHANNELS)
    parser.add_argument("--channel", type=channel, metavar="N", help="from 1 (default: a mix)")


def _source(parser: Parser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--device", metavar="NAME", help="a microphone's name, or part of it")
    add("--input", metavar="FILE|-", help="a file at real-time pace, or - for standard input")
    _channel(parser)


def _key(parser: Parser) -> None:
    parser.add_argument("--key", type=Path, metavar="FILE", help="encrypt with a file from keygen")


def _publishing(parser: Parser) -> None:
    add = parser.add_argument
    add("--bind", default=FRAMES_ENDPOINT, metavar="ENDPOINT", help=f"default: {FRAMES_ENDPOINT}")
    _key(parser)
    add("--insecure", action="store_true", help="allow other machines in without a key")


def _subscribing(parser: Parser) -> None:
    parser.add_argument("endpoint", nargs="?", default=FRAMES_ENDPOINT, metavar="ENDPOINT")
    parser.add_argument("--stream", default=MAIN_STREAM, metavar="NAME")
    _key(parser)


def _page(parser: Parser) -> None:
    add = parser.add_argument_group("browser view").add_argument
    add("--port", type=_number(int, 0, 65535), default=0, help="default: a free one")
    add("--no-browser", action="store_true", help="only say where the page is")


def _shapes(parser: Parser) -> None:
    add = parser.add_argument_group("blendshapes").add_argument
    add("--strength", type=_number(float, 0, 100), default=1.0, help="scales them all (default: 1)")
    add("--gain", type=_gain, action="append", default=[], metavar="SHAPE=GAIN", help="scales one")


def _engines(parser: Parser) -> None:
    add = parser.add_argument_group("animation engines").add_argument
    add("--vmc", metavar="HOST:PORT", help="send VMC, as to 127.0.0.1:39539")
    add(
        "--vmc-names",
        default="vrm0,arkit",
        metavar="SETS",
        help="also vrm1, arkit-camel, visemes, tongue",
    )
    add("--livelink", metavar="HOST:PORT", help="send Live Link Face, as to 127.0.0.1:11111")
    add("--subject", default="stream-inv", metavar="NAME", help="the Live Link subject")
    add("--fps", type=_number(int, 1, 100), default=60, metavar="N", help="updates a second (60)")


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", type=Path, metavar="CORPUS", help="a folder of audio and tracks")
    _channel(parser)
    add = parser.add_argument_group("corpus").add_argument
    add("--sensors", metavar="NAME=N,...", help="which sensor is which, as in tongue_tip=7,jaw=4")
    add("--axes", metavar="X,Y,Z", help="where the files' axes point, as in forward,left,up")
    add("--units", choices=MILLIMETRES)
    add("--exclude-silence", action="store_true", help="by the .lab or TextGrid labels")
    add("--remove-drift", action="store_true", help="take out slow drift across recordings")
    add("--group", metavar="REGEX", help="names that match alike are repeats of one sentence")


def _recipe(parser: Parser) -> None:
    add = parser.add_argument_group("recipe").add_argument
    add("--recipe", type=str.lower, choices=RECIPES, help="default: the product's best")
    add("--alpha", type=_number(float, 0, 1000), help="glds-map (default: chosen on held-out data)")
    add("--regression", choices=REGRESSIONS, help="local-regression")
    add(
        "--neighbours",
        type=_number(int, 1, MOST_NEIGHBOURS),
        metavar="K",
        help="default: learned, up to 20",
    )
    add("--hop", type=_number(int, 5, 25), metavar="MS", help="default: the paper's")


def _number(kind: type, least: float, most: float = math.inf) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= (value := kind(text)) <= most:
            limit = f"from {least} to {most}" if most < math.inf else f"at least {least}"
            raise argparse.ArgumentTypeError(f"must be {limit}, not {text}")
        return value

    return number


def _lag(text: str) -> float | str:
    try:
        return "full" if text.lower() == "full" else float(text.lower().removesuffix("ms"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be milliseconds or 'full', not {text!r}") from None


def _gain(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be like jawOpen=1.2, not {text!r}") from None
