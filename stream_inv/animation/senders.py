"""Sends blendshapes over UDP at a steady rate, whether or not anyone receives them."""

import socket
from collections.abc import Callable, Sequence
from contextlib import suppress

from stream_inv.animation.shapes import Blendshapes
from stream_inv.arrays import Array
from stream_inv.engine.frames import Frames
from stream_inv.errors import InputError

Encode = Callable[[Array, float], bytes]  # weights and seconds to one datagram


class Senders:
    """Each target is HOST:PORT and its protocol. `rate` updates go out per second of the stream."""

    def __init__(
        self, shapes: Blendshapes, targets: Sequence[tuple[str, Encode]], rate: int
    ) -> None:
        addresses = [_resolve(target) for target, _ in targets]
        self._links = []
        for (family, address), (_, encode) in zip(addresses, targets, strict=True):
            link = socket.socket(family, socket.SOCK_DGRAM)
            link.setblocking(False)
            self._links.append((link, address, encode))
        self._shapes, self._rate = shapes, rate
        self._tick = -1

    def __enter__(self) -> "Senders":
        return self

    def __exit__(self, *_: object) -> None:
        for _repeat in range(3):  # this decides how the face is left, and UDP can lose it
            self._send(self._shapes.rest, self._tick + 1)
        for link, _address, _encode in self._links:
            link.close()

    def update(self, frames: Frames, force: bool = False) -> None:
        """Send the newest of `frames` if an update has fallen due."""
        if self._links and len(frames):
            tick = int(frames.last_time * self._rate + 1e-6)
            if tick > self._tick or force:
                self._send(self._shapes(frames)[-1], max(tick, self._tick + 1))

    def _send(self, weights: Array, tick: int) -> None:
        self._tick = tick
        for link, address, encode in self._links:
            with suppress(OSError):
                link.sendto(encode(weights, tick / self._rate), address)


def _resolve(target: str) -> tuple[socket.AddressFamily, tuple[object, ...]]:
    host, _, port = target.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 65536):
        raise InputError(f"{target!r} is not HOST:PORT, as in 127.0.0.1:39539")
    try:
        found = socket.getaddrinfo(host.strip("[]"), int(port), type=socket.SOCK_DGRAM)
    except (OSError, UnicodeError):
        raise InputError(f"cannot find the host {host!r}") from None
    family, *_, address = min(found, key=lambda entry: entry[0])  # receivers mostly listen on IPv4
    return family, address
