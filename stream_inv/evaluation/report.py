"""Scores as plain data, and as a table."""

from collections.abc import Sequence
from typing import Any

from stream_inv.arrays import known_rows
from stream_inv.evaluation.metrics import Outcome, by_speaker, intervals, score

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
    summary = {
        "recordings": len({outcome.name for outcome in outcomes}),
        "sentences": len({outcome.sentence for outcome in outcomes}),
        "frames": int(sum(known_rows(outcome.truth).sum() for outcome in outcomes)),
        "mean": {measure: round(float(values.mean()), 4) for measure, values in scores.items()},
        "intervals": {
            k: v.round(4).tolist() for k, v in intervals(outcomes).items() if k in scores
        },
        "channels": {
            name: {measure: round(float(values[index]), 4) for measure, values in scores.items()}
            for index, name in enumerate(channels)
        },
    }
    if len(speakers := by_speaker(outcomes)) > 1:
        summary["speakers"] = {k: summarise(own, channels, nominal) for k, own in speakers.items()}
    return summary


def as_table(report: dict[str, Any]) -> str:
    lag = "full lag" if report["lag_ms"] == "full" else f"{report['lag_ms']:g} ms lag"
    folds = f", {report['folds']} folds by {report['folds_by']}" if report["folds"] else ""
    rows = [*report["channels"].items(), *_with_interval("average", report)]
    for name, own in report.get("speakers", {}).items():
        rows += [("", {}), *_with_interval(name, own)]
    width = max(16, *(len(name) + 1 for name, _ in rows))
    lines = [
        f"{report['recipe']} model, {report['method']}, {lag}{folds}: "
        f"{report['recordings']} recordings, {report['frames']} frames",
        "",
        " " * width + "".join(f"{_TITLES[measure]:>9}" for measure in report["mean"]),
    ]
    for name, figures in rows:
        cells = (f"{v:9.0%}" if k.startswith("within") else f"{v:9.3f}" for k, v in figures.items())
        lines.append((name.ljust(width) + "".join(cells)).rstrip())
    lines += ["", "r: over all frames. r each: within each recording, then averaged."]
    if "rmse" in report["mean"]:
        lines.append("mean's: the RMSE of always answering the mean position.")
    else:
        lines.append(
            "The built-in model's millimetres are not this speaker's, so there is no RMSE."
        )
    if "speakers" in report:
        lines.append("Each speaker is scored alone, about their own mean position, then averaged.")
    return "\n".join(lines)


def _with_interval(name: str, summary: dict[str, Any]) -> list[tuple[str, dict[str, float]]]:
    bounds = [
        (title, {measure: pair[side] for measure, pair in summary["intervals"].items()})
        for side, title in enumerate(("  95% from", "  to"))
    ]
    return [(name, summary["mean"]), *(bounds if summary["intervals"] else ())]
