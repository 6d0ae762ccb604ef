"""Format 2: what a model file holds, and under which keys.

The keys are the file's own. They pair with a record's fields by position, so a field can be renamed
freely. Any change to the tables here makes a new format, with a step in `migrations`.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from stream_inv.arrays import Affine, Array, require
from stream_inv.arrays.dense import Dense
from stream_inv.estimators.linear_system import LinearSystem
from stream_inv.estimators.neighbours import Neighbours
from stream_inv.estimators.network import Network
from stream_inv.frontend.adapter import Adapter, Trends
from stream_inv.frontend.encoder import Encoder
from stream_inv.frontend.lstm import Lstm
from stream_inv.frontend.mfcc import Mfcc
from stream_inv.frontend.voice import Voice
from stream_inv.model.parameters import Model, Readout


class Kind(NamedTuple):
    """Between a value and its form in the document: maps, lists, plain values and arrays."""

    read: Callable[[Any], Any]
    write: Callable[[Any], Any]
    omissible: bool = False  # its key is absent from a record when the value is None


def _plain(kind: type) -> Kind:
    def read(value: Any) -> Any:
        require(type(value) is kind, "field type")
        return value

    return Kind(read, kind)


def _array(axes: int, *, int8: bool = False) -> Kind:
    def read(value: Any) -> Array:
        require(isinstance(value, np.ndarray) and value.ndim == axes, "array")
        require(int8 or value.dtype.kind == "f", "array type")
        return value

    return Kind(read, np.asarray)


def _optional(kind: Kind) -> Kind:
    return Kind(
        lambda value: None if value is None else kind.read(value),
        lambda value: None if value is None else kind.write(value),
    )


def _omissible(kind: Kind) -> Kind:
    return _optional(kind)._replace(omissible=True)


def _list(kind: Kind) -> Kind:
    return Kind(
        lambda items: tuple(map(kind.read, _plain(list).read(items))),
        lambda items: list(map(kind.write, items)),
    )


def _map(kind: Kind) -> Kind:
    return Kind(
        lambda items: {_TEXT.read(key): kind.read(item) for key, item in items.items()},
        lambda items: {key: kind.write(item) for key, item in items.items()},
    )


def _record(record: Any, **keys: Kind) -> Kind:
    pairs = list(zip(dataclasses.fields(record), keys.items(), strict=True))
    absent = {key: None for key, kind in keys.items() if kind.omissible}
    return Kind(
        lambda value: record(*(kind.read((absent | value)[key]) for key, kind in keys.items())),
        lambda value: {
            key: kind.write(item)
            for field, (key, kind) in pairs
            if (item := getattr(value, field.name)) is not None or key not in absent
        },
    )


_TEXT, _WHOLE, _REAL, _FLAG = map(_plain, (str, int, float, bool))
_VECTOR, _MATRIX = _array(1), _array(2)

_AFFINE = _record(Affine, weights=_MATRIX, bias=_VECTOR)
_DENSE = _record(
    Dense, weights=_array(2, int8=True), bias=_VECTOR, input_scale=_VECTOR, output_scale=_VECTOR
)
_NETWORK = _record(Network, layers=_list(_DENSE))
_MFCC = _record(Mfcc, hop=_WHOLE, taper=_VECTOR, filter_bank=_MATRIX, coefficients=_WHOLE)
_LSTM = _record(Lstm, incoming=_DENSE, recurrent=_DENSE)
_ENCODER = _record(
    Encoder, context=_WHOLE, first=_DENSE, second=_DENSE, lstms=_list(_LSTM), top=_DENSE
)
_TRENDS = _record(Trends, centre=_VECTOR, rates=_VECTOR, smoothed=_WHOLE)
_ADAPTER = _record(Adapter, trends=_TRENDS, networks=_list(_NETWORK))
_VOICE = _record(Voice, centre=_VECTOR, whitening=_MATRIX)
_SYSTEM = _record(
    LinearSystem,
    initial_mean=_VECTOR,
    initial_covariance=_MATRIX,
    transition=_AFFINE,
    process_noise=_MATRIX,
    emission=_AFFINE,
    observation_noise=_MATRIX,
)
_NEIGHBOURS = _record(
    Neighbours,
    keys=_MATRIX,
    values=_MATRIX,
    cells=_MATRIX,
    probes=_WHOLE,
    k=_WHOLE,
    regression=_TEXT,
    width=_REAL,
    counts=_optional(_NETWORK),
    variances=_VECTOR,
)
_READOUT = _record(
    Readout,
    lag=_WHOLE,
    head=_DENSE,
    system=_optional(_SYSTEM),
    neighbours=_optional(_NEIGHBOURS),
    errors=_map(_VECTOR),
)
MODEL = _record(
    Model,
    recipe=_TEXT,
    channels=_list(_TEXT),
    rest=_VECTOR,
    deviation=_VECTOR,
    mfcc=_MFCC,
    readouts=_list(_READOUT),
    outputs=_map(_WHOLE),
    method=_TEXT,
    nominal=_FLAG,
    deltas=_FLAG,
    encoder=_optional(_ENCODER),
    adapter=_optional(_ADAPTER),
    voice=_omissible(_VOICE),
)
