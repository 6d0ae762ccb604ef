"""Drives every shape key that is named like one of stream-inv's shapes, in any letter case.

Install pyzmq and msgpack into Blender's own Python, start `stream-inv live`, and run this in
Blender's text editor. Running it again replaces the earlier run.
"""

import os

import bpy
import msgpack
import zmq

ENDPOINT = os.environ.get("STREAM_INV_ENDPOINT", "tcp://127.0.0.1:5555")

socket = zmq.Context.instance().socket(zmq.SUB)
socket.linger, socket.conflate = 0, 1  # keep only the newest; this works for a single topic
socket.connect(ENDPOINT)
socket.subscribe("shapes.main ")


def follow():
    if bpy.app.driver_namespace["stream-inv"] is not socket:
        return socket.close()
    if socket.poll(0):
        body = msgpack.unpackb(socket.recv().partition(b" ")[2])
        weights = {name.lower(): weight for name, weight in body["weights"].items()}
        for keys in bpy.data.shape_keys:
            for key in keys.key_blocks:
                key.value = weights.get(key.name.lower(), key.value)
    return 1 / 60


bpy.app.driver_namespace["stream-inv"] = socket
bpy.app.timers.register(follow)
