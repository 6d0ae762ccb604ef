"""Trains the encoder on endless augmented streams, carrying its memory from batch to batch."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from scipy.ndimage import maximum_filter1d
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from stream_inv.anatomy import REST
from stream_inv.arrays import Array
from stream_inv.frontend.level import NO_PEAK, relative_level

from .network import COEFFICIENTS, CONTEXT, LAGS, MFCC, OUTPUTS, WIDTH, Network
from .scenes import SceneMaker, Surroundings
from .voices import load_voices

STREAMS, FRAMES = 64, 64  # a batch
_BEFORE, _AFTER = max(LAGS), -min(LAGS)
_LAG_WEIGHTS = torch.tensor([0.4, 0.4, 0.8, 2.5, 0.9, 0.9, 1.1]) / 7  # the default lag counts most


def train(work: Path, surroundings: Surroundings, steps: int, seed: int) -> None:
    """Train for `steps` in all, resuming from the checkpoint in `work` if there is one."""
    torch.manual_seed(seed)
    network, checkpoint, done = Network(), work / "encoder.pt", 0
    hidden = {n: p for n, p in network.named_parameters() if p.ndim == 2 and "heads" not in n}
    others = [p for n, p in network.named_parameters() if n not in hidden]
    optimisers = [
        torch.optim.Muon(hidden.values(), weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
    ]
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["network"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        done = saved["steps"]
    if done >= steps:
        return
    scenes = SceneMaker(load_voices(work, "train"), surroundings, seed + done)
    streams = [_stream(scenes) for _ in range(STREAMS)]
    if not done:
        _set_scales(network, np.concatenate([next(stream) for stream in streams * 20]))

    memory, losses = torch.zeros(2, 2, STREAMS, WIDTH), torch.zeros(5)
    for step in (bar := trange(done + 1, steps + 1, desc="train", mininterval=30)):
        batch = torch.from_numpy(np.stack([next(stream) for stream in streams], axis=1))
        memory[:, :, batch[_BEFORE:-_AFTER, :, -1].any(dim=0)] = 0
        with torch.autocast("cpu", torch.bfloat16):
            inputs = batch[_BEFORE - CONTEXT + 1 : -_AFTER, :, :COEFFICIENTS]
            outputs, memory = network(inputs, memory)
        parts = _losses(outputs, batch[..., COEFFICIENTS:], network.scale)
        (parts @ torch.tensor([1.0, 2.0, 0.15, 0.15, 0.03])).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = 2e-3 * min(step / 200, 1.005 - step / steps)
            optimiser.step()
            optimiser.zero_grad()
        losses += parts.detach()
        if step % 500 == 0 or step == steps:
            recent = (losses / 500).numpy().round(4)
            bar.write(f"{step}: position, velocity, phone, speech, spread {recent}")
            losses.zero_()
            states = [optimiser.state_dict() for optimiser in optimisers]
            saved = {"network": network.state_dict(), "optimisers": states, "steps": step}
            torch.save(saved, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)


def _stream(scenes: SceneMaker) -> Iterator[Array]:
    """Overlapping runs of rows: cepstra, displacement, phone, speech, moving, restart."""
    rows = np.zeros((0, COEFFICIENTS + len(REST) + 4), np.float32)
    peak, length = np.array([NO_PEAK]), _BEFORE + FRAMES + _AFTER
    while True:
        while len(rows) < length:
            scene = scenes.draw()
            padded = np.pad(scene.samples, MFCC.window // 2)
            windows = np.lib.stride_tricks.sliding_window_view(padded, MFCC.window)[:: scene.hop]
            cepstra = MFCC(windows[: len(scene.track), None])
            restart = np.zeros(len(cepstra))
            if scenes.random.random() < 0.4:  # otherwise the scene changes with no warning
                restart[0], peak = 1, np.array([NO_PEAK])
            elif scenes.random.random() < 0.8:
                peak = np.minimum(peak, cepstra[:, :, 0].max())
            cepstra[..., :1], peak = relative_level(cepstra[..., :1], peak)
            speech = scene.track > 0
            moving = maximum_filter1d(speech, 35, origin=15)  # 20 ms before speech to 320 ms after
            columns = [cepstra[:, 0], scene.aims - REST, scene.track, speech, moving, restart]
            rows = np.concatenate([rows, np.column_stack(columns)], dtype=np.float32)
        yield rows[:length]
        rows = rows[FRAMES:]


def _set_scales(network: Network, rows: Array) -> None:
    cepstra, displacement = torch.from_numpy(rows[:, :-4]).split([COEFFICIENTS, len(REST)], dim=1)
    network.mean[:], network.deviation[:] = cepstra.mean(0), cepstra.std(0)
    network.scale[:] = displacement.std(0)


def _losses(outputs: Tensor, labels: Tensor, scale: Tensor) -> Tensor:
    labels = torch.stack([labels[_BEFORE - lag :][:FRAMES] for lag in LAGS], dim=2)
    position, flags, spread, phones = outputs.split([OUTPUTS[0], 2, *OUTPUTS[3:]], dim=3)
    miss = position.float() - labels[..., :-4] / scale
    error = miss.square()
    spread = spread.float().clamp(-3, 2)
    chosen = phones.log_softmax(3).gather(3, labels[..., -4:-3].long()).float()
    parts = [
        error,
        miss.diff(dim=0).square(),  # a face shows jitter more than it shows error
        -chosen,
        functional.binary_cross_entropy_with_logits(
            flags.float(), labels[..., -3:-1], reduction="none"
        ),
        spread + 0.5 * (error.detach() + 0.004) * torch.exp(-2 * spread),
    ]
    return torch.stack([part.mean(dim=(0, 1)).mean(1) @ _LAG_WEIGHTS for part in parts])
