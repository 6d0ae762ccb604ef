"""Opening sockets safely: loopback unless there is a key, or the user chooses to go without."""

import ipaddress
import os
import socket
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import zmq

from stream_inv.errors import InputError
from stream_inv.serving.keys import KeyFile, read_key, start_authenticator

Socket = zmq.Socket[bytes]
_LINGER_MS = 300
_EVENTS, _READABLE = int(zmq.EVENTS), int(zmq.POLLIN)


@dataclass(frozen=True)
class Access:
    key: KeyFile = None  # a CURVE key pair; only those who hold the same file may connect
    insecure: bool = False


class Connection:
    """A socket with a context of its own, so that closing it delivers what is left and ends."""

    def __init__(self, kind: int, *, batched: bool = False, **options: int) -> None:
        """`batched` keeps ZeroMQ's own thread from taking a shared core for each message."""
        self._context = zmq.Context()
        if batched and hasattr(os, "SCHED_BATCH"):
            self._context.set(zmq.THREAD_SCHED_POLICY, os.SCHED_BATCH)
        self._kind, self._options = kind, {"linger": _LINGER_MS, **options}
        self._sockets: list[Socket] = []
        self.socket = self.another_socket()
        self._monitor: Socket | None = None
        self._connected: bool | None = None  # None until the first handshake

    def another_socket(self) -> Socket:
        """Like the first. `connect` connects it too, with a queue of its own."""
        self._sockets.append(made := self._context.socket(self._kind))
        for name, value in self._options.items():
            setattr(made, name, value)
        return made

    def bind(self, endpoint: str, access: Access) -> str:
        """Returns the endpoint, with the port that was chosen for `*`."""
        endpoint = endpoint.replace("://localhost:", "://127.0.0.1:")
        try:
            if access.key is not None:
                public, secret = read_key(access.key)
                start_authenticator(self._context, public)
                self.socket.curve_secretkey, self.socket.curve_server = secret, True
            elif "://" in endpoint and not (is_local(endpoint) or access.insecure):
                raise InputError(
                    f"{endpoint} would let other machines in: add --key FILE "
                    "(see stream-inv keygen), or --insecure to go without"
                )
            if endpoint.startswith("ipc://"):
                _check_vacant(endpoint)
            self.socket.ipv6 = "[" in endpoint
            self._attach(self.socket.bind, endpoint, "listen on")
        except InputError:
            self.close()
            raise
        return self.socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def connect(self, endpoint: str, key: KeyFile) -> None:
        try:
            for each in self._sockets:
                if key is not None:
                    each.curve_publickey, each.curve_secretkey = public, _ = read_key(key)
                    each.curve_serverkey = public
                each.ipv6 = "[" in endpoint
                self._attach(each.connect, endpoint, "connect to")
        except InputError:
            self.close()
            raise

    def readable(self) -> bool:
        return bool(self.socket.get(_EVENTS) & _READABLE)  # type: ignore[operator]

    def watch(self) -> None:
        """Before `connect`, to make `dropped` work."""
        self.socket.monitor(
            "inproc://monitor", zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED
        )
        self._monitor = self._context.socket(zmq.PAIR)
        self._monitor.rcvhwm = 0  # a full queue of events would stop ZeroMQ's thread
        self._monitor.connect("inproc://monitor")

    def dropped(self) -> bool:
        """Whether there was a peer, and there is none now."""
        while self._monitor and self._monitor.get(_EVENTS) & _READABLE:  # type: ignore[operator]
            # pyzmq's own parser imports asyncio, which delays every start by 50 ms.
            (event,) = struct.unpack_from("=H", self._monitor.recv_multipart()[0])
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED or self._connected:
                self._connected = event == zmq.EVENT_HANDSHAKE_SUCCEEDED
        return self._connected is False

    def close(self) -> None:
        if self._monitor and not self.socket.closed:
            self.socket.disable_monitor()
            self._monitor.close(linger=0)
        for each in self._sockets:
            each.close()
        self._context.term()

    def _attach(self, attach: Callable[[str], object], endpoint: str, doing: str) -> None:
        port = endpoint.rpartition(":")[2]
        if (
            endpoint.startswith("tcp:")
            and port != "*"
            and not (port.isdecimal() and int(port) < 65536)
        ):
            raise InputError(f"{endpoint} needs a port up to 65535, as in tcp://127.0.0.1:5555")
        try:
            attach(endpoint)
        except zmq.ZMQError as error:
            hint = "" if error.errno == zmq.EADDRINUSE else "; write it like tcp://127.0.0.1:5555"
            raise InputError(
                f"cannot {doing} {endpoint}: {zmq.strerror(error.errno or 0)}{hint}"
            ) from None


def is_local(endpoint: str) -> bool:
    scheme, _, address = endpoint.partition("://")
    try:
        host = address.rpartition(":")[0].strip("[]")
        return scheme == "ipc" or scheme == "tcp" and ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _check_vacant(endpoint: str) -> None:
    """ZeroMQ deletes whatever has the name. Only a socket that nobody listens on may go."""
    path = Path(endpoint.removeprefix("ipc://"))
    if not os.path.lexists(path):
        return
    if path.is_symlink() or not path.is_socket():
        raise InputError(f"cannot listen on {endpoint}: {path} exists, and is not a socket")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            return
        except OSError:
            pass
    raise InputError(f"cannot listen on {endpoint}: Address already in use")
