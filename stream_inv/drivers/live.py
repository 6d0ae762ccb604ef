"""The live loop: from a source, through the inverter, to subscribers and other sinks."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from threading import Event

import numpy as np

from stream_inv.animation.playout import MOST_WAITING_S
from stream_inv.animation.shapes import Blendshapes
from stream_inv.arrays import Array
from stream_inv.audio.gate import Gate
from stream_inv.audio.sources import Block, Lost, Source
from stream_inv.engine.frames import Frames
from stream_inv.engine.inverter import Inverter
from stream_inv.phonetics.variables import Tract
from stream_inv.serving import wire
from stream_inv.serving.publisher import Publisher
from stream_inv.sinks.fanout import Fanout
from stream_inv.sinks.protocol import Sink, backlog, followed, interrupt, methods
from stream_inv.sinks.zeromq import PublishedStream

_STATUS_S = 0.1
_GREETING_S = 0.045  # between frames the caches go cold, so each look for subscribers is dear
_DELIVERY_S = 0.0007  # for the frame just sent, whose threads may need this core
_SILENT_REPORTS = 15  # so many reports of exact zeros in a row are worth a hint
_SILENCE_HINT = (
    "the input is digital silence: is the microphone muted, or does this terminal lack "
    "permission to use it (macOS: System Settings, Privacy & Security, Microphone)?"
)


@dataclass
class Status:
    state: str = "running"  # or "silent", "muted" or "lost"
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
    """One run. It closes its sinks when it ends, and waits until they have shown all."""

    def __init__(
        self,
        source: Source,
        make_inverter: Callable[[int], Inverter],
        publisher: Publisher,
        shapes: Blendshapes,
        sinks: Sequence[Sink],
        display: Display,
        *,
        gate: Gate | None = None,
        stamps: bool = False,
        tract: Tract | None = None,
    ) -> None:
        self._source, self._make_inverter, self._publisher = source, make_inverter, publisher
        self._display, self._gate, self._stamps = display, gate, stamps
        self.inverter = make_inverter(source.rate)
        self._published = PublishedStream(publisher, wire.MAIN_STREAM, self.inverter, tract)
        self._sinks = [self._published, *sinks]
        self._fanout = Fanout(self._sinks, self.inverter.frame_rate, shapes)
        self._told = methods(self._sinks, "status")
        self.status, self.muted = Status(), False
        self._position = self._silent_reports = 0
        self._origin = 0.0  # when the stream's first sample existed
        self._gap = self._hinted = self._lost = self._silenced = False
        self._heard: list[Array] = []  # since the last report
        self._newest: Frames | None = None
        self._sent_at = 0.0  # when it was sent, on the stream's own clock

    def wait_for_subscriber(self, stop: Event, timeout: float = math.inf) -> None:
        deadline = time.perf_counter() + timeout
        while not (followed(self._sinks) or stop.is_set()) and time.perf_counter() < deadline:
            self._publisher.socket.poll(50)
            self._publisher.greet_subscribers()
        time.sleep(0.05)  # its other subscriptions may be on their way
        self._publisher.greet_subscribers()

    def mute(self, on: bool) -> None:
        """From any thread. Nobody hears the audio, and the frames are at rest."""
        self.muted = on

    def run(self, stop: Event, stall: float = 0.0) -> None:
        """`stall` seconds are wasted on each block, to give the latency harness a known delay."""
        try:
            with closing(self._fanout):
                self._follow(stop, stall)
            self._wait_for_sinks(stop, 0)
            if stop.is_set():
                self._interrupt()
        finally:
            interrupt(self._sinks)

    def _follow(self, stop: Event, stall: float) -> None:
        next_greeting = next_report = 0.0
        for event in self._source.events(self.inverter.samples_needed):
            if self.muted != self._silenced:
                self._switch_mute()
            if isinstance(event, Block):
                if stall:
                    time.sleep(stall)
                self._hear(event)
            elif isinstance(event, Lost):
                self._display.notice(f"{event.reason}; waiting for it to come back")
                self._break_off()
                self._lost = True
                self._report()
            elif event:
                self._break_off()
                self._interrupt()
            if stop.is_set():
                break
            if (now := time.perf_counter()) >= next_greeting:
                next_greeting = now + _GREETING_S
                self._publisher.greet_subscribers()
                if now >= next_report:
                    next_report = now + _STATUS_S - _GREETING_S / 2
                    time.sleep(_DELIVERY_S)
                    self._report()
                if not self._source.live:
                    self._wait_for_sinks(stop, MOST_WAITING_S / 2)
        self._send(self.inverter.flush())

    def _wait_for_sinks(self, stop: Event, most: float) -> None:
        while backlog(self._sinks) > most and not stop.is_set():
            time.sleep(0.02)
            self._publisher.greet_subscribers()
            if self.muted != self._silenced:
                self._switch_mute()

    def _switch_mute(self) -> None:
        self._silenced = not self._silenced
        self._display.notice("muted" if self._silenced else "no longer muted")
        if self._silenced:
            self._interrupt()

    def _interrupt(self) -> None:
        interrupt(self._sinks)
        self._publisher.send(wire.pack("reset", wire.MAIN_STREAM, {}))

    def _hear(self, block: Block) -> None:
        samples, rate, position, due = block.samples, block.rate, block.position, block.due
        if self._lost:
            self._display.notice(f"{self._source.name} is back")
            self._lost, self.inverter = False, self._make_inverter(rate)
            self.status.drops += 1
        if position > self._position or block.broken:
            self._send(self.inverter.skip(max(0, position - self._position)))
            self.status.drops += self._position > 0  # after a break it is counted already, or meant
            self._gap = True
        self._position = position + len(samples)
        self._origin = due - self._position / rate
        if self._silenced:
            samples = np.zeros(len(samples))
        self._heard.append(samples)
        if self._gate:
            samples = self._gate.push(samples, rate)
        for hear in self._fanout.listeners:
            hear(samples, rate, position)
        self._send(self.inverter.push(samples), due)

    def _break_off(self) -> None:
        """The last frames, and one at rest. The next audio skips to its own time."""
        if self._position:
            self._send(last := self.inverter.flush())
            self._gap, self._position = True, 0
            self._send(Frames.at_rest(self.inverter.model, last.first + len(last)))

    def _send(self, frames: Frames, due: float | None = None) -> None:
        if not len(frames.position):
            return
        if self._silenced:  # by itself the mouth can take 160 ms to close
            rest = Frames.at_rest(self.inverter.model, 0)
            frames.position[:], frames.speech[:] = rest.position, False
            frames.outputs[:] = rest.outputs
        stamps = [round(1e6 * self._origin), round(1e6 * due)] if self._stamps and due else None
        self._fanout.write(frames, self._gap, stamps)
        self._gap, self._newest = False, frames
        if due:
            self._sent_at = time.perf_counter() - self._origin

    def _report(self) -> None:
        status, power = self.status, 0.0
        if self._heard and not (self._lost or self._silenced):
            power = _power(np.concatenate(self._heard))
            self._silent_reports = 0 if power else self._silent_reports + 1
            if self._silent_reports == _SILENT_REPORTS and not self._hinted:
                self._hinted = True
                self._display.notice(_SILENCE_HINT)
        status.state = "silent" if self._silent_reports >= _SILENT_REPORTS else "running"
        if self._lost or self._silenced:
            status.state = "lost" if self._lost else "muted"
        if self._newest is not None and self._sent_at and not self._lost:
            status.delay_ms = 1000 * (self._sent_at - self._newest.last_time)
        status.level_db = round(10 * math.log10(power + 1e-12), 1)
        self._heard.clear()
        for tell in self._told:
            tell(vars(status))
        self._display.status(status, self._newest)


def _power(samples: Array) -> float:
    """Without any DC offset. It works in place."""
    if not len(samples):
        return 0.0
    samples -= samples[0]  # so that a constant gives exactly zero
    return max(float(samples.dot(samples) - samples.sum() ** 2 / len(samples)), 0) / len(samples)
