"""CURVE keys: their files, and letting in only those who hold one."""

import os
import threading
from os import PathLike
from pathlib import Path

import zmq
from zmq.utils import z85

from stream_inv.errors import InputError
from stream_inv.files import open_private

KeyFile = str | PathLike[str] | None


def write_key(path: Path) -> None:
    """A new key pair in ZeroMQ's certificate format, which only its owner can read."""
    with open_private(path) as file:
        file.write(b'curve\n    public-key = "%s"\n    secret-key = "%s"\n' % zmq.curve_keypair())


def read_key(path: str | PathLike[str]) -> tuple[bytes, bytes]:
    from zmq.auth import load_certificate

    try:
        public, secret = load_certificate(os.fspath(path))
        if secret and zmq.curve_public(secret) == public:
            return public, secret
    except OSError, ValueError, IndexError, zmq.ZMQError:
        pass
    raise InputError(f"{path} is not a key file; make one with stream-inv keygen")


def start_authenticator(context: zmq.Context[zmq.Socket[bytes]], public: bytes) -> None:
    """Answers ZAP (ZeroMQ RFC 27) until the context ends. pyzmq's own cannot run on Windows."""
    socket, allowed = context.socket(zmq.REP), [b"CURVE", z85.decode(public)]
    socket.linger = 0
    socket.bind("inproc://zeromq.zap.01")

    def answer() -> None:
        with socket:
            try:
                while True:
                    version, request, _domain, _address, _identity, *given = socket.recv_multipart()
                    status = b"200" if given == allowed else b"400"
                    socket.send_multipart([version, request, status, b"", b"", b""])
            except zmq.ContextTerminated:
                pass

    threading.Thread(target=answer, daemon=True).start()
