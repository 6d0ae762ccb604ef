"""Scores as plain data, and as a table."""

from collections.abc import Sequence
from typing import Any

from stream_inv.arrays import known_rows
from stream_inv.evaluation.metrics import Outcome, score

_TITLES = {
    "rmse": "RMSE mm",
    "baseline_rmse": "mean's",
    "normalised_rmse": "NRMSE",
    "normalised_mse": "NMSE",
    "correlation": "r",
    "correlation_per_recording": "r each",
    "within_std": "in 1 std",
    "within_90": "in 90%",
}


def summarise(
    outcomes: Sequence[Outcome], channels: Sequence[str], nominal: bool
) -> dict[str, Any]:
    """A nominal model's millimetres are not the speaker's, so only its correlations are given."""
    scores = {
        k: v for k, v in score(outcomes).items() if not nominal or k.startswith("correlation")
    }
    return {
        "recordings": len(outcomes),
        "frames": int(sum(known_rows(outcome.truth).sum() for outcome in outcomes)),
        "mean": {measure: round(float(values.mean()), 4) for measure, values in scores.items()},
        "channels": {
            name: {measure: round(float(values[index]), 4) for measure, values in scores.items()}
            for index, name in enumerate(channels)
        },
    }


def as_table(report: dict[str, Any]) -> str:
    lag = "full lag" if report["lag_ms"] == "full" else f"{report['lag_ms']:g} ms lag"
    folds = f", {report['folds']} folds" if report["folds"] else ""
    lines = [
        f"{report['recipe']} model, {report['method']}, {lag}{folds}: "
        f"{report['recordings']} recordings, {report['frames']} frames",
        "",
        " " * 16 + "".join(f"{_TITLES[measure]:>9}" for measure in report["mean"]),
    ]
    for name, figures in (report["channels"] | {"average": report["mean"]}).items():
        cells = (f"{v:9.0%}" if k.startswith("within") else f"{v:9.3f}" for k, v in figures.items())
        lines.append(f"{name:16}" + "".join(cells))
    lines += ["", "r: over all frames. r each: within each recording, then averaged."]
    if "rmse" in report["mean"]:
        lines.append("mean's: the RMSE of always answering the mean position.")
    else:
        lines.append(
            "The built-in model's millimetres are not this speaker's, so there is no RMSE."
        )
    return "\n".join(lines)
