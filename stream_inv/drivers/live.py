"""The live loop: from a source, through the inverter, to subscribers and animation engines."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event

import numpy as np

from stream_inv.animation.senders import Senders
from stream_inv.animation.shapes import Blendshapes
from stream_inv.arrays import Array
from stream_inv.audio.pcm import to_mono
from stream_inv.audio.sources import Block, Lost, Source
from stream_inv.engine.frames import Frames
from stream_inv.engine.inverter import Inverter
from stream_inv.serving.publisher import Publisher
from stream_inv.serving.wire import MAIN_STREAM

_STATUS_S = 0.1
_SILENT_REPORTS = 15  # so many reports of exact zeros in a row are worth a hint
_SILENCE_HINT = (
    "the input is digital silence: is the microphone muted, or does this terminal lack "
    "permission to use it (macOS: System Settings, Privacy & Security, Microphone)?"
)


@dataclass
class Status:
    state: str = "running"  # or "silent", or "lost"
    level_db: float = -120.0  # RMS below full scale
    delay_ms: float | None = None  # of the newest frame, from its instant until it was sent
    drops: int = 0  # gaps in the audio


class Display:
    """What a session tells its user. This one shows nothing."""

    def notice(self, text: str) -> None:
        pass

    def status(self, status: Status, frames: Frames | None) -> None:
        pass


class Session:
    def __init__(
        self,
        source: Source,
        make_inverter: Callable[[int], Inverter],
        publisher: Publisher,
        shapes: Blendshapes,
        senders: Senders,
        display: Display,
        *,
        stamps: bool = False,
    ) -> None:
        self._source, self._make_inverter, self._publisher = source, make_inverter, publisher
        self._senders, self._display, self._stamps = senders, display, stamps
        self.inverter = make_inverter(source.rate)
        self.outlet = publisher.open(MAIN_STREAM, self.inverter, shapes)
        self.status = Status()
        self._position = self._silent_reports = 0
        self._origin = 0.0  # when the stream's first sample existed
        self._gap = self._hinted = False
        self._heard: list[Array] = []  # since the last report
        self._newest: Frames | None = None

    def wait_for_subscriber(self, stop: Event, timeout: float = math.inf) -> None:
        deadline = time.monotonic() + timeout
        while not (self.outlet.followed or stop.is_set()) and time.monotonic() < deadline:
            self._publisher.socket.poll(50)
            self._publisher.attend()
        time.sleep(0.05)  # its other subscriptions may be on their way
        self._publisher.attend()

    def run(self, stop: Event, stall: float = 0.0) -> None:
        """`stall` seconds are wasted on each block, to give the latency harness a known delay."""
        next_report = 0.0
        try:
            for event in self._source.events(self.inverter.samples_needed):
                if isinstance(event, Block):
                    if stall:
                        time.sleep(stall)
                    self._hear(event)
                elif isinstance(event, Lost):
                    self._lose(event.reason)
                if stop.is_set():
                    break
                self._publisher.attend()
                if (now := time.perf_counter()) >= next_report:
                    next_report = now + _STATUS_S
                    self._report()
            self._send(self.inverter.flush())
        finally:
            self.outlet.end()

    def _hear(self, block: Block) -> None:
        if self.status.state == "lost":
            self._display.notice(f"{self._source.name} is back")
            self.status.state, self.inverter = "running", self._make_inverter(block.rate)
            self._position = 0
        if block.position > self._position or block.broken:
            self._send(self.inverter.skip(max(0, block.position - self._position)))
            self.status.drops, self._gap = self.status.drops + 1, True
        self._position = block.position + len(block.samples)
        self._origin = block.due - self._position / block.rate
        self._send(self.inverter.push(block.samples), block.due)
        self._heard.append(block.samples)

    def _lose(self, reason: str) -> None:
        self._display.notice(f"{reason}; waiting for it to come back")
        last = self.inverter.flush()
        self._send(last)
        self.status.state, self._gap = "lost", True
        rest = Frames.at_rest(self.inverter.model, last.first + len(last))
        self._send(rest)
        self._senders.update(rest, force=True)
        self._report()

    def _send(self, frames: Frames, due: float | None = None) -> None:
        if not len(frames):
            return
        stamps = [round(1e6 * self._origin), round(1e6 * due)] if self._stamps and due else None
        self.outlet.publish(frames, self._gap, stamps)
        self._senders.update(frames)
        self._gap, self._newest = False, frames
        if due:
            self.status.delay_ms = 1000 * (time.perf_counter() - self._origin - frames.last_time)

    def _report(self) -> None:
        status, power = self.status, 0.0
        if self._heard and status.state != "lost":
            samples = to_mono(np.concatenate(self._heard))
            power = float(samples.var()) if len(samples) else 0.0
            self._silent_reports = 0 if power else self._silent_reports + 1
            status.state = "silent" if self._silent_reports >= _SILENT_REPORTS else "running"
            if self._silent_reports == _SILENT_REPORTS and not self._hinted:
                self._hinted = True
                self._display.notice(_SILENCE_HINT)
        status.level_db = round(10 * math.log10(power + 1e-12), 1)
        self._heard.clear()
        self.outlet.status(vars(status))
        self._display.status(status, self._newest)
