"""Sends blendshapes over UDP at a steady rate, whether or not anyone receives them."""

import socket
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from stream_inv.animation.vocabulary import NAMES
from stream_inv.arrays import Array
from stream_inv.errors import InputError
from stream_inv.sinks.protocol import Movement

Encode = Callable[[Array, float], bytes]  # weights and seconds to one datagram
_REST = np.array([float(name == "viseme_sil") for name in NAMES])


class UdpSender:
    """`target` is HOST:PORT. `rate` updates go out for each second of the stream."""

    needs_shapes = True

    def __init__(self, target: str, encode: Encode, rate: int) -> None:
        family, self._address = _resolve(target)
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._encode, self._rate, self._tick = encode, rate, -1

    def write(self, movement: Movement) -> None:
        """Send the newest frame if an update has fallen due, or if audio was lost before it."""
        tick = movement.time_us[-1] * self._rate // 1_000_000
        if (tick > self._tick or movement.gap) and movement.weights is not None:
            self._send(movement.weights[-1], max(tick, self._tick + 1))

    def close(self) -> None:
        for _ in range(3):  # this decides how the face is left, and UDP can lose it
            self._send(_REST, self._tick + 1)
        self._socket.close()

    def _send(self, weights: Array, tick: int) -> None:
        self._tick = tick
        with suppress(OSError):
            self._socket.sendto(self._encode(weights, tick / self._rate), self._address)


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
