"""An avatar for tests and benchmarks, written without the product's help."""

import json
import struct

import numpy as np


def small_avatar(path, **meshes):
    """Triangles with those targets, the first of which has a weight of its own, and an idle."""
    binary = np.float32([0, 0, 0, 1, 0, 0, 0, 1, 0, 0]).tobytes()
    corners = {"count": 3, "type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 0]}
    instant = {"count": 1, "type": "SCALAR", "min": [0], "max": [0]}
    idle = {"sampler": 0, "target": {"node": 0, "path": "translation"}}
    document = {
        "asset": {"version": "2.0", "copyright": "Zoë", "generator": "a modeller"},
        "scenes": [{"nodes": list(range(len(meshes)))}],
        "nodes": [{"name": name, "mesh": index} for index, name in enumerate(meshes)],
        "meshes": [
            {
                "primitives": [
                    {"attributes": {"POSITION": 0}, "targets": [{"POSITION": 0}] * len(names)}
                ],
                "weights": [0.25] + [0] * (len(names) - 1),
                "extras": {"targetNames": names},
            }
            for names in meshes.values()
        ],
        "animations": [
            {"name": "idle", "samplers": [{"input": 1, "output": 2}], "channels": [idle]}
        ],
        "accessors": [
            {"bufferView": view, "componentType": 5126} | accessor
            for view, accessor in [(0, corners), (1, instant), (2, {"count": 1, "type": "VEC3"})]
        ],
        "bufferViews": [
            {"buffer": 0, "byteLength": 36, "byteStride": 12, "target": 34962},
            {"buffer": 0, "byteLength": 4, "byteOffset": 36},
            {"buffer": 0, "byteLength": 12},
        ],
        "buffers": [{"byteLength": len(binary)}],
    }
    text = json.dumps(document, ensure_ascii=False).encode()
    text += b" " * (-len(text) % 4)
    chunks = (
        struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", 40, b"BIN") + binary
    )
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
    return path
