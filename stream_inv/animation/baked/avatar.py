"""A copy of a .glb avatar, with its morph targets animated."""

from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from stream_inv.animation.baked.clip import Clip
from stream_inv.animation.baked.gltf import Gltf
from stream_inv.animation.baked.targets import match_targets
from stream_inv.animation.vocabulary import REST
from stream_inv.errors import InputError


@dataclass(frozen=True)
class Avatar:
    content: bytes
    shapes: dict[str, str]  # ours, for each target that is driven

    @staticmethod
    def load(path: Path, rig: str | None = None) -> Avatar:
        """It is animated once here, so that a fault in it shows before any long work."""
        try:
            content = path.read_bytes()
            morphed = _morphed(Gltf.parse(content).document)
            avatar = Avatar(content, match_targets((n for names, _ in morphed for n in names), rig))
            avatar.animated(Clip("", 1, 1, np.array([REST, REST])))
        except (InputError, OSError) as error:
            raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None
        except ValueError, LookupError, TypeError, AttributeError, RecursionError:
            raise InputError(f"{path}: it is not valid glTF") from None
        return avatar

    def animated(self, clip: Clip) -> list[bytes]:
        """A channel sets all of a node's targets. Those that are not driven keep their weight."""
        gltf, tracks = Gltf.parse(self.content), []
        for (names, usual), nodes in _morphed(gltf.document).items():
            if driven := [index for index, name in enumerate(names) if name in self.shapes]:
                weights = np.tile(np.array(usual, np.float32), (len(clip.weights), 1))
                weights[:, driven] = clip.curves(*(self.shapes[names[index]] for index in driven))
                tracks.append((nodes, weights))
        gltf.add_animation(PurePath(clip.name).stem, clip.times, "weights", tracks)
        return gltf.parts()


def _morphed(
    document: dict[str, Any],
) -> dict[tuple[tuple[str, ...], tuple[float, ...]], list[int]]:
    """The nodes that have each list of targets' names and weights."""
    found: dict[Any, list[int]] = {}
    for index, node in enumerate(document.get("nodes", [])):
        if "mesh" in node:
            mesh = document["meshes"][node["mesh"]]
            first = mesh["primitives"][0]
            count = len(first.get("targets", []))
            names = _target_names(mesh) or _target_names(first)  # UniVRM puts them there
            usual = node.get("weights") or mesh.get("weights") or [0] * count
            if len(usual) != count:
                raise ValueError
            found.setdefault((tuple(names[:count]), tuple(usual)), []).append(index)
    return found


def _target_names(owner: dict[str, Any]) -> list[str]:
    return extras.get("targetNames", []) if isinstance(extras := owner.get("extras"), dict) else []
