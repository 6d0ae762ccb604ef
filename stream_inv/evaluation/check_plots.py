"""The pictures of `stream-inv check`."""

from pathlib import Path

import numpy as np

from stream_inv.corpus.check.faults import Findings
from stream_inv.corpus.check.reading import OFFSETS
from stream_inv.evaluation.plots import figure

PLOTS = ("offsets.png", "channels.png")
_MOST_NAMED = 40


def plot_findings(findings: Findings, folder: Path) -> None:
    recordings = findings.recordings
    with figure(folder / PLOTS[0], (11, 4), 1, 2, command="check") as (overall, each):
        for speaker, curve in findings.curves.items():
            overall.plot(1000 * OFFSETS, curve, label=_literal(speaker or "all recordings"))
        overall.axvline(0, color="0.6", label="in step")
        overall.set(xlabel="offset, ms", ylabel="r with the built-in model")
        overall.legend()
        each.plot([np.nan if r.offset_ms is None else r.offset_ms for r in recordings], ".")
        each.axhspan(-30, 30, color="0.9", zorder=0)
        each.set(xlabel="recording", ylabel="offset, ms")
    with figure(folder / PLOTS[1], (12, 5), command="check") as axes:
        if not recordings:
            axes.set_title("too little speech to judge")
            return
        table = np.array([list(r.correlation.values()) for r in recordings]).T
        image = axes.imshow(table, "RdBu", vmin=-1, vmax=1, aspect="auto", interpolation="none")
        axes.figure.colorbar(image, label="r with the built-in model")
        axes.set_yticks(range(len(table)), list(recordings[0].correlation))
        named = range(0, len(recordings), -(-len(recordings) // _MOST_NAMED))
        axes.set_xticks(named, [_literal(recordings[i].name) for i in named], rotation=90, size=8)


def _literal(name: str) -> str:
    return name.replace("$", r"\$")
