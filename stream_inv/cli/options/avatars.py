"""VMC and Live Link, for `live`, `listen` and `serve`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from stream_inv.animation.playout import Playout
from stream_inv.arrays import Array
from stream_inv.cli.options.values import number
from stream_inv.serving import wire
from stream_inv.sinks.avatar import Avatar, Encode, Receiver
from stream_inv.sinks.cast import Cast, Turns
from stream_inv.sinks.udp import UdpSender

if TYPE_CHECKING:  # each is imported only if it is wanted: `listen` must start before the frames do
    from stream_inv.animation.shapes import Blendshapes
    from stream_inv.audio.speaker import Speaker
    from stream_inv.engine.inverter import Inverter
    from stream_inv.sinks.look_ahead import LookAhead


def add_avatars(parser: ArgumentParser, *, many_streams: bool = False) -> None:
    add = parser.add_argument_group("animation engines").add_argument
    vmc = "send VMC, as to 127.0.0.1:39539"
    if many_streams:
        add("--vmc", action="append", default=[], metavar="[STREAM=]HOST:PORT", help=vmc)
    else:
        add("--vmc", metavar="HOST:PORT", help=vmc)
    others = "default: vrm0; also vrm1, arkit, arkit-camel, visemes, tongue"
    add("--vmc-names", default="vrm0", metavar="SETS", help=others)
    add("--livelink", metavar="HOST:PORT", help="send Live Link Face, as to 127.0.0.1:11111")
    if not many_streams:
        add("--subject", default="stream-inv", metavar="NAME", help="the Live Link subject")
    add("--fps", type=number(int, 1, 100), default=60, metavar="N", help="updates a second (60)")
    later = "move the mouth this much later, to match a player elsewhere"
    add("--offset", type=number(float, -1000, 10_000), metavar="MS", help=later)


def open_receivers(options: Namespace) -> list[Receiver]:
    receivers: list[Receiver] = []
    if options.vmc:
        receivers.append((_vmc(options), UdpSender(options.vmc)))
    if options.livelink:
        receivers.append((_live_link(options, options.subject), UdpSender(options.livelink)))
    return receivers


def open_avatar(
    options: Namespace,
    receivers: list[Receiver],
    look_ahead: LookAhead | None = None,
    speaker: Speaker | None = None,
    *,
    live: bool = False,
) -> list[Avatar]:
    """None or one. A `live` source keeps real time itself."""
    if not (receivers or speaker):
        return []
    pinned = bool(speaker) or options.offset is not None
    playout = Playout[Array]((options.offset or 0) / 1000, live=live and not speaker, pinned=pinned)
    return [Avatar(receivers, options.fps, playout, look_ahead, speaker)]


def look_ahead_maker(
    make_inverter: Callable[..., Inverter], shapes: Blendshapes
) -> Callable[[], LookAhead | None]:
    from stream_inv.sinks.look_ahead import LAG_MS, LookAhead

    if make_inverter().lag_ms >= LAG_MS:
        return lambda: None
    make_inverter(lag_ms=LAG_MS)  # the first takes a moment
    return partial(LookAhead, make_inverter, shapes)


def open_cast(
    options: Namespace, make_inverter: Callable[..., Inverter], shapes: Blendshapes
) -> Cast:
    """A server's avatars. Each stream is a Live Link subject of its own name."""
    if not (options.vmc or options.livelink):
        return Cast(lambda _: [])
    faces: dict[str, list[Turns]] = {}  # by stream; under "", for those that are not named
    for given in options.vmc:
        stream, named, target = given.rpartition("=")
        if named:
            wire.topic("frame", stream)
        faces.setdefault(stream, []).append(Turns(UdpSender(target), options.fps))
    live_link = UdpSender(options.livelink) if options.livelink else None
    make_look_ahead = look_ahead_maker(make_inverter, shapes)
    _vmc(options)  # bad names are refused now

    def avatars(stream: str) -> list[Avatar]:
        own = faces.get(stream) or faces.get("", [])
        receivers: list[Receiver] = [(_vmc(options), partial(face.send, stream)) for face in own]
        receivers += [(_live_link(options, stream), live_link)] if live_link else []
        return open_avatar(options, receivers, make_look_ahead())

    return Cast(avatars)


def _vmc(options: Namespace) -> Encode:
    from stream_inv.animation.vmc import Vmc

    return Vmc(tuple(options.vmc_names.lower().replace(",", " ").split()))


def _live_link(options: Namespace, subject: str) -> Encode:
    from stream_inv.animation.livelink import LiveLink

    return LiveLink(subject, options.fps)
