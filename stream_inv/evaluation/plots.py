"""Plots for `evaluate` and `latency`. matplotlib is an extra, loaded only here."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from stream_inv.arrays import Array
from stream_inv.errors import InputError, import_extra
from stream_inv.evaluation.metrics import NORMAL_90, Outcome, score
from stream_inv.files import replacing
from stream_inv.model.parameters import Model


def check_plotting(path: Path) -> None:
    """Fail before the long work, not after it."""
    import_extra("matplotlib", "plots")
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path} must end in .png, .svg or .pdf")


@contextmanager
def figure(
    path: Path, size: tuple[float, float], *grid: int, command: str = "evaluate", **options: Any
) -> Iterator[Any]:
    """Yields the axes, then writes the file, marked as the work of that command."""
    drawing = import_extra("matplotlib.figure", "plots").Figure(size, layout="constrained")
    yield drawing.subplots(*grid, **options)
    with replacing(path) as file:
        creator = {"Creator": f"stream-inv {command}"}
        drawing.savefig(file, format=path.suffix[1:].lower(), dpi=110, metadata=creator)


def plot_evaluation(
    outcomes: Sequence[Outcome],
    by_lag: Mapping[float, Sequence[Outcome]],
    channels: Sequence[str],
    model: Model,
    folder: Path,
) -> None:
    measure, label = ("correlation", "Pearson's r") if model.nominal else ("rmse", "RMSE, mm")
    _plot_trajectories(outcomes, channels, model, folder / "trajectories.png")
    with figure(folder / "errors.png", (7, 1.5 + 0.3 * len(channels))) as axes:
        scores = score(outcomes)
        if not model.nominal:
            axes.barh(channels, scores["baseline_rmse"], color="0.85", label="always the mean")
        axes.barh(channels, scores[measure], height=0.55, label=model.recipe)
        axes.set(xlabel=label, ylim=(len(channels) - 0.4, -0.6))
        axes.legend()
    curve = {lag: float(score(results)[measure].mean()) for lag, results in by_lag.items()}
    plot_against_lag({model.recipe: curve}, label, folder / "lag.png")


def plot_against_lag(curves: Mapping[str, Mapping[float, float]], label: str, path: Path) -> None:
    with figure(path, (7, 4)) as axes:
        for name, curve in curves.items():
            ticks = ["full" if lag == math.inf else f"{lag:g}" for lag in curve]
            axes.plot(ticks, list(curve.values()), "o-", label=name)
        axes.set(xlabel="lag, ms", ylabel=label)
        axes.grid(alpha=0.3)
        axes.legend()


def plot_latency(parts: Mapping[str, Array], deadline: float, path: Path) -> None:
    with figure(path, (10, 3.8), 1, 2, command="latency") as (over_time, split):
        over_time.plot(parts["total"], ".", markersize=3)
        over_time.axhline(deadline, color="tab:red", label="deadline")
        over_time.set(xlabel="frame", ylabel="total delay, ms")
        over_time.legend()
        for share, height in ((99, 0.8), (50, 0.4)):
            sizes = [np.percentile(values, share) for values in parts.values()]
            split.barh(list(parts), sizes, height, label=f"p{share}")
        split.set(xlabel="ms", ylim=(len(parts) - 0.4, -0.6))
        split.legend()


def _plot_trajectories(
    outcomes: Sequence[Outcome], channels: Sequence[str], model: Model, path: Path
) -> None:
    """The recording of median accuracy, up to its first ten seconds."""
    scored = [outcome for outcome in outcomes if np.isfinite(outcome.truth[:, 0]).sum() > 1]
    median = sorted(scored, key=lambda o: score([o])["correlation"].mean())[len(scored) // 2]
    name, tracks = median.name, (median.truth, median.estimate, median.std)
    truth, estimate, std = (track[: round(10_000 / model.hop_ms)] for track in tracks)
    if model.nominal:  # compare the shapes alone
        truth, estimate = (
            (t - np.nanmean(t, 0)) / (np.nanstd(t, 0) + 1e-9) for t in (truth, estimate)
        )
    time, rows = np.arange(len(truth)) * model.hop_ms / 1000, -(-len(channels) // 2)
    with figure(path, (12, 1 + 1.4 * rows), rows, 2, sharex=True, squeeze=False) as grid:
        for index, (axes, channel) in enumerate(zip(grid.flat, channels, strict=False)):
            axes.plot(time, truth[:, index], color="black", label="measured")
            axes.plot(time, estimate[:, index], label="estimated")
            if not model.nominal:
                band = (estimate[:, index] + side * NORMAL_90 * std[:, index] for side in (-1, 1))
                axes.fill_between(time, *band, alpha=0.2, label="90% interval")
            axes.set_title(channel, fontsize=9, loc="left")
        drawing = grid[0, 0].figure
        drawing.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
        drawing.suptitle(name, parse_math=False, x=0.05, ha="left")
        drawing.supxlabel("seconds")
        drawing.supylabel("standard deviations" if model.nominal else "mm")
