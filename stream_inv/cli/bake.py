"""`stream-inv bake`."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from stream_inv.animation.baked.avatar import Avatar
from stream_inv.animation.baked.cues import rhubarb_json
from stream_inv.animation.baked.curves import live_link_csv, named_curves
from stream_inv.animation.baked.targets import RIGS, match_targets
from stream_inv.animation.baked.vrma import vrma
from stream_inv.cli.options.audio import add_channel
from stream_inv.cli.options.batch import add_audio_files, add_batch, expand, run_batch
from stream_inv.cli.options.model import add_model, inverter_maker
from stream_inv.cli.options.shapes import add_shapes, blendshapes
from stream_inv.cli.options.values import number
from stream_inv.drivers.baking import Baker, Encode, cue_table, is_baked
from stream_inv.drivers.batch import plan
from stream_inv.errors import InputError

_ENDINGS = {name: name for name in ("tsv", "json", "vrma", "glb", "csv")} | {"rhubarb": "json"}
_CUES = ("tsv", "rhubarb")


def add_arguments(parser: ArgumentParser) -> None:
    for add_group in (add_audio_files, add_model, add_channel, add_shapes, add_batch):
        add_group(parser)
    add = parser.add_argument
    add("--format", type=str.lower, choices=_ENDINGS, help="default: OUT's ending, or json")
    add("--fps", type=number(float, 1, 1000), metavar="N", help="default: 60, or 100 for cues")
    add("--avatar", type=Path, metavar="FILE.glb", help="the avatar that a .glb is a copy of")
    add("--rig", type=str.lower, choices=RIGS, help="the one set of shapes in a .glb or in curves")
    add("--target", action="append", metavar="NAME", help="name curves for these morph targets")


def run(options: Namespace) -> int:
    usual = options.format or ("glb" if options.avatar else "json")
    jobs = plan(expand(options.audio), options.output, _ENDINGS[usual], _ENDINGS.values())
    kind = _kind(jobs[0].output, options.format)
    encode = _encoder(kind, options)
    make_inverter = inverter_maker(options, default_lag="full")
    shapes = blendshapes(options, make_inverter())
    fps = options.fps or (100 if kind in _CUES else 60)
    baker = Baker(make_inverter, options.channel, shapes, fps, encode)
    return run_batch(options, jobs, baker, is_baked)


def _kind(output: Path, chosen: str | None) -> str:
    ending = output.suffix[1:].lower()
    if ending not in _ENDINGS.values():
        if not chosen:
            raise InputError(
                f"{output} must end in .{', .'.join(dict.fromkeys(_ENDINGS.values()))}"
            )
        return chosen
    if not chosen or (chosen, ending) == ("rhubarb", "tsv"):
        return ending
    if _ENDINGS[chosen] != ending:
        raise InputError(f"{output} is named as {ending}, but --format says {chosen}")
    return chosen


def _encoder(kind: str, options: Namespace) -> Encode:
    for option, kinds in {"avatar": ["glb"], "rig": ["glb", "json"], "target": ["json"]}.items():
        if getattr(options, option) and kind not in kinds:
            raise InputError(f"--{option} goes with {' or '.join(kinds)}, not with {kind}")
    if kind in _CUES and (options.strength != 1 or options.gain):
        raise InputError("cues have no weights for --strength or --gain to scale")
    if kind == "glb":
        if not options.avatar:
            raise InputError("a .glb is an animated copy of an avatar: name that with --avatar")
        return Avatar.load(options.avatar, options.rig).animated
    if kind == "json":
        rigs = [RIGS[options.rig]] if options.rig else RIGS.values()
        ours = {name: name for _, names in rigs for name in names}
        shapes = match_targets(options.target, options.rig) if options.target else ours
        return partial(named_curves, shapes=shapes)
    return {"tsv": cue_table, "rhubarb": rhubarb_json, "vrma": vrma, "csv": live_link_csv}[kind]
