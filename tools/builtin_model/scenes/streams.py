"""Endless streams of cepstra and labels, in which one scene follows another."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from scipy import fft
from torch import Tensor
from torch.nn import functional

from stream_inv.frontend.level import DECAY_DB, FLOOR_DB, NO_PEAK

from ..network import COEFFICIENTS, CONTEXT, LAGS, MFCC
from .acoustics import FRAMES, SceneMaker

GROUPS = 8  # of streams: at each step one group starts new scenes
STEP = FRAMES // GROUPS
BEFORE, AFTER = max(LAGS), -min(LAGS)  # labels that the lags need beyond a step's own
_DECIBEL = COEFFICIENTS**0.5  # in the zeroth coefficient


class Batch(NamedTuple):
    """Frames first, then streams."""

    cepstra: Tensor  # CONTEXT - 1 + STEP frames
    displacement: Tensor  # the labels have BEFORE + STEP + AFTER
    track: Tensor
    moving: Tensor
    traits: Tensor
    fresh: Tensor  # (streams,) whether the encoder starts anew


class Streams:
    def __init__(self, scenes: SceneMaker) -> None:
        self._scenes, self._step = scenes, 0
        self._peaks = [torch.full((scenes.count,), NO_PEAK, device=scenes.device)] * GROUPS
        self._groups = [self._draw(group) for group in range(GROUPS)]

    def __next__(self) -> Batch:
        self._step += 1
        self._groups[self._step % GROUPS] = self._draw(self._step % GROUPS)
        parts = []
        for group, (*columns, fresh) in enumerate(self._groups):
            at = (self._step - group) % GROUPS * STEP
            cut = [column[at : at + len(column) - FRAMES + STEP] for column in columns]
            # A stream can start in mid-sound. Every second group is spared, to learn long memory.
            cut_in = torch.rand_like(fresh, dtype=torch.float32) < 0.3 * (group % 2)
            parts.append([*cut, fresh if at == 0 else cut_in])
        *columns, fresh = zip(*parts, strict=True)
        return Batch(*(torch.cat(column, dim=1) for column in columns), torch.cat(fresh))

    def _draw(self, group: int) -> Batch:
        samples, hop, *labels = self._scenes.draw()
        draw = torch.rand(len(samples), device=samples.device)
        # Otherwise the scene changes with no warning, and now and then under the old peak.
        fresh, old_peak = draw < 0.55, draw > 0.9
        peak = torch.where(old_peak, self._peaks[group], NO_PEAK)
        cepstra, self._peaks[group] = front_end(samples, hop, peak)
        return Batch(cepstra, *(_padded(a.transpose(0, 1), BEFORE, AFTER) for a in labels), fresh)


def front_end(samples: Tensor, hop: int, peak: Tensor) -> tuple[Tensor, Tensor]:
    """The encoder's input and the last peak, batched on the training device."""
    taper, bank, cosines = _constants(samples.device)
    padded = functional.pad(samples, (MFCC.window // 2,) * 2)
    windows = padded.unfold(1, MFCC.window, hop)[:, :FRAMES] * taper
    power = torch.view_as_real(torch.fft.rfft(windows)).square().sum(3)
    cepstra = ((power @ bank).clamp(min=1e-10).log10() @ cosines).transpose(0, 1)
    level = cepstra[..., 0]
    fade = DECAY_DB * _DECIBEL * torch.arange(1, len(level) + 1, device=level.device)[:, None]
    peaks = (level + fade).T.cummax(1).values.T.maximum(peak) - fade
    level[:] = (level - peaks).clamp(min=FLOOR_DB * _DECIBEL)
    return _padded(cepstra, CONTEXT - 1, 0), peaks[-1]


@cache
def _constants(device: torch.device) -> list[Tensor]:
    arrays = MFCC.taper, MFCC.filter_bank, 10 * fft.dct(np.eye(COEFFICIENTS), norm="ortho")
    return [torch.tensor(array, dtype=torch.float32, device=device) for array in arrays]


def _padded(rows: Tensor, before: int, after: int) -> Tensor:
    return torch.cat([*[rows[:1]] * before, rows, *[rows[-1:]] * after])
