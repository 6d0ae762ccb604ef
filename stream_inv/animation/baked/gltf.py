"""Binary glTF, as far as adding an animation needs it. All else in a file is left as it is."""

import json
import struct
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stream_inv.animation.baked.clip import MARK
from stream_inv.arrays import Array
from stream_inv.errors import InputError

_HEADER, _CHUNK = struct.Struct("<4sII"), struct.Struct("<I4s")
_JSON, _BIN, _FLOAT = b"JSON", b"BIN\0", 5126


@dataclass
class Gltf:
    document: dict[str, Any]
    binary: bytearray = field(default_factory=bytearray)
    rest: bytes = b""  # chunks of extensions

    @staticmethod
    def parse(content: bytes) -> Gltf:
        if len(content) < 20 or _HEADER.unpack_from(content)[:2] != (b"glTF", 2):
            raise InputError("it is not binary glTF 2.0; export it as .glb")
        if (length := _HEADER.unpack_from(content)[2]) > len(content):
            raise InputError("it is cut short")
        chunks, start = [], _HEADER.size
        for kind in (_JSON, _BIN):
            header = content[start : start + _CHUNK.size]
            if header[4:] != kind:
                raise InputError("its meshes lie outside it; export it as one .glb")
            stop = start + _CHUNK.size + _CHUNK.unpack(header)[0]
            chunks.append(content[start + _CHUNK.size : stop])
            start = stop
        if start > length:
            raise InputError("it is cut short")
        return Gltf(json.loads(chunks[0]), bytearray(chunks[1]), content[start:length])

    def add_animation(
        self, name: str, times: Array, path: str, tracks: list[tuple[list[int], Array]]
    ) -> None:
        """Each track is some nodes, and the values of their `path`: (times, numbers)."""
        times = times.astype("<f4")
        if not (np.diff(times) > 0).all():
            raise InputError("glTF's times cannot tell so many frames apart; lower --fps")
        clock = self._accessor(times, "SCALAR", min=[0.0], max=[float(times[-1])])
        samplers, channels = [], []
        for sampler, (nodes, values) in enumerate(tracks):
            output = self._accessor(values, "SCALAR" if path == "weights" else "VEC3")
            samplers.append({"input": clock, "output": output, "interpolation": "LINEAR"})
            channels += [{"sampler": sampler, "target": {"node": n, "path": path}} for n in nodes]
        self._add("animations", {"name": name, "samplers": samplers, "channels": channels})

    def parts(self) -> list[bytes]:
        """The file, marked as ours at its very start."""
        self.document.setdefault("buffers", [{}])[0]["byteLength"] = len(self.binary)
        asset = self.document.pop("asset")
        asset.pop("generator", None)
        self.document = {"asset": {"generator": MARK} | asset} | self.document
        text = json.dumps(self.document, separators=(",", ":"), allow_nan=False).encode()
        text += b" " * (-len(text) % 4)
        length = _HEADER.size + 2 * _CHUNK.size + len(text) + len(self.binary) + len(self.rest)
        if length >= 2**32:
            raise InputError("binary glTF cannot hold over 4 GiB; lower --fps")
        head = _HEADER.pack(b"glTF", 2, length) + _CHUNK.pack(len(text), _JSON)
        return [head, text, _CHUNK.pack(len(self.binary), _BIN), bytes(self.binary), self.rest]

    def _accessor(self, values: Array, kind: str, **bounds: list[float]) -> int:
        self.binary += bytes(-len(self.binary) % 4)
        view = {"buffer": 0, "byteOffset": len(self.binary), "byteLength": 4 * values.size}
        self.binary += values.astype("<f4").tobytes()
        count = values.size // (3 if kind == "VEC3" else 1)
        accessor = {"componentType": _FLOAT, "type": kind, "count": count, **bounds}
        return self._add("accessors", {"bufferView": self._add("bufferViews", view)} | accessor)

    def _add(self, table: str, item: dict[str, Any]) -> int:
        self.document.setdefault(table, []).append(item)
        return len(self.document[table]) - 1
