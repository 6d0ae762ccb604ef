"""`stream-inv calibrate`."""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from stream_inv.animation.profile import LETTERS, is_profile, profile_of, require_phones, sound_of
from stream_inv.arrays import Array
from stream_inv.audio.files import read_audio, sound_files
from stream_inv.audio.microphone import Microphone
from stream_inv.cli.console import say
from stream_inv.cli.options.audio import add_channel
from stream_inv.cli.options.values import add_force
from stream_inv.drivers.prompting import utterances
from stream_inv.engine.inverter import Inverter
from stream_inv.errors import InputError
from stream_inv.files import check_outputs, check_writable, visible_files
from stream_inv.model.parameters import Model
from stream_inv.model.storage import load_model

_PROMPTS = {
    "a": '"ah", as in father',
    "e": '"eh", as in bed',
    "i": '"ee", as in see',
    "o": '"oh", as in more',
    "u": '"oo", as in food',
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="PROFILE")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--device", metavar="NAME", help="a microphone's name, or part of it")
    add("--input", type=Path, metavar="FOLDER", help="recordings, each named from its vowel")
    add_channel(parser)
    parser.add_argument("--model", type=Path, metavar="FILE", help="default: the built-in model")
    add_force(parser)


def run(options: Namespace) -> None:
    paths = _recordings(options.input) if options.input else []
    check_outputs([options.output], [*paths, options.model], "calibrate", is_profile, options.force)
    check_writable(options.output)
    model = load_model(options.model)
    require_phones(model)
    if options.input:
        sounds, inverter = dict[str, list[Array]](), Inverter(model=model)
        for path in paths:
            sound = sound_of(read_audio(path, options.channel), inverter, str(path))
            sounds.setdefault(path.name[0].lower(), []).append(sound)
    else:
        sounds = _ask(options, model)
    profile_of(sounds).save(options.output)
    counts = ", ".join(f"{len(sounds[letter])} {letter}" for letter in sorted(sounds))
    say(f"wrote {options.output} from {counts}; use it with --profile")


def _recordings(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    return [path for path in sound_files(visible_files(folder)) if path.name[0].lower() in LETTERS]


def _ask(options: Namespace, model: Model) -> dict[str, list[Array]]:
    sounds = {}
    with closing(Microphone(options.device, options.channel)) as microphone:
        inverter = Inverter(microphone.wait().rate, model)
        said = utterances(microphone, Inverter(microphone.rate, model))
        say(f"listening to {microphone.name}: hold each vowel for a second, then pause")
        for letter, prompt in _PROMPTS.items():
            say(f"say {letter}: {prompt}")
            sounds[letter] = [sound_of(next(said), inverter, f"your {letter}")]
    return sounds
