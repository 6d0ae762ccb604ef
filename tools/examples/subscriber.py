"""Prints how far the lips are apart. It needs pyzmq and msgpack, and nothing of stream-inv."""

import sys

import msgpack
import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:5555")
for topic in ("meta.main ", "end.main ", "frame.main "):
    socket.subscribe(topic)

channels = None
while True:
    topic, _, packed = socket.recv().partition(b" ")
    body = msgpack.unpackb(packed)
    if topic == b"meta.main":
        channels = body["channels"]
    elif topic == b"end.main":
        break
    elif channels:
        at = dict(zip(channels, body["position"], strict=True))
        print(f"{body['time_us'] / 1e6:.2f} s  {at['upper_lip_y'] - at['lower_lip_y']:.1f} mm")
