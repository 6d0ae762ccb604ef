"""Turns the trained network into the package's model, its estimators fitted on tuning voices."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from stream_inv import Inverter
from stream_inv.anatomy import CHANNELS, REST
from stream_inv.arrays import Affine, Array
from stream_inv.arrays.dense import Dense
from stream_inv.frontend.encoder import Encoder
from stream_inv.frontend.features import Features
from stream_inv.frontend.lstm import Lstm
from stream_inv.model.parameters import METHODS, Model, Readout
from stream_inv.model.storage import save_model
from stream_inv.training.alignment import INNER_FOLDS, Aligned, at_lag, join
from stream_inv.training.on_encoder import smoother_lags
from stream_inv.training.tuning import Tuner, calibrated_std

from .labels.recordings import Recording
from .network import COEFFICIENTS, CONTEXT, LAGS, MFCC, NAMED, OUTPUTS, WIDTH, Network
from .sources import HOP, RATE
from .train import CHECKPOINT

_STORED_FRAMES, _SECONDS_EACH = 12_000, 30
_SPEECH_BIAS = 1.0  # a frame counts as speech from a probability of 27%: soft speech is not missed
_STILL, _FREE = -2.5, 0.0  # the "moving" logits between which the mouth is let go from rest


def export(work: Path, output: Path, tuning: list[Recording]) -> None:
    network = Network().requires_grad_(False)
    network.load_state_dict(torch.load(work / CHECKPOINT, "cpu")["network"])
    encoder, voices = to_encoder(network), _even_sample(tuning)
    encode = Features(COEFFICIENTS, encoder=encoder)
    features = [encode(MFCC(voice.audio)) for voice in voices]
    readouts = tuple(_readout(_head(network, lag), lag, features, voices) for lag in LAGS)
    deviation = np.concatenate([voice.labels()[0] for voice in voices]).std(axis=0)
    model = Model(
        "built-in",
        CHANNELS,
        REST,
        deviation,
        MFCC,
        readouts,
        NAMED,
        "kalman",
        nominal=True,
        encoder=encoder,
    ).quantised()
    calibrated = tuple(_calibrate(model, readout, voices[::2]) for readout in model.readouts)
    save_model(replace(model, readouts=calibrated), output)
    print(f"wrote {output}: {output.stat().st_size / 1e6:.1f} MB")


def to_encoder(network: Network) -> Encoder:
    scale, mean = np.tile(1 / network.deviation.numpy(), CONTEXT), np.tile(network.mean, CONTEXT)
    first = Affine(np.diag(scale), -mean * scale).then(_affine(network.first))
    # PyTorch orders the gates input, forget, candidate, output.
    order = np.arange(4 * WIDTH).reshape(4, -1)[[0, 1, 3, 2]].ravel()
    halved = np.repeat(np.float32([0.5, 0.5, 0.5, 1]), WIDTH)
    lstms = []
    for lstm in network.lstms:
        parts = [parameter.numpy()[order].T * halved for parameter in lstm.parameters()]
        lstms.append(Lstm(Dense.of(Affine(*parts[::2])), Dense.of(Affine(*parts[1::2]))))
    second, top = (Dense.of(_affine(layer)) for layer in (network.second, network.top))
    return Encoder(CONTEXT, Dense.of(first), second, tuple(lstms), top)


def _head(network: Network, lag: int) -> Affine:
    """One lag's millimetres from rest, and then its named outputs."""
    heads = _affine(network.heads)
    table = np.vstack([heads.weights, heads.bias]).reshape(-1, len(LAGS), sum(OUTPUTS))
    table = table[:, LAGS.index(lag)]
    position, speech, moving, *_ = np.split(table, np.cumsum(OUTPUTS)[:-1], axis=1)
    position *= network.scale.numpy()
    speech[-1] += _SPEECH_BIAS
    moving[-1] -= _STILL
    moving /= _FREE - _STILL
    return Affine(table[:-1], table[-1])


def _readout(head: Affine, lag: int, features: list[Array], voices: list[Recording]) -> Readout:
    speakers = sorted({voice.source.speaker for voice in voices})
    aligned = [
        Aligned(
            at_lag(head(rows)[:, : len(CHANNELS)], lag),
            voice.labels(past_contact=True)[0],
            np.full(len(rows), speakers.index(voice.source.speaker) % INNER_FOLDS),
        )
        for rows, voice in zip(features, voices, strict=True)
    ]
    tuner = Tuner(_dithered(join(aligned)), smoother_lags(lag == LAGS[-1]))
    system, _ = tuner.direct_system(Affine(np.eye(len(REST)), -REST))
    neighbours, _ = tuner.neighbours(20, "weighted", most_stored=_STORED_FRAMES)
    neighbours = replace(neighbours, keys=_half(neighbours.keys), values=_half(neighbours.values))
    unit = dict.fromkeys(METHODS, np.ones(len(CHANNELS)))
    return Readout(lag, Dense.of(head), system, neighbours, unit)


def _calibrate(model: Model, readout: Readout, voices: list[Recording]) -> Readout:
    truth, errors = np.concatenate([voice.labels()[0] for voice in voices]), {}
    for method in METHODS:
        inverter = Inverter(model=model, method=method, lag_ms=10 * readout.lag)
        results = [(inverter.invert(v.samples), 1 + len(v.samples) // HOP) for v in voices]
        misses = np.concatenate([frames.position[:count] for frames, count in results]) - truth
        errors[method] = calibrated_std(misses / np.concatenate([f.std[:n] for f, n in results]))
        error = np.sqrt(np.mean(misses**2, axis=0)).mean()
        print(f"lag {10 * readout.lag} ms, {method}: {error:.3f} mm")
    return replace(readout, errors=errors)


def _dithered(aligned: Aligned) -> Aligned:
    """Ten tasks move the 14 channels, so without a little noise their covariances are singular."""
    noise = np.random.default_rng(0).normal(0, 0.03, (2, *aligned.position.shape))
    return Aligned(aligned.features + noise[0], aligned.position + noise[1], aligned.fold)


def _even_sample(voices: list[Recording]) -> list[Recording]:
    kept, seconds = [], Counter[str]()
    for voice in voices:
        if seconds[voice.source.speaker] < _SECONDS_EACH:
            seconds[voice.source.speaker] += len(voice.samples) / RATE
            kept.append(voice)
    return kept


def _affine(layer: torch.nn.Linear) -> Affine:
    return Affine(layer.weight.numpy().T, layer.bias.numpy())


def _half(array: Array) -> Array:
    """Rounded to half precision, which the model file then stores in half the space."""
    return np.ascontiguousarray(array.astype(np.float16), np.float32)
