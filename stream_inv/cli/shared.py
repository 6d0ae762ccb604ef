"""The objects that several commands build from their options."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial

from stream_inv.animation.shapes import Blendshapes
from stream_inv.engine.inverter import Inverter
from stream_inv.engine.pipeline import Lag
from stream_inv.model.storage import load_model


def inverter_maker(options: Namespace, default_lag: Lag = None) -> Callable[..., Inverter]:
    """Makes an inverter for a sample rate. A bad setting is refused here, before any work."""
    make = partial(
        Inverter,
        model=load_model(options.model),
        method=options.method,
        lag_ms=default_lag if options.lag is None else options.lag,
        exact_search=options.exact_search,
    )
    make()
    return make


def blendshapes(options: Namespace, inverter: Inverter) -> Blendshapes:
    return Blendshapes(inverter.model, options.strength, dict(options.gain))
