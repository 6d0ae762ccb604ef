"""The sinks that an option turns on, for `live` and `listen` alike."""

from argparse import ArgumentParser, Namespace

from stream_inv.cli.options.values import number
from stream_inv.sinks.protocol import Sink
from stream_inv.sinks.udp import UdpSender


def add_sinks(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("animation engines").add_argument
    add("--vmc", metavar="HOST:PORT", help="send VMC, as to 127.0.0.1:39539")
    others = "also vrm1, arkit-camel, visemes, tongue"
    add("--vmc-names", default="vrm0,arkit", metavar="SETS", help=others)
    add("--livelink", metavar="HOST:PORT", help="send Live Link Face, as to 127.0.0.1:11111")
    add("--subject", default="stream-inv", metavar="NAME", help="the Live Link subject")
    add("--fps", type=number(int, 1, 100), default=60, metavar="N", help="updates a second (60)")


def open_sinks(options: Namespace) -> list[Sink]:
    """Each is imported only if it is wanted: `listen` must start before the frames do."""
    sinks: list[Sink] = []
    if options.vmc:
        from stream_inv.animation.vmc import Vmc

        sets = tuple(options.vmc_names.lower().replace(",", " ").split())
        sinks.append(UdpSender(options.vmc, Vmc(sets), options.fps))
    if options.livelink:
        from stream_inv.animation.livelink import LiveLink

        sinks.append(
            UdpSender(options.livelink, LiveLink(options.subject, options.fps), options.fps)
        )
    return sinks
