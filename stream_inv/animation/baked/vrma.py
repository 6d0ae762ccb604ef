"""A VRM Animation: each vowel's weight is a node's translation along x."""

from pathlib import PurePath
from typing import Any

from stream_inv.animation.baked.clip import Clip
from stream_inv.animation.baked.gltf import Gltf
from stream_inv.animation.vocabulary import VRM1

_EXTENSION = "VRMC_vrm_animation"
# Some readers need a humanoid, though it stays still. These are its required bones, in a T-pose:
# each one's parent, and its place from there in metres.
_BONES = {
    "hips": ("", (0, 0.9, 0)),
    "spine": ("hips", (0, 0.1, 0)),
    "head": ("spine", (0, 0.5, 0)),
} | {
    side + bone: (side * (parent[0].isupper()) + parent, (sign * x, y, 0))
    for side, sign in (("left", 1), ("right", -1))
    for bone, parent, x, y in [
        ("UpperLeg", "hips", 0.1, 0),
        ("LowerLeg", "UpperLeg", 0, -0.4),
        ("Foot", "LowerLeg", 0, -0.4),
        ("UpperArm", "spine", 0.15, 0.35),
        ("LowerArm", "UpperArm", 0.25, 0),
        ("Hand", "LowerArm", 0.25, 0),
    ]
}


def vrma(clip: Clip) -> list[bytes]:
    """The expressions' nodes come last, since UniVRM deletes them by their index."""
    index = {name: number for number, name in enumerate([*_BONES, *VRM1])}
    nodes: list[dict[str, Any]] = [{"name": name} for name in index]
    for bone, (parent, place) in _BONES.items():
        nodes[index[bone]]["translation"] = place
        if parent:
            nodes[index[parent]].setdefault("children", []).append(index[bone])
    animation = {
        "specVersion": "1.0",
        "humanoid": {"humanBones": {bone: {"node": index[bone]} for bone in _BONES}},
        "expressions": {"preset": {name: {"node": index[name]} for name in VRM1}},
    }
    gltf = Gltf(
        {
            "asset": {"version": "2.0"},
            "extensionsUsed": [_EXTENSION],
            "extensions": {_EXTENSION: animation},
            "scene": 0,
            "scenes": [{"nodes": [index[name] for name in ("hips", *VRM1)]}],
            "nodes": nodes,
        }
    )
    tracks = [([index[name]], clip.curves(ours) * [1, 0, 0]) for name, ours in VRM1.items()]
    gltf.add_animation(PurePath(clip.name).stem, clip.times, "translation", tracks)
    return gltf.parts()
