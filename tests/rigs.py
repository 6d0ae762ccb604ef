"""Real parts for tests and benchmarks: a PulseAudio virtual microphone, and UDP receivers."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

HAVE_PULSEAUDIO = all(map(shutil.which, ("pulseaudio", "pactl", "paplay")))


class VirtualMicrophone:
    """A private sound server whose null sink's monitor is ALSA's default input, given `env`."""

    def __init__(self, home, rate, channels):
        self._home, self._rate, self._channels = home, rate, channels
        self._address = f"unix:{home}/socket"
        (home / "client.conf").write_text("autospawn = no\n")
        alsa = f'pcm.!default {{ type pulse server "{self._address}" device "mic.monitor" }}\n'
        (home / "alsa.conf").write_text(alsa)
        self.env = os.environ | {
            **dict.fromkeys(["HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"], str(home)),
            **{
                f"DBUS_{bus}_BUS_ADDRESS": f"unix:path={home}/none" for bus in ("SESSION", "SYSTEM")
            },
            "PULSE_SERVER": self._address,
            "PULSE_CLIENTCONFIG": str(home / "client.conf"),
            "ALSA_CONFIG_PATH": str(home / "alsa.conf"),
            "JACK_NO_START_SERVER": "1",
        }

    def start(self):
        # Without norewinds the sink runs seconds ahead, and the capture is not what was played.
        sink = f"sink_name=mic format=s16le rate={self._rate} channels={self._channels} norewinds=1"
        command = "pulseaudio -n --daemonize=no --exit-idle-time=-1 --use-pid-file=no".split()
        command += ["--disable-shm=yes", "--realtime=no", "--high-priority=no"]
        command += [
            "-L",
            f"module-native-protocol-unix socket={self._home}/socket auth-anonymous=1",
        ]
        command += ["-L", f"module-null-sink {sink}"]
        self.server = subprocess.Popen(command, env=self.env, stderr=subprocess.DEVNULL)
        deadline = time.monotonic() + 10
        while self.control("get-sink-volume", "mic").returncode:
            assert time.monotonic() < deadline, "the sound server did not start"
            time.sleep(0.05)

    def control(self, *arguments):
        return subprocess.run(["pactl", *arguments], env=self.env, capture_output=True)

    def play(self, path):
        return subprocess.Popen(["paplay", "-d", "mic", "--latency-msec=200", path], env=self.env)

    def kill(self):
        self.server.kill()
        self.server.wait()


@contextmanager
def virtual_microphone(rate=44_100, channels=2):
    with tempfile.TemporaryDirectory(prefix="mic") as home:  # a socket's path must be short
        microphone = VirtualMicrophone(Path(home), rate, channels)
        microphone.start()
        try:
            yield microphone
        finally:
            microphone.kill()


@contextmanager
def udp_receiver(port=0):
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        receiver.bind(("127.0.0.1", port))
        yield receiver, f"127.0.0.1:{receiver.getsockname()[1]}"
