"""Trains the encoder on endless augmented streams, carrying its memory from batch to batch."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from stream_inv.files import replacing

from . import precision
from .labels.phones import INVENTORY
from .network import LAGS, OUTPUTS, SIDE_TASKS, WIDTH, Network
from .scenes.streams import BEFORE, STEP, Batch, Streams

CHECKPOINT = "encoder.pt"
_LAG_WEIGHTS = (0.3, 0.3, 0.7, 3.2, 0.8, 0.8, 0.9)  # the default lag counts most
_SIDE_LAG = 3
_WEIGHTS = {
    "position": 1.0,
    "velocity": 2.0,
    "phone": 0.22,
    "flags": 0.5,
    "spread": 0.03,
    "IPA": 0.03,
    "traits": 0.05,
}
_RATE = 2.5e-3
_REPORT_EVERY = 500


def train(work: Path, streams: Streams, steps: int, seed: int, start: Path | None) -> None:
    """Train for `steps` in all: from the checkpoint in `work`, else from `start`, else anew."""
    torch.manual_seed(seed)
    torch.set_float32_matmul_precision("high")
    batch, checkpoint, done = next(streams), work / CHECKPOINT, 0
    device = batch.cepstra.device
    network = Network().to(device)
    hidden = {n: p for n, p in network.named_parameters() if p.ndim == 2 and "heads" not in n}
    others = [p for n, p in network.named_parameters() if n not in hidden]
    optimisers = [
        torch.optim.Muon(hidden.values(), weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
    ]
    if checkpoint.exists():
        saved = torch.load(checkpoint, device)
        network.load_state_dict(saved["network"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        done = saved["steps"]
    elif start:
        network.load_state_dict(torch.load(start, device)["network"])
    else:
        network.mean[:], network.deviation[:] = (
            batch.cepstra.mean((0, 1)),
            batch.cepstra.std((0, 1)),
        )
        network.scale[:] = batch.displacement.std((0, 1))

    losses, weights = Losses(network), torch.tensor(list(_WEIGHTS.values()), device=device)
    state, recent = torch.zeros(2, 2, len(batch.fresh), WIDTH, device=device), 0 * weights
    drawing = ThreadPoolExecutor(1)  # the next batch is drawn while this one is learned
    upcoming = drawing.submit(next, streams)
    for step in (bar := trange(done + 1, steps + 1, desc="train", mininterval=30)):
        batch, upcoming = upcoming.result(), drawing.submit(next, streams)
        with precision.for_layers():
            features, state = network(batch.cepstra, state * ~batch.fresh[:, None])
        parts = losses(features, batch)
        (parts @ weights).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _RATE * min(step / 200, 1.005 - step / steps)
            with precision.for_optimisers(device):
                optimiser.step()
            optimiser.zero_grad()
        recent += parts.detach() / _REPORT_EVERY
        if step % _REPORT_EVERY == 0 or step == steps:
            named = zip(_WEIGHTS, recent.tolist(), strict=True)
            bar.write(f"{step}: " + ", ".join(f"{name} {loss:.4f}" for name, loss in named))
            recent.zero_()
            states = [optimiser.state_dict() for optimiser in optimisers]
            saved = {"network": network.state_dict(), "optimisers": states, "steps": step}
            with replacing(checkpoint) as file:
                torch.save(saved, file)


class Losses:
    """In the order of _WEIGHTS."""

    def __init__(self, network: Network) -> None:
        self._network, device = network, network.scale.device
        self._columns = torch.tensor([phone.column for phone in INVENTORY.values()], device=device)
        self._lag_weights = torch.tensor(_LAG_WEIGHTS, device=device) / sum(_LAG_WEIGHTS)

    def __call__(self, features: Tensor, batch: Batch) -> Tensor:
        network = self._network
        with precision.for_layers():
            outputs, side = network.heads(features), network.side_heads(features)
        outputs = outputs.float().unflatten(2, (len(LAGS), -1))
        position, flags, spread, phones = outputs.split([OUTPUTS[0], 2, *OUTPUTS[3:]], dim=3)
        miss = position - _at_lags(batch.displacement / network.scale)
        error, spread = miss.square(), spread.clamp(-3, 2)
        true_flags = _at_lags(torch.stack([batch.track > 0, batch.moving], dim=2).float())
        shipped = [
            error,
            miss.diff(dim=0).square(),  # a face shows jitter more than it shows error
            -phones.log_softmax(3).gather(3, _at_lags(self._columns[batch.track])[..., None]),
            functional.binary_cross_entropy_with_logits(flags, true_flags, reduction="none"),
            spread + 0.5 * (error.detach() + 0.004) * torch.exp(-2 * spread),
        ]
        symbols, traits = side.float().split(SIDE_TASKS, dim=2)
        track, wanted = (rows[BEFORE - _SIDE_LAG :][:STEP] for rows in (batch.track, batch.traits))
        return torch.stack(
            [
                *(part.flatten(0, 1).mean(0).mean(1) @ self._lag_weights for part in shipped),
                functional.cross_entropy(symbols.flatten(0, 1), track.flatten()),
                ((traits - wanted.nan_to_num()) * wanted.isfinite()).square().mean(),
            ]
        )


def _at_lags(labels: Tensor) -> Tensor:
    return torch.stack([labels[BEFORE - lag :][:STEP] for lag in LAGS], dim=2)
