"""Opening sockets safely: loopback unless there is a key, or the user chooses to go without."""

import ipaddress
import os
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import zmq

from stream_inv.errors import InputError

Socket = zmq.Socket[bytes]
KeyFile = str | PathLike[str] | None
_LINGER_MS = 300


@dataclass(frozen=True)
class Access:
    key: KeyFile = None  # a CURVE key pair; only those who hold the same file may connect
    insecure: bool = False


class Connection:
    """A socket with a context of its own, so that closing it delivers what is left and ends."""

    def __init__(self, kind: int, *, batched: bool = False, **options: int) -> None:
        """`batched` keeps ZeroMQ's own thread from taking a shared core for each message."""
        self._context = zmq.Context()
        self._doorkeeper: Any = None
        if batched and hasattr(os, "SCHED_BATCH"):
            self._context.set(zmq.THREAD_SCHED_POLICY, os.SCHED_BATCH)
        self.socket: Socket = self._context.socket(kind)
        for name, value in {"linger": _LINGER_MS, **options}.items():
            setattr(self.socket, name, value)

    def bind(self, endpoint: str, access: Access) -> str:
        """Returns the endpoint, with the port that was chosen for `*`."""
        endpoint = endpoint.replace("://localhost:", "://127.0.0.1:")
        try:
            if access.key is not None:
                self._require_key(*read_key(access.key))
            elif "://" in endpoint and not (is_local(endpoint) or access.insecure):
                raise InputError(
                    f"{endpoint} would let other machines in: add --key FILE "
                    "(see stream-inv keygen), or --insecure to go without"
                )
            self._attach(self.socket.bind, endpoint, "listen on")
        except InputError:
            self.close()
            raise
        return self.socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def connect(self, endpoint: str, key: KeyFile) -> None:
        try:
            if key is not None:
                self.socket.curve_publickey, self.socket.curve_secretkey = public, _ = read_key(key)
                self.socket.curve_serverkey = public
            self._attach(self.socket.connect, endpoint, "connect to")
        except InputError:
            self.close()
            raise

    def close(self) -> None:
        self.socket.close()
        if self._doorkeeper:
            self._doorkeeper.stop()
        self._context.term()

    def _attach(self, attach: Any, endpoint: str, doing: str) -> None:
        port = endpoint.rpartition(":")[2]
        if (
            endpoint.startswith("tcp:")
            and port != "*"
            and not (port.isdigit() and int(port) < 65536)
        ):
            raise InputError(f"{endpoint} needs a port up to 65535, as in tcp://127.0.0.1:5555")
        try:
            self.socket.ipv6 = "[" in endpoint
            attach(endpoint)
        except zmq.ZMQError as error:
            hint = "" if error.errno == zmq.EADDRINUSE else "; write it like tcp://127.0.0.1:5555"
            raise InputError(
                f"cannot {doing} {endpoint}: {zmq.strerror(error.errno or 0)}{hint}"
            ) from None

    def _require_key(self, public: bytes, secret: bytes) -> None:
        from zmq.auth.thread import ThreadAuthenticator

        class SameKey:
            def callback(self, _domain: str, key: bytes) -> bool:
                return key == public

        self._doorkeeper = ThreadAuthenticator(self._context)
        self._doorkeeper.start()
        self._doorkeeper.configure_curve_callback("*", SameKey())
        self.socket.curve_secretkey, self.socket.curve_server = secret, True


def is_local(endpoint: str) -> bool:
    scheme, _, address = endpoint.partition("://")
    try:
        host = address.rpartition(":")[0].strip("[]")
        return scheme == "ipc" or scheme == "tcp" and ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def write_key(path: Path) -> None:
    """A new key pair in ZeroMQ's certificate format, which only its owner can read."""
    public, secret = (key.decode() for key in zmq.curve_keypair())
    with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(f'curve\n    public-key = "{public}"\n    secret-key = "{secret}"\n')


def read_key(path: str | PathLike[str]) -> tuple[bytes, bytes]:
    from zmq.auth import load_certificate

    try:
        public, secret = load_certificate(os.fspath(path))
        if secret and zmq.curve_public(secret) == public:
            return public, secret
    except (OSError, ValueError, IndexError, zmq.ZMQError):
        pass
    raise InputError(f"{path} is not a key file; make one with stream-inv keygen")
