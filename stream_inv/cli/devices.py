"""`stream-inv devices`."""

from argparse import ArgumentParser, Namespace

from stream_inv.audio.microphone import list_microphones
from stream_inv.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    pass


def run(options: Namespace) -> None:
    found = list_microphones()
    if not found:
        raise InputError("no microphone was found")
    for device in found:
        details = f"{device['system']}, {device['channels']} channels, {device['rate']} Hz"
        print(f"{'*' if device['default'] else ' '} {device['name']}  ({details})")
