"""A socket that sends audio, and gets its own frames back."""

import secrets
from collections.abc import Callable

from stream_inv.serving.door import PRIVATE
from stream_inv.serving.ingest import Accept
from stream_inv.serving.wire import Body
from stream_inv.sinks.protocol import Movement
from stream_inv.web import encoding
from stream_inv.web.peer import Peer


class Sender(Peer):
    """To the server it is one more client. With no `name`, its stream is published nowhere."""

    def __init__(
        self,
        ready: Callable[[Peer], None],
        accept: Accept,
        name: str | None,
        fields: encoding.Fields,
    ) -> None:
        super().__init__(ready)
        self._accept, self.fields = accept, fields
        self.client = secrets.token_bytes(16)  # which no ZeroMQ client can guess, and call itself
        self.name = name or PRIVATE + secrets.token_hex(8)
        self._opening: Body | None = None  # the first message of the run that takes audio now
        self._warned = False  # that its audio belongs to no run

    def obey(self, kind: object, body: Body) -> None:
        if kind == "start":
            self.leave()
            known = {key: body[key] for key in ("rate", "encoding", "lookahead_ms") if key in body}
            self._opening = known | {"id": body.get("id")}
            self.take_audio(b"")
        elif kind == "end":
            self.leave()
        elif kind == "reset":
            self._opening = None
            self._accept(self.client, "reset", self.name, {"all": True})
        else:
            raise ValueError("a message's type must be start, end or reset")

    def take_audio(self, pcm: bytes) -> None:
        if opening := self._opening:
            try:
                opening["pcm"] = pcm
                self._accept(self.client, "audio", self.name, opening)
            except ValueError as refusal:  # the rest would be out of step with its sound
                self.refuse(str(refusal), id=opening["id"])
                self.leave()
                self._warned = True
        elif not self._warned:
            self._warned = True
            raise ValueError("audio must follow a start")

    def leave(self) -> None:
        opening, self._opening, self._warned = self._opening, None, False
        if opening:
            try:
                self._accept(self.client, "end", self.name, {})
            except ValueError:  # the name is another's, so there was no run to end
                pass

    def finished(self, opening: Body) -> None:
        """The server may end a run by itself, when it has been idle."""
        if opening is self._opening:
            self._opening, self._warned = None, True
        self.send(encoding.text("end", id=opening["id"], reason="ended"))


class Reply:
    """The sink of one run, which takes its frames back to their sender."""

    def __init__(self, sender: Sender, opening: Body, meta: Body) -> None:
        self._sender, self._opening = sender, opening
        self._hop_us = round(1e6 / meta["frame_rate"])
        self.needs_shapes = not {"shapes", "phone"}.isdisjoint(sender.fields)
        sender.send(encoding.start(meta, sender.fields, id=opening["id"]))

    def write(self, movement: Movement) -> None:
        for message in encoding.frames(movement, self._sender.fields, self._hop_us):
            self._sender.send(message)

    def close(self) -> None:
        self._sender.finished(self._opening)
