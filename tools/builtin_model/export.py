"""Turns the trained network into the package's model, its estimators fitted on tuning voices."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from stream_inv import Inverter
from stream_inv.anatomy import CHANNELS, REST
from stream_inv.arrays import Affine, Array
from stream_inv.frontend.encoder import Encoder, Lstm
from stream_inv.model.parameters import METHODS, Model, Readout
from stream_inv.model.storage import save_model
from stream_inv.training.encoding import at_lag, encode
from stream_inv.training.material import INNER_FOLDS, Take, cepstra_of, join
from stream_inv.training.metrics import calibrated_std
from stream_inv.training.on_encoder import smoother_lags
from stream_inv.training.tuning import Tuner

from .network import CONTEXT, LAGS, MFCC, OUTPUTS, WIDTH, Network
from .voices import Recording, load_voices

_STORED_FRAMES = 12_000
_SPEECH_BIAS = 1.0  # a frame counts as speech from a probability of 27%: soft speech is not missed
_STILL, _FREE = -2.5, 0.0  # the "moving" logits between which the mouth is let go from rest


def export(work: Path, output: Path) -> None:
    network = Network().requires_grad_(False)
    network.load_state_dict(torch.load(work / "encoder.pt")["network"])
    encoder, voices = to_encoder(network), _even_sample(load_voices(work, "tune"))
    features = dict(encode(encoder, [cepstra_of(v.samples / 32768, MFCC) for v in voices]))
    aims = [voice.labels(past_contact=True)[0] for voice in voices]
    speakers = sorted({voice.speaker for voice in voices})
    folds = [speakers.index(voice.speaker) % INNER_FOLDS for voice in voices]
    readouts = []
    for lag in LAGS:
        observation, cues = _head(network, lag)
        takes = [
            Take(at_lag(observation(features[index]), lag), aim, np.full(len(aim), fold))
            for index, (aim, fold) in enumerate(zip(aims, folds, strict=True))
        ]
        tuner = Tuner(_dithered(join(takes)), smoother_lags(lag == LAGS[-1]))
        system, _ = tuner.direct_system(Affine(np.eye(len(REST)), -REST))
        neighbours, _ = tuner.neighbours(20, "weighted", most_stored=_STORED_FRAMES)
        neighbours = replace(
            neighbours, keys=_half(neighbours.keys), values=_half(neighbours.values)
        )
        unit = dict.fromkeys(METHODS, np.ones(len(CHANNELS)))
        readouts.append(Readout(lag, observation, cues, system, neighbours, unit))
    deviation = np.concatenate([voice.labels()[0] for voice in voices]).std(axis=0)
    model = Model(
        "built-in", CHANNELS, REST, deviation, MFCC, tuple(readouts), "kalman", encoder=encoder
    )
    calibrated = tuple(_calibrate(model, readout, voices[::2]) for readout in readouts)
    save_model(replace(model, readouts=calibrated), output)
    print(f"wrote {output}: {output.stat().st_size / 1e6:.1f} MB")


def to_encoder(network: Network) -> Encoder:
    scale, mean = np.tile(1 / network.deviation.numpy(), CONTEXT), np.tile(network.mean, CONTEXT)
    first = Affine(np.diag(scale), -mean * scale).then(_dense(network.first))
    # PyTorch orders the gates input, forget, candidate, output.
    order = np.arange(4 * WIDTH).reshape(4, -1)[[0, 1, 3, 2]].ravel()
    halved = np.repeat(np.float32([0.5, 0.5, 0.5, 1]), WIDTH)
    memories = []
    for lstm in network.memories:
        incoming, recurrent, *biases = (p.numpy()[order].T * halved for p in lstm.parameters())
        memories.append(Lstm(Affine(_half(incoming), sum(biases)), _half(recurrent)))
    return Encoder(CONTEXT, first, _dense(network.second), tuple(memories), _dense(network.top))


def _head(network: Network, lag: int) -> tuple[Affine, Affine]:
    """One lag's millimetres from rest, and its cues in the order that the model keeps them."""
    heads = _dense(network.heads)
    table = np.vstack([heads.weights, heads.bias]).reshape(-1, len(LAGS), sum(OUTPUTS))
    parts = np.split(table[:, LAGS.index(lag)], np.cumsum(OUTPUTS)[:-1], axis=1)
    position, speech, moving, spread, phones = parts
    position *= network.scale.numpy()
    speech[-1] += _SPEECH_BIAS
    moving[-1] -= _STILL
    cues = np.hstack([speech, phones, moving / (_FREE - _STILL), spread])
    return Affine(position[:-1], position[-1]), Affine(_half(cues[:-1]), cues[-1])


def _calibrate(model: Model, readout: Readout, voices: list[Recording]) -> Readout:
    truth, errors = np.concatenate([voice.labels()[0] for voice in voices]), {}
    for method in METHODS:
        inverter = Inverter(model=model, method=method, lag_ms=10 * readout.lag)
        results = [(inverter.invert(v.samples), 1 + len(v.samples) // 160) for v in voices]
        misses = np.concatenate([frames.position[:count] for frames, count in results]) - truth
        errors[method] = calibrated_std(misses / np.concatenate([f.std[:n] for f, n in results]))
        print(
            f"lag {10 * readout.lag} ms, {method}: {np.sqrt(np.mean(misses**2, 0)).mean():.3f} mm"
        )
    return replace(readout, errors=errors)


def _dithered(take: Take) -> Take:
    """Nine tasks move the 14 channels, so without a little noise their covariances are singular."""
    noise = np.random.default_rng(0).normal(0, 0.03, (2, *take.position.shape))
    return Take(take.features + noise[0], take.position + noise[1], take.fold)


def _even_sample(voices: list[Recording]) -> list[Recording]:
    """Up to a minute of each speaker."""
    kept, seconds = [], dict.fromkeys((voice.speaker for voice in voices), 0.0)
    for voice in voices:
        if seconds[voice.speaker] < 60:
            seconds[voice.speaker] += len(voice.samples) / 16_000
            kept.append(voice)
    return kept


def _dense(layer: torch.nn.Linear) -> Affine:
    return Affine(_half(layer.weight.numpy().T), layer.bias.numpy())


def _half(array: Array) -> Array:
    """Rounded to half precision, which the model file then stores in half the space."""
    return np.ascontiguousarray(array.astype(np.float16), np.float32)
