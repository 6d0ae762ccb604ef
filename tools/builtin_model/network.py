"""The encoder as PyTorch trains it. A test holds it to the one in `stream_inv.frontend`."""

import torch
from torch import Tensor, nn

from stream_inv.anatomy import CHANNELS, PHONES
from stream_inv.frontend.mfcc import Mfcc

from .labels.phones import SYMBOLS
from .labels.probe import TRAITS

LAGS = (-2, -1, 0, 1, 2, 4, 8)  # frames of look-ahead: one set of outputs each
# So many bands resolve the harmonics, whose unsteadiness tells a voice from an instrument.
CONTEXT, COEFFICIENTS, WIDTH, TOP = 4, 80, 192, 320
MFCC = Mfcc.design(window_ms=25, hop_ms=10, coefficients=COEFFICIENTS, mels=COEFFICIENTS)
# Each lag's outputs: position, the speech and moving logits, log spread, phone logits.
NAMED = {"speech": 1, "moving": 1, "log_spread": len(CHANNELS), "phones": len(PHONES)}
OUTPUTS = (len(CHANNELS), *NAMED.values())
SIDE_TASKS = (len(SYMBOLS), TRAITS)  # learned at one lag, and not shipped


class Network(nn.Module):
    """Two dense layers over the last four frames, two residual LSTMs, one more dense layer."""

    mean: Tensor
    deviation: Tensor
    scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(COEFFICIENTS))
        self.register_buffer("deviation", torch.ones(COEFFICIENTS))
        self.register_buffer("scale", torch.ones(len(CHANNELS)))  # millimetres per output unit
        self.first = nn.Linear(CONTEXT * COEFFICIENTS, 256)
        self.second = nn.Linear(256, WIDTH)
        self.lstms = nn.ModuleList(nn.LSTM(WIDTH, WIDTH) for _ in range(2))
        self.top = nn.Linear(WIDTH, TOP)
        self.heads = nn.Linear(TOP, len(LAGS) * sum(OUTPUTS))
        self.side_heads = nn.Linear(TOP, sum(SIDE_TASKS))

    def forward(self, cepstra: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """(frames + CONTEXT - 1, streams, COEFFICIENTS) to (frames, streams, TOP).

        `state` is (layers, 2, streams, WIDTH): each LSTM's output and cell.
        """
        rows = (cepstra - self.mean) / self.deviation
        frames = len(rows) - CONTEXT + 1
        rows = torch.cat([rows[offset : offset + frames] for offset in range(CONTEXT)], dim=2)
        rows = self.second(self.first(rows).relu())
        states = []
        for lstm, (output, cell) in zip(self.lstms, state.to(rows.dtype), strict=True):
            remembered, after = lstm(rows, (output[None], cell[None]))
            rows = rows + remembered
            states.append(torch.cat(after))
        return self.top(rows).relu(), torch.stack(states).detach().float()
