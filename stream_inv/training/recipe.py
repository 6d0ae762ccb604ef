"""What to train."""

from dataclasses import dataclass

from stream_inv.errors import InputError

RECIPES = ("default", "glds-ml", "glds-map", "local-regression")


@dataclass(frozen=True)
class Recipe:
    """A setting left at None is chosen on held-out utterances, or follows the paper."""

    name: str = "default"
    alpha: float | None = None
    regression: str | None = None
    neighbours: int | None = None  # a fixed k, in place of the network that picks one
    hop_ms: int | None = None
    remove_drift: bool = False

    def __post_init__(self) -> None:
        for setting, recipes in {
            "alpha": ("glds-map",),
            "regression": ("local-regression",),
            "neighbours": ("local-regression",),
            "hop_ms": RECIPES[1:],
        }.items():
            if getattr(self, setting) is not None and self.name not in recipes:
                option = setting.removesuffix("_ms")
                raise InputError(f"--{option} belongs to --recipe {' or '.join(recipes)}")
