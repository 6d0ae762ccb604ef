"""The microphone's own process: it owns PortAudio, and writes msgpack lists to standard output.

A frozen sound server hangs PortAudio beyond recall, and its device list is read only once. In a
process of its own it can be killed and started afresh. Arguments: `list`, or `record NAME CHANNEL`.
"""

import os
import queue
import signal
import sys
import threading
import time
from contextlib import suppress
from itertools import count
from typing import Any

import msgpack

BLOCKS_A_SECOND = 100
_WASAPI = "Windows WASAPI"  # it has the least delay, and does not cut names short
_WINDOWS = (_WASAPI, "Windows DirectSound", "MME", "Windows WDM-KS")
_messages: queue.Queue[list[Any]] = queue.Queue(maxsize=2 * BLOCKS_A_SECOND)
_pack, _writing = msgpack.Packer().pack, threading.Lock()


def list_inputs(sounddevice: Any) -> list[dict[str, Any]]:
    """Each microphone once, although Windows offers it through every one of its sound systems."""
    systems = sounddevice.query_hostapis()
    inputs = [device for device in sounddevice.query_devices() if device["max_input_channels"]]
    working = {systems[device["hostapi"]]["name"]: systems[device["hostapi"]] for device in inputs}
    best = next((name for name in _WINDOWS if name in working), None)
    default = working[best]["default_input_device"] if best else sounddevice.default.device[0]
    return [
        {
            "index": device["index"],
            "name": device["name"],
            "system": system,
            "channels": device["max_input_channels"],
            "rate": round(device["default_samplerate"]),
            "default": device["index"] == default,
        }
        for device in inputs
        if (system := systems[device["hostapi"]]["name"]) == best or system not in _WINDOWS
    ]


def choose_device(devices: list[dict[str, Any]], name: str) -> dict[str, Any]:
    """By its whole name, or else by a part that only one name has, in any letter case."""
    if not devices:
        raise LookupError("no microphone was found; try --input FILE")
    if not name:
        return max(devices, key=lambda device: device["default"])
    matches = [device for device in devices if name.casefold() in device["name"].casefold()]
    matches = [device for device in matches if len(device["name"]) == len(name)] or matches
    names = sorted({device["name"] for device in matches})
    if len(names) > 1:
        raise LookupError(f"{name!r} fits several microphones: {'; '.join(names)}")
    if not names:
        raise LookupError(f"no microphone is called {name!r}; stream-inv devices lists them")
    return matches[0]


def _record(sounddevice: Any, name: str, channel: int) -> None:
    device = choose_device(list_inputs(sounddevice), name)
    if channel > device["channels"]:
        raise LookupError(f"{device['name']} has {device['channels']} channel(s), not {channel}")
    channels = min(device["channels"], max(channel, 2))  # asked for one, a sound server mixes two
    if device["system"] == _WASAPI:  # which gives all of them or none
        channels = device["channels"]
    numbers, finished = count(), threading.Event()
    send = _write if _widen_pipe() else _queue  # a second thread's wake-ups are dear

    def copy(data: Any, _frames: int, _time: Any, status: Any) -> None:
        send(["audio", next(numbers), time.perf_counter(), status.input_overflow, bytes(data)])

    os.read(0, 1)  # the parent closes this when it is ready for audio
    stream = sounddevice.RawInputStream(
        device["rate"],
        device["rate"] // BLOCKS_A_SECOND,
        device["index"],
        channels,
        "float32",
        latency="low",
        callback=copy,
        finished_callback=finished.set,
    )
    send(["open", device["name"], device["rate"], channels, stream.latency])
    stream.start()
    finished.wait()
    raise LookupError(f"{device['name']} stopped")


def _widen_pipe() -> bool:
    """Whether standard output now holds seconds of audio, so that a callback may write to it."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            return bool(fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, 1 << 20))
    return False


def _queue(message: list[Any]) -> None:
    with suppress(queue.Full):
        _messages.put_nowait(message)


def _write(message: list[Any] | None) -> None:
    with _writing:
        data = _pack(message)
        while data:
            data = data[os.write(1, data) :]


def _work(command: str, name: str = "", channel: str = "0") -> None:
    try:
        import sounddevice
    except OSError:
        missing = (
            "a microphone needs PortAudio: install libportaudio2 (Debian, Ubuntu) or portaudio"
        )
        return _messages.put(["error", missing])
    try:
        if command == "list":
            _messages.put(["devices", list_inputs(sounddevice)])
        else:
            _record(sounddevice, name, int(channel))
    except LookupError as error:
        _messages.put(["error", str(error)])
    except sounddevice.PortAudioError as error:
        _messages.put(["error", f"the microphone is busy, gone or not permitted: {error}"])


def _main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    threading.Thread(target=_work, args=sys.argv[1:], daemon=True).start()
    try:
        while True:
            try:
                _write(_messages.get(timeout=0.5))
            except queue.Empty:
                _write(None)  # fails if the parent has gone
    finally:
        os._exit(0)  # PortAudio's own clean-up may hang


if __name__ == "__main__":
    _main()
