"""Scenes: a voice of another size and pace, in a room, over noise or music, through a microphone.

They are drawn in batches on the training device. A batch shares one size and one pace.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, fft
from torch.nn import functional

from stream_inv.arrays import Array

from ..sources import HOP, RATE
from .tapes import Voices

FRAMES = 1024
_SIZE = 3 * 2**16  # samples, enough for FRAMES at the longest hop
_LONGEST_HOP = 190
# Resampling changes the length of a transform, and these lengths transform quickly.
_LENGTHS = np.unique(np.outer(2 ** np.arange(8, 19), np.outer([1, 3, 9, 27], [1, 5, 25, 7, 35])))
_NO_VOICE = 0.2
# How often each kind of background is drawn: under a voice, and alone.
_BACKGROUNDS = {
    "noise": (0.58, 0.17),
    "music": (0.22, 0.33),
    "instruments": (0.08, 0.32),
    "tones": (0.02, 0.08),
    "drones": (0.1, 0.1),
}
_BANDS = 1024  # a frequency response is drawn at this many points


class Scenes(NamedTuple):
    samples: Tensor  # (scenes, samples)
    hop: int  # a hop other than 160 samples changes the pace alone
    displacement: Tensor  # (scenes, FRAMES, 14)
    track: Tensor  # (scenes, FRAMES)
    moving: Tensor
    traits: Tensor


class SceneMaker:
    def __init__(
        self,
        voices: Voices,
        backgrounds: dict[str, Array],
        rooms: list[Array],
        count: int,
        seed: int,
    ) -> None:
        self.voices, self.count, self.device = voices, count, voices.track.device
        self.random = np.random.default_rng(seed)
        self.background = self._tensor(np.concatenate(list(backgrounds.values())))
        self.lengths = self._tensor([len(tape) for tape in backgrounds.values()])
        self.kinds = self._tensor(np.float32([_BACKGROUNDS[kind] for kind in backgrounds]).T)
        longest = max(map(len, rooms))
        self.rooms = self._tensor(np.stack([np.pad(r, (0, longest - len(r))) for r in rooms]))
        self.hertz = torch.linspace(1, RATE / 2, _BANDS, device=self.device)

    def draw(self) -> Scenes:
        voices, length = self.voices, self._length(0.085)
        stretch = _SIZE / length
        hop = int(np.clip(HOP * stretch * np.exp(self.random.normal(0.02, 0.1)), 120, _LONGEST_HOP))
        voiced = ~self._chance(_NO_VOICE)
        # Most scenes start just before a recording's first sound, and some within it.
        lead = torch.where(
            self._chance(0.6), self._uniform(-5, 55), -200 * self._uniform(0.15, 1) ** 3
        ).long()
        first = voices.starts[voices.chances.multinomial(self.count, True), None] - lead
        rows = (first + self._range(length // HOP + 1)) % len(voices.track)
        speech = voices.samples[rows].flatten(1)[:, :length].float()
        instants = self._range(FRAMES) * (hop / HOP / stretch)
        below, nearest = rows[:, instants.long()], rows[:, instants.round().long()]
        before, after = (
            voices.displacement[r % len(voices.track)].float() for r in (below, below + 1)
        )
        displacement = before.lerp(after, instants.frac()[:, None]) * voiced[..., None]
        track = voices.track[nearest].long()
        spoken = (track > 0).float().mean(1, keepdim=True).clamp(min=0.05)

        room, background = self._room(), self._background(voiced)
        hard = self._chance(0.25)  # a far voice over loud sound
        reverberant = self._chance(0.2) | hard
        spectrum = _resampled(speech) * _per_bin(self._softness())
        spectrum = _unit(spectrum * torch.where(reverberant, room, 1))
        spectrum *= spoken.sqrt() * voiced
        background = _unit(background * torch.where(reverberant & self._chance(0.4), room, 1))
        below_voice = torch.where(hard, self._uniform(3, 16), self._uniform(3, 28))
        heard = torch.where(voiced, self._chance(0.27) | hard, self._chance(0.93))
        spectrum += background * (heard * _gain(-below_voice))
        hiss_db = torch.where(self._chance(0.17), self._uniform(5, 35), self._uniform(35, 90))
        spectrum += _unit(self._hiss()) * _gain(-hiss_db)
        samples = self._converted(fft.irfft(self._through_microphone(spectrum), _SIZE))
        samples *= voiced | self._chance(0.95)  # a muted microphone
        traits = torch.where(voiced[..., None], voices.traits[nearest], torch.nan)
        return Scenes(
            samples, hop, displacement, track * voiced, voices.moving[nearest] & voiced, traits
        )

    def _length(self, spread: float) -> int:
        wanted = _SIZE * np.exp(np.clip(self.random.normal(0, spread), -2.5 * spread, 2.5 * spread))
        return int(_LENGTHS[np.abs(_LENGTHS - wanted).argmin()])

    def _softness(self) -> Tensor:
        """A soft, breathy or very near voice, whose lowest harmonics outweigh its formants."""
        shelf = 1 / (1 + (self.hertz / self._uniform(350, 750)) ** 6)
        return _gain(shelf * self._uniform(6, 22) * self._chance(0.35))

    def _room(self) -> Tensor:
        responses = self.rooms[self._uniform(0, len(self.rooms) - 1e-3)[:, 0].long()]
        tail = responses[:, 40:]
        tail *= self._uniform(0.25, 1.25)  # the distance to the microphone
        tail *= torch.exp(self._range(tail.shape[1]) / RATE * self._uniform(-6, 2))  # the decay
        return fft.rfft(responses, _SIZE)[:, :-1]

    def _background(self, voiced: Tensor) -> Tensor:
        """Two stretches of one kind at another pitch, the second mostly unheard."""
        kind = self.kinds[(~voiced[:, 0]).long()].multinomial(1)
        size, length = self.lengths[kind], self._length(0.2)
        first, second = (
            self.background[
                self.lengths.cumsum(0)[kind] - size + (start + self._range(length)) % size
            ]
            for start in ((size * self._uniform(0, 1)).long() for _ in range(2))
        )
        mixed = first.float() + second * self._chance(0.25) * self._uniform(0, 1)
        return _resampled(mixed) * _per_bin(self._curve(self._uniform(0, 7)))

    def _hiss(self) -> Tensor:
        colour = (self.hertz + 30) ** self._uniform(-1.1, 0.1) * self._curve(6 * self._chance(0.25))
        shape = (self.count, _SIZE // 2)
        return torch.randn(shape, dtype=torch.complex64, device=self.device) * _per_bin(colour)

    def _curve(self, spread_db: Tensor) -> Tensor:
        """Random smooth frequency responses."""
        orders = self._range(8) + 1
        waves = torch.cos(torch.pi * orders[:, None] * (self.hertz / (RATE / 2)).sqrt())
        weights = torch.randn(self.count, len(orders), device=self.device) / orders.sqrt()
        return _gain(0.8 * spread_db * weights @ waves)

    def _through_microphone(self, spectrum: Tensor) -> Tensor:
        # Upsampling from 8 kHz with a short filter leaves an image.
        imaged, lower = self._chance(0.04), spectrum[:, : _SIZE // 4]
        spectrum = torch.where(imaged, torch.cat([lower, lower.flip(1).conj()], 1), spectrum)
        kind = self._uniform(0, 1) * ~imaged
        low = torch.where(self._chance(0.5), self._uniform(40, 250), 1)
        low = torch.where(kind < 0.1, self._uniform(200, 350), low)  # a telephone
        high = torch.where(kind < 0.45, self._uniform(5000, 8000), 1e5)
        high = torch.where(kind < 0.15, self._uniform(3300, 4000), high)
        band = (
            1
            / (1 + (low / self.hertz) ** 3)
            / (1 + (self.hertz / high) ** (10 ** self._uniform(1.15, 2.2)))
        )
        band += 10 ** self._uniform(-6.5, -2.5)
        tilt = (self.hertz + 120) ** (self._chance(0.15) * self._uniform(-0.6, 1.1))
        return spectrum * _per_bin(band * tilt * self._curve(self._uniform(0, 6)))

    def _converted(self, samples: Tensor) -> Tensor:
        """Level, clipping, quantisation, and a noise gate that lets nothing through."""
        peak_db = torch.where(self._chance(0.04), self._uniform(0, 8), self._uniform(-45, -1))
        samples = (samples * (_gain(peak_db) / samples.abs().amax(1, keepdim=True))).clamp(-1, 1)
        samples = torch.where(self._chance(0.6), (samples * 32768).round() / 32768, samples)
        blocks = samples.unflatten(1, (-1, 128))
        peaks = functional.max_pool1d(blocks.abs().amax(2), 9, 1, 4)
        least = peaks.amax(1, keepdim=True) * 10 ** self._uniform(-3, -1.8) * self._chance(0.15)
        return (blocks * (peaks >= least)[..., None]).flatten(1)

    def _uniform(self, low: float, high: float) -> Tensor:
        return torch.empty(self.count, 1, device=self.device).uniform_(low, high)

    def _chance(self, probability: float) -> Tensor:
        return self._uniform(0, 1) < probability

    def _range(self, length: int) -> Tensor:
        return torch.arange(length, device=self.device)

    def _tensor(self, values: Array | list[int]) -> Tensor:
        return torch.as_tensor(values, device=self.device)


def _resampled(samples: Tensor) -> Tensor:
    """The spectrum of _SIZE samples that hold the same sound, higher or lower."""
    spectrum = fft.rfft(samples)
    return functional.pad(spectrum, (0, _SIZE // 2 - spectrum.shape[1]))


def _unit(spectrum: Tensor) -> Tensor:
    return spectrum / (torch.view_as_real(spectrum).flatten(1).norm(dim=1, keepdim=True) + 1e-12)


def _gain(decibels: Tensor) -> Tensor:
    return 10 ** (decibels / 20)


def _per_bin(response: Tensor) -> Tensor:
    return response.repeat_interleave(_SIZE // 2 // _BANDS, dim=1)
