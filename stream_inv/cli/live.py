"""`live` and `devices`."""

import sys
from argparse import Namespace
from contextlib import ExitStack, closing
from pathlib import Path

from stream_inv.animation.livelink import LiveLink
from stream_inv.animation.senders import Encode, Senders
from stream_inv.animation.vmc import Vmc
from stream_inv.audio.microphone import Microphone, list_microphones
from stream_inv.audio.pcm_stream import PcmFormat
from stream_inv.audio.sources import PacedFile, Pipe, Source
from stream_inv.cli.console import say, stop_on_signal
from stream_inv.cli.shared import blendshapes, inverter_maker
from stream_inv.drivers.live import Display, Session, Status
from stream_inv.engine.frames import Frames
from stream_inv.errors import InputError
from stream_inv.serving.publisher import Publisher
from stream_inv.serving.sockets import Access


class StatusLine(Display):
    """Redrawn in place on a terminal. Elsewhere only its last state is written."""

    def __init__(self) -> None:
        self._terminal, self._text, self._shown = sys.stderr.isatty(), "", 0

    def notice(self, text: str) -> None:
        self._draw("")
        say(text)

    def status(self, status: Status, frames: Frames | None) -> None:
        meter = "#" * round(min(max(status.level_db + 60, 0), 60) / 3)
        delay = "-" if status.delay_ms is None else f"{status.delay_ms:.1f} ms"
        self._text = (
            f"level {status.level_db:4.0f} dB [{meter:20}]  delay {delay}  drops {status.drops}"
        )
        self._draw(self._text + ("" if status.state == "running" else f"  {status.state}"))

    def close(self) -> None:
        if self._text:
            self.notice(self._text)

    def _draw(self, text: str) -> None:
        if self._terminal:
            print(f"\r{text:{self._shown}}\r", end="", file=sys.stderr, flush=True)
            self._shown = len(text)


def live(options: Namespace) -> None:
    make_inverter = inverter_maker(options)
    shapes = blendshapes(options, make_inverter())
    targets: list[tuple[str, Encode]] = []
    if options.vmc:
        targets.append(
            (options.vmc, Vmc(tuple(options.vmc_names.lower().replace(",", " ").split())))
        )
    if options.livelink:
        targets.append((options.livelink, LiveLink(options.subject, options.fps)))
    with ExitStack() as stack:
        publisher = stack.enter_context(
            Publisher(options.bind, Access(options.key, options.insecure))
        )
        senders = stack.enter_context(Senders(shapes, targets, options.fps))
        source = stack.enter_context(closing(_source(options)))
        stop, line = stop_on_signal(), stack.enter_context(closing(StatusLine()))
        session = Session(
            source, make_inverter, publisher, shapes, senders, line, stamps=options.stamps
        )
        heard, delay = f"{source.name} ({source.rate} Hz)", session.inverter.delay_ms
        say(f"publishing {heard} on {publisher.endpoint}, delay {delay:g} ms")
        if options.view:
            from stream_inv.view.server import ViewServer

            view = stack.enter_context(
                ViewServer(publisher.endpoint, options.port, key=options.key)
            )
            say(f"the view is at {view.url}")
            if not options.no_browser and view.open_browser() and options.input:
                session.wait_for_subscriber(stop, timeout=10)
        if options.wait_for_subscriber:
            session.wait_for_subscriber(stop)
        session.run(stop, options.stall / 1000)


def devices(_: Namespace) -> None:
    found = list_microphones()
    if not found:
        raise InputError("no microphone was found")
    for device in found:
        details = f"{device['system']}, {device['channels']} channels, {device['rate']} Hz"
        print(f"{'*' if device['default'] else ' '} {device['name']}  ({details})")


def _source(options: Namespace) -> Source:
    if options.input == "-":
        raw = PcmFormat(options.rate, options.channels, options.encoding) if options.rate else None
        return Pipe(raw, options.channel)
    if options.rate:
        raise InputError("--rate describes raw PCM, so it goes with --input -")
    if options.input:
        return PacedFile(Path(options.input), options.channel)
    return Microphone(options.device, options.channel)
