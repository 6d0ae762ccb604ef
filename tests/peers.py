"""The other end of the wire, written from docs/wire-format.md alone."""

import msgpack
import numpy as np
import zmq

from .conftest import ANY_PORT, wait_until

CHANNELS = ["jaw_x", "jaw_y"]


def message(topic, body):
    return f"{topic} ".encode() + msgpack.packb(body)


def audio_message(name, pcm, **more):
    return message(f"audio.{name}", {"rate": 16_000, "pcm": pcm} | more)


def raw_client(stack, endpoint):
    socket = stack.enter_context(stack.enter_context(zmq.Context()).socket(zmq.DEALER))
    socket.linger, socket.rcvtimeo = 0, 20_000
    socket.connect(endpoint)
    return socket


def position_of(seq):
    return np.sin(np.add.outer(seq, [0, 1.5]))


class ScriptedPublisher:
    """Sends what a test tells it to, when it is told to."""

    def __init__(self, endpoint=ANY_PORT, run="first", **options):
        self.context, self.run, self.sent = zmq.Context(), run, 0
        self.socket = self.context.socket(zmq.XPUB)
        for name, value in {"rcvtimeo": 30_000, "sndhwm": 0, "xpub_verbose": 1, **options}.items():
            setattr(self.socket, name, value)
        wait_until(lambda: self._bind(endpoint))
        self.endpoint = self.socket.last_endpoint.decode()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.vanish(0)

    def send(self, kind, **body):
        self.socket.send(message(f"{kind}.main", {"run": self.run} | body))

    def await_subscriber(self):
        """Ours subscribes to `end` on two connections."""
        missing = [b"\1end.main ", b"\1end.main ", b"\1meta.main ", b"\1frame.main "]
        while missing:
            if (subscription := self.socket.recv()) in missing:
                missing.remove(subscription)
        self.send("meta", channels=CHANNELS)

    def frames(self, count):
        for seq in range(self.sent, self.sent + count):
            values = {"position": position_of(seq).tolist(), "std": [1, 2], "speech": seq % 2 == 1}
            self.send("frame", seq=seq, time_us=10_000 * seq, **values)
        self.sent += count

    def end(self):
        self.send("end", frames=self.sent)

    def vanish(self, linger=5000):
        self.context.destroy(linger)

    def _bind(self, endpoint):
        try:
            return self.socket.bind(endpoint)
        except zmq.ZMQError:  # the last one's port is not free yet
            return None
