"""Where the audio comes from."""

from argparse import ArgumentParser

from stream_inv.audio.pcm import MAX_CHANNELS
from stream_inv.cli.options.values import number


def add_channel(parser: ArgumentParser) -> None:
    channel = number(int, 1, MAX_CHANNELS)
    parser.add_argument("--channel", type=channel, metavar="N", help="from 1 (default: a mix)")


def add_source(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--device", metavar="NAME", help="a microphone's name, or part of it")
    add("--input", metavar="FILE|-", help="a file at real-time pace, or - for standard input")
    add_channel(parser)
