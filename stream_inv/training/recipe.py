"""What to train."""

from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from stream_inv.errors import InputError
from stream_inv.estimators.neighbours import MOST_NEIGHBOURS, REGRESSIONS

if TYPE_CHECKING:
    from stream_inv.corpus.utterance import Corpus
    from stream_inv.model.parameters import Model

# Each recipe's function of (corpus, recipe), by name: listing them must load none.
_TRAINERS = {
    "default": "on_encoder:train_on_encoder",
    "glds-ml": "papers:train_linear_system",
    "glds-map": "papers:train_linear_system",
    "local-regression": "papers:train_local_regression",
}
RECIPES = tuple(_TRAINERS)
LIMITS = {"alpha": (0, 1000), "neighbours": (1, MOST_NEIGHBOURS), "hop_ms": (5, 25)}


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
        if self.name not in RECIPES:
            raise InputError(f"the recipes are {', '.join(RECIPES)}, not {self.name!r}")
        for setting, recipes in {
            "alpha": ("glds-map",),
            "regression": ("local-regression",),
            "neighbours": ("local-regression",),
            "hop_ms": RECIPES[1:],
        }.items():
            if getattr(self, setting) is not None and self.name not in recipes:
                option = setting.removesuffix("_ms")
                raise InputError(f"--{option} belongs to --recipe {' or '.join(recipes)}")
        for setting, (least, most) in LIMITS.items():
            if (value := getattr(self, setting)) is not None and not least <= value <= most:
                raise InputError(f"{setting} must be from {least} to {most}, not {value!r}")
        if self.regression not in (None, *REGRESSIONS):
            raise InputError(f"the regressions are {', '.join(REGRESSIONS)}")

    @classmethod
    def of(cls, recipe: str | Recipe, **settings: Any) -> Recipe:
        return cls(recipe, **settings) if isinstance(recipe, str) else replace(recipe, **settings)

    def fit(self, corpus: Corpus) -> Model:
        """On the corpus as it is: `train` checks it, finds its repeats and steadies it first."""
        return resolve_name(f"{__package__}.{_TRAINERS[self.name]}")(corpus, self)
