"""Measures what a subscriber in another process gets from a real `stream-inv live`."""

import time
from typing import Any

import numpy as np

from stream_inv.arrays import Array
from stream_inv.audio.files import read_audio
from stream_inv.audio.sources import DEMO_CLIP
from stream_inv.engine.inverter import Inverter
from stream_inv.errors import InputError
from stream_inv.frontend.resampler import RATE, resampler_delay_ms
from stream_inv.serving.live_process import Live
from stream_inv.serving.subscriber import Subscriber

PARTS = ("block wait", "resampler", "window", "lag", "compute", "transport")


def engine(**options: Any) -> Live:
    """One on a free loopback port that waits for a subscriber, and stamps its frames."""
    ours = {"bind": "tcp://127.0.0.1:*", "wait_for_subscriber": True, "stamps": True}
    return Live(report=lambda _: None, **ours, **options)


def collect(endpoint: str, seconds: float) -> tuple[Array, int, int]:
    """Each frame's instant, block due, sent and received times in ms; frames lost; sample rate.

    The first two come from the audio's schedule, not from when the engine got round to it, so a
    stall counts against every frame that it delays.
    """
    rows, numbers = [], []
    with Subscriber(endpoint) as subscriber:
        while (frame := subscriber.receive(timeout=10)) and frame.time < seconds:
            received = time.perf_counter_ns() // 1000
            if frame.stamps_us:  # the last frames of a file wait for no audio, and have none
                origin, due, sent = frame.stamps_us
                rows.append((origin + round(1e6 * frame.time), due, sent, received))
                numbers.append(round(frame.time * (subscriber.meta or {})["frame_rate"]))
        if not (rows and subscriber.meta):
            raise InputError("no frame arrived from the engine")
        lost = numbers[-1] - numbers[0] + 1 - len(numbers)
        return np.array(rows) / 1000, lost, subscriber.meta["sample_rate"]


def split(times: Array, inverter: Inverter) -> dict[str, Array]:
    """Each frame's delay in ms, part by part, and in total."""
    instant, due, sent, received = times.T
    fixed = (resampler_delay_ms(inverter.sample_rate), inverter.window_ms / 2, inverter.lag_ms)
    parts = [due - instant - inverter.delay_ms, *(np.full(len(times), part) for part in fixed)]
    named = dict(zip(PARTS, [*parts, sent - due, received - sent], strict=True))
    return named | {"compute and transport": received - due, "total": received - instant}


def measured_look_ahead_ms(inverter: Inverter) -> float:
    """How far past a frame's instant a change to the audio can still reach it, by bisection."""
    rate, speech = inverter.sample_rate, read_audio(DEMO_CLIP)
    speech = np.interp(np.arange(0, 3 * RATE, RATE / rate), np.arange(len(speech)), speech)
    frame = int(inverter.invert(speech).outputs["speech"][:-10].argmax())  # a still mouth hides it
    instant = round(frame / inverter.frame_rate * rate)
    length = instant + round((max(inverter.delay_ms, 0) + 200) * rate / 1000)
    # Loud noise against faint speech, so that even the window's far edge outweighs rounding.
    original, other = (
        np.resize(speech / 100, length),
        np.random.default_rng(0).uniform(-1, 1, length),
    )

    def result(audio: Array) -> Array:
        frames = inverter.invert(audio)
        return np.append(frames.position[frame], frames.std[frame])

    unchanged, low, high = result(original), 0, length
    while low < high:  # the earliest sample from which everything may change unnoticed
        middle = (low + high) // 2
        same = np.array_equal(result(np.append(original[:middle], other[middle:])), unchanged)
        low, high = (low, middle) if same else (middle + 1, high)
    return 1000 * (low - instant) / rate
