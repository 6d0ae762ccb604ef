"""Sends datagrams, whether or not anyone receives them."""

import socket
from contextlib import suppress

from stream_inv.errors import InputError


class UdpSender:
    """`target` is HOST:PORT."""

    def __init__(self, target: str) -> None:
        family, self._address = _resolve(target)
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._socket.setblocking(False)

    def __call__(self, datagram: bytes) -> None:
        with suppress(OSError):
            self._socket.sendto(datagram, self._address)


def _resolve(target: str) -> tuple[socket.AddressFamily, tuple[object, ...]]:
    host, _, port = target.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 65536):
        raise InputError(f"{target!r} is not HOST:PORT, as in 127.0.0.1:39539")
    try:
        found = socket.getaddrinfo(host.strip("[]"), int(port), type=socket.SOCK_DGRAM)
    except OSError, UnicodeError:
        raise InputError(f"cannot find the host {host!r}") from None
    family, *_, address = min(found, key=lambda entry: entry[0])  # receivers mostly listen on IPv4
    return family, address
