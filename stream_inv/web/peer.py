"""One WebSocket. Its messages wait for their turn, and it is dropped if it does not read ours."""

import json
from collections import deque
from collections.abc import Callable

from picows import WSCloseCode, WSFrame, WSListener, WSMsgType, WSTransport

from stream_inv.anatomy import PHONES
from stream_inv.animation.vocabulary import NAMES, REST
from stream_inv.serving import wire
from stream_inv.serving.ingest import LARGEST_MESSAGE, MOST_IN_A_ROW, weight_of
from stream_inv.web import encoding

_MOST_UNREAD_BYTES = 4 << 20  # of ours, beyond what the system holds: two minutes of frames
_LONGEST_TEXT = 1024
_TEXT, _BINARY, _CONTINUATION = WSMsgType.TEXT, WSMsgType.BINARY, WSMsgType.CONTINUATION
_HELLO = encoding.text(
    "hello", version=wire.VERSION, shapes=NAMES, rest=REST.tolist(), phones=PHONES
)


class Peer(WSListener):
    """`ready` is called when it has something for `take_turn`. Subclasses give that a meaning."""

    def __init__(self, ready: Callable[[Peer], None]) -> None:
        super().__init__()
        self._ready = ready
        self._waiting: deque[tuple[WSMsgType | None, bytes, bool]] = deque()
        self._weight = 0  # of those waiting
        self._begun: tuple[WSMsgType, bytearray] | None = None  # a message sent in fragments
        self._paused = self.connected = self.gone = False

    @property
    def closed(self) -> bool:
        return self._transport.is_disconnected

    def obey(self, kind: object, body: wire.Body) -> None:
        """A text message. Like `take_audio`, it raises ValueError to refuse."""

    def take_audio(self, pcm: bytes) -> None:
        """A binary message."""

    def leave(self) -> None:
        """After its last message."""

    def refuse(self, reason: str, **more: object) -> None:
        self.send(encoding.text("refused", reason=reason[:200], **more))

    def send(self, message: str | bytes) -> None:
        if self.connected:
            self._transport.send(_BINARY if type(message) is bytes else _TEXT, message)

    def close(self, code: WSCloseCode) -> None:
        if self.connected:
            self.connected = False
            self._transport.send_close(code)
            self._transport.disconnect()

    def take_turn(self) -> bool:
        """Handles a fair share of its messages, and returns whether more are waiting."""
        waiting, enough = self._waiting, self._weight - MOST_IN_A_ROW
        while waiting and self._weight > enough:
            kind, payload, last = waiting.popleft()
            self._weight -= weight_of(payload)
            try:
                self._handle(kind, payload, last)
            except ValueError as refusal:
                self.refuse(str(refusal))
        if self._paused and not waiting and self.connected:
            self._paused = False
            self._transport.underlying_transport.resume_reading()
        return bool(waiting)

    def on_ws_connected(self, transport: WSTransport) -> None:
        self._transport, self.connected = transport, True
        transport.underlying_transport.set_write_buffer_limits(_MOST_UNREAD_BYTES)
        self.send(_HELLO)
        self._ready(self)

    def on_ws_frame(self, transport: WSTransport, frame: WSFrame) -> None:
        self._wait(frame.msg_type, frame.get_payload_as_bytes(), frame.fin)
        if self._weight > MOST_IN_A_ROW and not self._paused and self.connected:
            self._paused = True
            transport.underlying_transport.pause_reading()

    def on_ws_disconnected(self, transport: WSTransport) -> None:
        self.connected = False
        self._wait(None, b"", True)

    def pause_writing(self) -> None:
        self.drop()

    def drop(self) -> None:
        self.connected = False
        self._transport.disconnect(graceful=False)

    def _wait(self, kind: WSMsgType | None, payload: bytes, last: bool) -> None:
        if not self._waiting:
            self._ready(self)
        self._waiting.append((kind, payload, last))
        self._weight += weight_of(payload)

    def _handle(self, kind: WSMsgType | None, payload: bytes, last: bool) -> None:
        if kind is None:
            self.gone = True
            self.leave()
        elif kind == _BINARY and last:
            self.take_audio(payload)
        elif kind == _CONTINUATION or not last:
            self._join(kind, payload, last)
        elif kind == _TEXT:
            body = _parse(payload)
            self.obey(body.get("type"), body)
        elif kind == WSMsgType.PING and self.connected:  # in its turn, so that it cannot flood
            self._transport.send_pong(payload)
        elif kind == WSMsgType.CLOSE:
            self.close(WSCloseCode.OK)

    def _join(self, kind: WSMsgType, payload: bytes, last: bool) -> None:
        if (kind == _CONTINUATION) != bool(self._begun):
            return self.close(WSCloseCode.PROTOCOL_ERROR)
        kind, whole = self._begun or (kind, bytearray())
        whole += payload
        self._begun = None if last else (kind, whole)
        if len(whole) > LARGEST_MESSAGE:
            self._begun = None
            self.close(WSCloseCode.MESSAGE_TOO_BIG)
        elif last:
            self._handle(kind, bytes(whole), True)


class Unwelcome(Peer):
    """A page cannot read why a handshake failed, so this one succeeds just to say it."""

    def __init__(self, ready: Callable[[Peer], None], reason: str) -> None:
        super().__init__(ready)
        self._reason = reason

    def on_ws_connected(self, transport: WSTransport) -> None:
        super().on_ws_connected(transport)
        self.refuse(self._reason)
        self.close(WSCloseCode.POLICY_VIOLATION)


def _parse(payload: bytes) -> wire.Body:
    try:
        body = json.loads(payload) if len(payload) <= _LONGEST_TEXT else None
    except ValueError, RecursionError:
        body = None
    if not isinstance(body, dict):
        raise ValueError(f"a text message must be a JSON object, of up to {_LONGEST_TEXT} bytes")
    return body
