"""`stream-inv live`."""

import gc
from argparse import SUPPRESS, ArgumentParser, Namespace
from contextlib import ExitStack, closing
from pathlib import Path

from stream_inv.audio.gate import Gate
from stream_inv.audio.microphone import Microphone
from stream_inv.audio.pcm import MAX_CHANNELS
from stream_inv.audio.pcm_stream import ENCODINGS, PcmFormat
from stream_inv.audio.sources import PacedFile, Pipe, Source
from stream_inv.audio.speaker import Speaker
from stream_inv.cli.console import Console
from stream_inv.cli.controls import watch_mute_key, watch_parent
from stream_inv.cli.options.audio import add_source
from stream_inv.cli.options.avatars import (
    add_avatars,
    look_ahead_maker,
    open_avatar,
    open_receivers,
)
from stream_inv.cli.options.experiments import add_experiments, open_experiments
from stream_inv.cli.options.model import add_model, inverter_maker
from stream_inv.cli.options.network import add_page, add_publishing
from stream_inv.cli.options.shapes import add_shapes, blendshapes
from stream_inv.cli.options.values import number
from stream_inv.cli.options.variables import tract_from
from stream_inv.cli.options.web import add_web, open_web
from stream_inv.drivers.live import Display, Session, Status
from stream_inv.engine.frames import Frames
from stream_inv.errors import InputError
from stream_inv.serving.publisher import Publisher
from stream_inv.serving.sockets import Access
from stream_inv.serving.wire import MAIN_STREAM
from stream_inv.sinks.protocol import Sink
from stream_inv.sinks.zeromq import describe


def add_arguments(parser: ArgumentParser) -> None:
    for add_group in (add_source, add_model, add_publishing, add_shapes, add_avatars, add_page):
        add_group(parser)
    add_web(parser)
    add_experiments(parser)
    add = parser.add_argument
    add("--wait-for-subscriber", action="store_true", help="start when someone listens")
    add("--view", action="store_true", help="open the browser view")
    add("--play", action="store_true", help="sound the --input, in time with the mouth")
    quiet = "ignore sound under this level, as -40; Enter mutes"
    add("--gate", type=number(float, -120, 0), metavar="DB", help=quiet)
    add("--rate", type=int, metavar="HZ", help="of raw PCM on standard input")
    add("--encoding", choices=ENCODINGS, default="s16le", help="of raw PCM (default: s16le)")
    add("--channels", type=number(int, 1, MAX_CHANNELS), default=1, metavar="N", help="of raw PCM")
    add("--stamps", action="store_true", help="add each frame's timing, as latency does")
    add("--stall", type=number(float, 0, 1000), default=0, help=SUPPRESS)
    add("--attached", action="store_true", help=SUPPRESS)


def run(options: Namespace) -> None:
    if options.play and not options.input:
        raise InputError("--play goes with --input: a microphone would hear itself")
    with ExitStack() as stack:
        microphone = None
        if not (options.input or options.rate):  # its process starts while the model loads
            microphone = stack.enter_context(closing(Microphone(options.device, options.channel)))
        make_inverter = inverter_maker(options)
        shapes = blendshapes(options, make_inverter())
        tract = tract_from(options, make_inverter().model)
        receivers = open_receivers(options)
        make_look_ahead = look_ahead_maker(make_inverter, shapes) if receivers else lambda: None
        access, console = Access(options.key, options.insecure), Console()
        publisher = stack.enter_context(Publisher(options.bind, access, console.stop))
        web, view = stack.enter_context(open_web(options)), None
        if options.view:
            from stream_inv.view import page

            page.add_page(view := stack.enter_context(page.open_server(options.port)))
        for server in filter(None, (web, view)):
            secret = server.guard_sound()  # the view's, if there is one
            server.start(make_inverter, shapes)
        # A signal can still cut this short.
        source = microphone.wait() if microphone else stack.enter_context(closing(_input(options)))
        speaker = None
        if options.play:
            speaker = stack.enter_context(closing(Speaker(source.rate, console.say)))
        look_ahead = None if source.live else make_look_ahead()
        sinks = list[Sink](open_avatar(options, receivers, look_ahead, speaker, live=source.live))
        meta = describe(make_inverter(source.rate)) | {"live": source.live}
        for server in filter(None, (web, view)):
            sinks.append(server.feed(MAIN_STREAM, meta, lambda on: session.mute(on)))
        sinks += open_experiments(options, make_inverter(), tract, console.say)
        stack.enter_context(console)
        display, gate = _StatusLine(console), None if options.gate is None else Gate(options.gate)
        session = Session(
            source,
            make_inverter,
            publisher,
            shapes,
            sinks,
            display,
            gate=gate,
            stamps=options.stamps or bool(options.lsl),
            tract=tract,
        )
        heard, delay = f"{source.name} ({source.rate} Hz)", session.inverter.delay_ms
        said = f"publishing {heard} on {publisher.endpoint}, delay {delay:g} ms"
        console.say(f"{said}; the web is at {web.url}" if web else said)
        if options.attached:
            watch_parent(console.stop)
        if view:
            console.say(f"the view is at {page.address(view, options.port, secret)}")
            if (
                not options.no_browser
                and page.open_browser(f"{view.url}#{secret}")
                and options.input
            ):
                session.wait_for_subscriber(console.stop, timeout=10)
        if options.wait_for_subscriber:
            session.wait_for_subscriber(console.stop)
        watch_mute_key(lambda: session.mute(not session.muted))
        gc.freeze()  # so that no collection holds up a frame to walk the imported modules
        session.run(console.stop, options.stall / 1000)


class _StatusLine(Display):
    def __init__(self, console: Console) -> None:
        self._console = console

    def notice(self, text: str) -> None:
        self._console.say(text)

    def status(self, status: Status, frames: Frames | None) -> None:
        meter = "#" * round(min(max(status.level_db + 60, 0), 60) / 3)
        delay = "-" if status.delay_ms is None else f"{status.delay_ms:.1f} ms"
        text = f"level {status.level_db:4.0f} dB [{meter:20}]  delay {delay}  drops {status.drops}"
        self._console.status(text if status.state == "running" else f"{text}  {status.state}")


def _input(options: Namespace) -> Source:
    if options.input == "-":
        raw = PcmFormat(options.rate, options.channels, options.encoding) if options.rate else None
        return Pipe(raw, options.channel)
    if options.rate:
        raise InputError("--rate describes raw PCM, so it goes with --input -")
    return PacedFile(Path(options.input), options.channel)
