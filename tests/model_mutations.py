"""Runs seeded changes to good models' shapes and settings: model_mutations.py SCRATCH_FILE

Each must be refused in one line, or run to its end. With NUMBA_BOUNDSCHECK=1, compiled code that
leaves an array raises. Prints how many ran, and how many were refused.
"""

import copy
import sys
from pathlib import Path

import numpy as np

from stream_inv import InputError, Inverter, load_model, push_together
from stream_inv.model import schema
from stream_inv.model.parameters import METHODS
from stream_inv.model.storage import pack

RANDOM = np.random.default_rng(0)
AUDIO = RANDOM.normal(0, 0.1, 3000)
STRANGERS = [None, 0, -1, 2**40, 2**63, 1e-300, np.nan, np.inf, "", True, [], {}, np.zeros(0)]


def places(value):
    """Every (container, key) in a document."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def resized(array, old, new):
    return np.resize(array, [new if length == old else length for length in array.shape])


def changes(value):
    yield STRANGERS[RANDOM.integers(len(STRANGERS))]
    if isinstance(value, np.ndarray):
        for axis, length in enumerate(value.shape):
            for new in (length - 1, length + 1) if length else (1,):
                yield np.resize(value, (*value.shape[:axis], new, *value.shape[axis + 1 :]))
        others = [value[None], value.T, 0 * value, value * 1e7, -value, value.astype(np.int8)]
        yield others[RANDOM.integers(len(others))]
    elif isinstance(value, bool):
        yield not value
    elif isinstance(value, int):
        yield from (value - 1, value + 1, 2 * value, 2**40)
    elif isinstance(value, list):
        yield from (value[1:], value[::-1], 2 * value)
    elif isinstance(value, dict):
        yield dict(list(value.items())[1:])
    elif value == "weighted":
        yield from ("average", "polynomial")


def mutations(document):
    for container, key in list(places(document)):
        good = container[key]
        for container[key] in changes(good):
            yield document
        container[key] = good
    # One size changed wherever it occurs, which gets past the checks between neighbours.
    arrays = [c[key] for c, key in places(document) if isinstance(c[key], np.ndarray)]
    for old in sorted({length for array in arrays for length in array.shape} - {0}):
        for new in (1, old - 1, old + 1, 65):
            changed = copy.deepcopy(document)
            for container, key in places(changed):
                if isinstance(container[key], np.ndarray):
                    container[key] = resized(container[key], old, new)
                elif type(container[key]) is int and container[key] == old:
                    container[key] = new
            yield changed


def run(path):
    model = load_model(path)
    readout = model.readouts[RANDOM.integers(len(model.readouts))]
    method = [each for each in METHODS if each in readout.methods][-1]
    lag = (readout.lag + RANDOM.integers(2)) * model.hop_ms
    inverters = [Inverter(rate, model, method, lag) for rate in (16_000, 44_100)]
    push_together(inverters, [AUDIO, AUDIO])
    for inverter in inverters:
        frames = inverter.flush()
        assert frames.position.shape == (len(frames.speech), len(model.channels))


def main(path):
    ran = refused = 0
    for saved in sorted(Path(__file__).with_name("saved_models").glob("2-*.model")):
        for document in mutations(schema.MODEL.write(load_model(saved))):
            with np.errstate(all="ignore"):
                path.write_bytes(pack(document))
            try:
                run(path)
                ran += 1
            except InputError as error:
                assert len(str(error).splitlines()) == 1
                refused += 1
    print(ran, refused)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
