"""A VMC receiver on a real socket, which reads with python-osc."""

import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
from pythonosc.osc_bundle import OscBundle

from stream_inv import Blendshapes, Inverter

from .rigs import udp_receiver

VOWELS = "AIUEO"


def vmc_values(packet):
    return {m.params[0]: m.params[1] for m in OscBundle(packet) if m.address.endswith("/Val")}


def offline_vowels(audio, rate=16_000, lag_ms="full"):
    weights = Blendshapes()(Inverter(rate, lag_ms=lag_ms).invert(audio))
    return weights[:, [Blendshapes.names.index(name) for name in VOWELS]]


class Face:
    def __init__(self, address):
        self.address, self.packets = address, []  # each with its time of arrival

    @property
    def arrivals(self):
        return np.array([arrived for arrived, _ in self.packets])

    @property
    def timecodes(self):
        return np.array([list(OscBundle(packet))[-1].params[0] for _, packet in self.packets])

    @property
    def vowels(self):
        values = [vmc_values(packet) for _, packet in self.packets]
        return np.array([[each[name] for name in VOWELS] for each in values]).reshape(-1, 5)

    def is_open(self):
        return bool(self.packets) and max(vmc_values(self.packets[-1][1]).values()) > 0.1

    def is_still(self):
        """At rest, and with no update for half a second."""
        arrived, packet = self.packets[-1]
        return not any(vmc_values(packet).values()) and time.perf_counter() > arrived + 0.5


@contextmanager
def face(port=0):
    with udp_receiver(port) as (receiver, address):
        seen, done = Face(address), threading.Event()

        def receive():
            while True:
                with suppress(TimeoutError):
                    packet = receiver.recv(65_536)
                    seen.packets.append((time.perf_counter(), packet))
                    continue
                if done.is_set():
                    return

        receiver.settimeout(0.05)
        (thread := threading.Thread(target=receive, daemon=True)).start()
        try:
            yield seen
        finally:
            done.set()
            thread.join(1)
