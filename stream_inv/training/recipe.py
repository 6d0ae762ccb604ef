"""What to train."""

from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from stream_inv.errors import InputError

if TYPE_CHECKING:
    from stream_inv.corpus.utterance import Corpus
    from stream_inv.model.parameters import Model

# Each recipe's function of (corpus, groups, recipe), by name: listing them must load none.
_TRAINERS = {
    "default": "on_encoder:train_on_encoder",
    "glds-ml": "papers:train_linear_system",
    "glds-map": "papers:train_linear_system",
    "local-regression": "papers:train_local_regression",
}
RECIPES = tuple(_TRAINERS)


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

    def fit(self, corpus: "Corpus", groups: Sequence[str]) -> "Model":
        """`groups` names, for each recording, what it shares with its repeats."""
        return resolve_name(f"{__package__}.{_TRAINERS[self.name]}")(corpus, groups, self)
