"""Which of an avatar's morph targets are which shapes."""

import re
from collections.abc import Iterable

from stream_inv.animation.rig import DRIVEN
from stream_inv.animation.vocabulary import ARKIT, TONGUE, VISEMES, VOWELS, VRM1
from stream_inv.errors import InputError

# Each moves the whole mouth, so an avatar gets one: the first whose key shapes it has.
RIGS = {
    "visemes": (["viseme_aa"], tuple(VISEMES)[1:]),  # silence is the avatar's own face
    "vrm": (["A", "O"], tuple(VOWELS)),
    "arkit": (["jawOpen"], tuple(name for name in (*ARKIT, *TONGUE) if name in DRIVEN)),
}
_OTHER_NAMES = (
    VRM1
    | {f"Fcl_MTH_{vowel}": vowel for vowel in VOWELS}  # VRoid's
    | dict(zip("あいうえお", VOWELS, strict=True))  # MMD's
    | {"viseme_ih": "viseme_I", "viseme_oh": "viseme_O", "viseme_ou": "viseme_U"}  # Meta's
)


def match_targets(names: Iterable[str], rig: str | None = None) -> dict[str, str]:
    """Maps the names that one rig drives to our shapes."""
    known = {_plain(shape): shape for _, shapes in RIGS.values() for shape in shapes}
    known |= {_plain(name): shape for name, shape in _OTHER_NAMES.items()}
    found = {name: known[_plain(name)] for name in names if _plain(name) in known}
    rigs = [RIGS[rig]] if rig else RIGS.values()
    for keys, shapes in rigs:
        if set(keys) <= set(found.values()):
            return {name: shape for name, shape in found.items() if shape in shapes}
    wanted = ", or ".join(" and ".join(keys) for keys, _ in rigs)
    raise InputError(f"no morph target is named like {wanted}")


def _plain(name: str) -> str:
    """Without case, separators, or what exporters put in front."""
    name = re.sub(r"^(.*\.(?![lr]$))?(.*(?=fcl_))?", "", name.casefold())
    name = re.sub(r"[_.]l$", "left", re.sub(r"[_.]r$", "right", name))
    return re.sub(r"[\W_]", "", re.sub(r"^v_", "viseme_", name))  # VRChat has vrc.v_aa
