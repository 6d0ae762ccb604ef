"""`stream-inv latency`."""

import json
import math
import tempfile
import wave
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np

from stream_inv.audio.files import read_audio
from stream_inv.audio.microphone import Microphone
from stream_inv.audio.sources import DEMO_CLIP
from stream_inv.cli.console import fail
from stream_inv.cli.options.audio import add_source
from stream_inv.cli.options.model import add_model, inverter_maker
from stream_inv.cli.options.plots import check_plots
from stream_inv.cli.options.values import add_force, number
from stream_inv.errors import InputError
from stream_inv.evaluation.latency import collect, engine, measured_look_ahead_ms, split
from stream_inv.evaluation.plots import plot_latency


def add_arguments(parser: ArgumentParser) -> None:
    for add_group in (add_source, add_model, add_force):
        add_group(parser)
    add = parser.add_argument
    add("--seconds", type=number(float, 0.5), default=10, help="the longest run (default: 10)")
    add("--budget", type=number(float, 0), metavar="MS", help="fail if the p99 is over this")
    add("--inject", type=number(float, 0, 9), metavar="MS", help="add a known delay, as a check")
    add("--json", action="store_true")
    add("--plot", type=Path, metavar="FILE")


def run(options: Namespace) -> int:
    make_inverter = inverter_maker(options)
    if options.input == "-" or math.isinf(make_inverter().delay_ms):
        raise InputError("latency needs a file or a device, and a lag other than full")
    if options.plot:
        inputs = [options.input and Path(options.input), options.model]
        check_plots([options.plot], inputs, "latency", options.force)
    report: dict[str, Any] = {"source": options.device or options.input or "paced audio"}
    if options.device:
        microphone = Microphone(options.device, options.channel).wait()
        microphone.close()
        report["device_stated_latency_ms"] = 1000 * microphone.stated_latency
    with tempfile.TemporaryDirectory() as scratch:
        with engine(**_engine_options(options, Path(scratch))) as live:
            times, lost, rate = collect(live.endpoint, options.seconds)

    inverter = make_inverter(rate)
    parts = split(times, inverter)
    deadline = options.budget or inverter.delay_ms + 1000 / inverter.frame_rate
    report |= {
        "sample_rate": rate,
        "frames": len(times),
        "lost_frames": lost,
        "delay_ms": inverter.delay_ms,
        "measured_look_ahead_ms": measured_look_ahead_ms(inverter),
        "deadline_ms": deadline,
        "missed_deadlines": int(np.sum(parts["total"] > deadline)) + lost,
        "parts_ms": {
            name.replace(" ", "_"): dict(
                zip(
                    ("p50", "p99", "max"),
                    np.percentile(values, [50, 99, 100]).round(3),
                    strict=True,
                )
            )
            for name, values in parts.items()
        },
    }
    print(json.dumps(report, indent=2) if options.json else _table(report))
    if options.plot:
        plot_latency(parts, deadline, options.plot)
    slowest = report["parts_ms"]["total"]["p99"]
    if options.budget is not None and (slowest > options.budget or lost > len(times) / 100):
        return fail(f"over the budget of {options.budget:g} ms: p99 {slowest:.1f} ms, {lost} lost")
    return 0


def _engine_options(options: Namespace, scratch: Path) -> dict[str, Any]:
    names = "device input channel model method lag exact_search".split()
    given = {name: getattr(options, name) for name in names}
    if not (options.device or options.input):  # the demo's speech, at a microphone's usual rate
        speech = np.resize(
            read_audio(DEMO_CLIP).repeat(3), int(48_000 * min(options.seconds, 3600))
        )
        given["input"] = scratch / "speech.wav"
        with wave.open(str(given["input"]), "wb") as file:
            file.setparams((1, 2, 48_000, 0, "NONE", ""))
            file.writeframes((32_767 * speech).astype(np.int16).tobytes())
    return given | {"stall": options.inject}


def _table(report: dict[str, Any]) -> str:
    lines = [f"{report['frames']} frames of {report['source']} at {report['sample_rate']} Hz", ""]
    lines.append(f"{'ms':22}{'p50':>8}{'p99':>8}{'max':>8}")
    for name, figures in report["parts_ms"].items():
        lines.append(
            f"{name.replace('_', ' '):22}" + "".join(f"{v:8.2f}" for v in figures.values())
        )
    lines += [
        "",
        "missed deadlines: {missed_deadlines} (lost, or later than {deadline_ms:g} ms)\n"
        "look-ahead: {delay_ms:g} ms stated, {measured_look_ahead_ms:.2f} ms by experiment".format(
            **report
        ),
    ]
    if stated := report.get("device_stated_latency_ms"):
        lines.append(
            "not seen: the converter, driver and sound server before PortAudio's callback "
            f"(PortAudio states {stated:.0f} ms for them and its own buffers)"
        )
    return "\n".join(lines)
