"""The teacher: a linear probe on a pretrained speech model, fitted to the gestural labels.

Such a model's middle layers follow the articulators almost linearly. So the probe keeps what the
rules get right on average, and redraws each utterance from its sound. It sees no sensor.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy import linalg
from torch import Tensor
from transformers import WhisperFeatureExtractor, WhisperModel

from stream_inv.anatomy import CHANNELS
from stream_inv.arrays import Array

from .. import precision
from ..sources import HOP, RATE
from .phones import SYMBOLS
from .probe import TRAITS, Probe

PRETRAINED = "openai/whisper-base"
_LAYERS, _WINDOW, _STRIDE = slice(2, 5), 30 * RATE, 2  # it gives every second frame
_PENALTY = 0.1
_TRACKED_SHARE = 0.3  # the video shows one speaker: alone, its probe does worse on other voices


class Listener:
    def __init__(self, pretrained: str, device: torch.device) -> None:
        self._mel, self._device = WhisperFeatureExtractor(), device
        self._encoder = WhisperModel.from_pretrained(pretrained).encoder
        # Later layers would be wasted, and the last one's output is otherwise normalised.
        del self._encoder.layers[_LAYERS.stop - 1 :]
        self._encoder.layer_norm = torch.nn.Identity()
        self._encoder.to(device, torch.float32).eval()

    def features(self, recordings: Sequence[Array]) -> Iterator[Tensor]:
        """Each recording's (every second frame, dims), heard end to end, 30 s at a time."""
        audio, heard = np.zeros(0, np.float32), []
        waiting = list(recordings)[::-1]
        for recording in recordings:
            count = len(_levelled(recording)) // (_STRIDE * HOP)
            while sum(map(len, heard)) < count:
                while waiting and len(audio) < _WINDOW:
                    audio = np.concatenate([audio, _levelled(waiting.pop())])
                heard.append(self._hear(audio[:_WINDOW]))
                audio = audio[_WINDOW:]
            joined = torch.cat(heard)
            heard = [joined[count:]]
            yield joined[: len(recording) // (_STRIDE * HOP) + 1]

    def redraw(self, probe: Probe, recordings: Sequence[Array]) -> Iterator[Array]:
        """Each recording's probe outputs, at half the frame rate."""
        weights = torch.tensor(probe.weights, dtype=torch.float32, device=self._device)
        for features in self.features(recordings):
            yield (features.float() @ weights[:-1] + weights[-1]).cpu().numpy()

    @torch.no_grad()
    def _hear(self, audio: Array) -> Tensor:
        mel = self._mel(audio, sampling_rate=RATE, return_tensors="pt", device=str(self._device))
        with precision.for_layers(self._device.type):
            layers = self._encoder(mel.input_features.to(self._device), output_hidden_states=True)
        return torch.cat(layers.hidden_states[_LAYERS], dim=2)[0].half()


def fit_probe(features: Sequence[Tensor], aims: Sequence[Array], tracks: Sequence[Array]) -> Probe:
    """Ridge regression to the channels, and discriminant analysis of the phones."""
    pairs = zip(aims, tracks, strict=True)
    targets = (np.hstack([aim, np.eye(len(SYMBOLS))[track]])[::_STRIDE] for aim, track in pairs)
    mean, target_mean, covariance, cross = _moments(features, targets, _PENALTY)
    channels = len(CHANNELS)
    priors = target_mean[channels:] + 1e-6
    centres = cross[:, channels:] / priors
    between = centres * priors @ centres.T
    traits = linalg.eigh(between, covariance - between)[1][:, : -TRAITS - 1 : -1]
    weights = np.hstack([linalg.solve(covariance, cross[:, :channels]), traits])
    bias = np.pad(target_mean[:channels], (0, TRAITS)) - mean @ weights
    return Probe(np.vstack([weights, bias]), centres.T @ traits, np.log(priors))


def with_tracked_lips(probe: Probe, features: Sequence[Tensor], tracks: Sequence[Array]) -> Probe:
    """Draws a share of the lips' gap from a probe for the aperture tracked in video."""
    targets = (
        np.interp(np.arange(len(rows)) * _STRIDE / 100, track["time"], track["lip_aperture"])
        for rows, track in zip(features, tracks, strict=True)
    )
    centred = ((aperture - aperture.mean())[:, None] for aperture in targets)
    mean, _, covariance, cross = _moments(features, centred, 3 * _PENALTY)
    upper, lower = (CHANNELS.index(f"{lip}_lip_y") for lip in ("upper", "lower"))
    weights = probe.weights.copy()
    gap, tracked = weights[:-1, upper] - weights[:-1, lower], linalg.solve(covariance, cross[:, 0])
    tracked *= np.sqrt((gap @ covariance @ gap) / (tracked @ covariance @ tracked))
    change = _TRACKED_SHARE * (tracked - gap)
    weights[:, lower] -= np.append(change, -mean @ change)
    return replace(probe, weights=weights)


def _moments(
    features: Iterable[Tensor], targets: Iterable[Array], penalty: float
) -> tuple[Array, Array, Array, Array]:
    """Both means, the features' penalised covariance, and their covariance with the targets."""
    gram, cross = 0, 0
    for rows, target in zip(features, targets, strict=True):
        rows = torch.nn.functional.pad(rows.float(), (0, 1), value=1.0)
        gram += (rows.T @ rows).double()
        cross += (rows.T @ torch.from_numpy(target).to(rows)).double()
    gram, cross = (np.asarray(sums.cpu() / gram[-1, -1].item()) for sums in (gram, cross))
    mean, target_mean = gram[-1, :-1], cross[-1]
    covariance = gram[:-1, :-1] - np.outer(mean, mean)
    covariance += penalty * np.diag(np.diag(covariance))
    return mean, target_mean, covariance, cross[:-1] - np.outer(mean, target_mean)


def _levelled(samples: Array) -> Array:
    """At one peak level, and followed by quiet up to a whole number of the teacher's frames."""
    padding = 10 * _STRIDE * HOP - len(samples) % (_STRIDE * HOP)
    return np.pad(samples * np.float32(0.5 / (np.abs(samples).max() + 1e-9)), (0, padding))
