"""Real-time speech inversion: where the lips, jaw, tongue and velum are, from audio."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stream_inv.animation.profile import Profile, calibrate
    from stream_inv.animation.shapes import Blendshapes
    from stream_inv.corpus.load import load_corpus
    from stream_inv.corpus.prepare import check_corpus
    from stream_inv.drivers.measuring import measure
    from stream_inv.engine.frames import Frames
    from stream_inv.engine.inverter import Inverter, push_together
    from stream_inv.errors import InputError
    from stream_inv.evaluation.evaluate import evaluate
    from stream_inv.model.storage import load_model, save_model
    from stream_inv.phonetics.variables import tract_variables
    from stream_inv.serving.client import Client
    from stream_inv.serving.live_process import Live
    from stream_inv.serving.subscriber import Subscriber
    from stream_inv.training.train import train

__all__ = [
    "Blendshapes",
    "Client",
    "Frames",
    "InputError",
    "Inverter",
    "Live",
    "Profile",
    "Subscriber",
    "calibrate",
    "check_corpus",
    "evaluate",
    "load_corpus",
    "load_model",
    "measure",
    "push_together",
    "save_model",
    "tract_variables",
    "train",
]
__version__ = "0.1.0"

# Loaded on first use, so that the command line can limit BLAS's threads before NumPy starts them.
_HOMES = {
    "Blendshapes": "animation.shapes",
    "Client": "serving.client",
    "Frames": "engine.frames",
    "InputError": "errors",
    "Inverter": "engine.inverter",
    "Live": "serving.live_process",
    "Profile": "animation.profile",
    "Subscriber": "serving.subscriber",
    "calibrate": "animation.profile",
    "check_corpus": "corpus.prepare",
    "evaluate": "evaluation.evaluate",
    "load_corpus": "corpus.load",
    "load_model": "model.storage",
    "measure": "drivers.measuring",
    "push_together": "engine.inverter",
    "save_model": "model.storage",
    "train": "training.train",
    "tract_variables": "phonetics.variables",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
