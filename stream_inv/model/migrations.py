"""From each released format's document to the next's. Nothing here knows the runtime classes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stream_inv.arrays import Array, require

Document = dict[str, Any]

# In format 1 these keys hold the index of an array, and so does every key under "errors".
_ARRAYS_OF_1 = frozenset(
    """weights bias recurrent rest deviation taper filter_bank centre rates keys values cells
    variances initial_mean initial_covariance process_noise observation_noise""".split()
)
# Format 1 told what its "cues" were by how many it had.
_CUES_OF_1 = {
    1: {"speech": 1},
    41: {"speech": 1, "phones": 40},
    56: {"speech": 1, "phones": 40, "moving": 1, "log_spread": 14},
}


def _from_1(model: Document, arrays: Sequence[Array]) -> Document:
    """Named outputs, one head for each readout, and layers that could be int8 but stay float."""

    def resolve(value: Any, key: str = "", parent: str = "") -> Any:
        if key in _ARRAYS_OF_1 or parent == "errors":
            return arrays[value]
        if isinstance(value, dict):
            return {name: resolve(item, name, key) for name, item in value.items()}
        return [resolve(item) for item in value] if isinstance(value, list) else value

    def dense(affine: Document) -> Document:
        return affine | {"input_scale": np.zeros(0), "output_scale": np.zeros(0)}

    def network(old: Document) -> Document:
        return {"layers": [dense(layer) for layer in old["layers"]]}

    def lstm(old: Document) -> Document:
        recurrent = {"weights": old["recurrent"], "bias": np.zeros_like(old["incoming"]["bias"])}
        return {"incoming": dense(old["incoming"]), "recurrent": dense(recurrent)}

    model = resolve(model)
    require(len(model["readouts"]) <= 111, "lags")
    outputs = _CUES_OF_1[len(model["readouts"][0]["cues"]["bias"])]
    for readout in model["readouts"]:
        parts = readout["observation"], readout["cues"]
        readout["head"] = dense({key: np.hstack([part[key] for part in parts]) for key in parts[0]})
        if (neighbours := readout["neighbours"]) and neighbours["counts"]:
            neighbours["counts"] = network(neighbours["counts"])
    if encoder := model["encoder"]:
        encoder |= {name: dense(encoder[name]) for name in ("first", "second", "top")}
        encoder["lstms"] = [lstm(each) for each in encoder["memories"]]
    if adapter := model["adapter"]:
        adapter["networks"] = [network(each) for each in adapter["members"]]
    return model | {"outputs": dict(outputs), "nominal": "moving" in outputs}


# Step n turns format n + 1 into format n + 2.
MIGRATIONS: list[Callable[[Document, Sequence[Array]], Document]] = [_from_1]
