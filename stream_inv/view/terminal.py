"""A stream's movement as text, ten lines a second."""

from collections.abc import Callable

from stream_inv.anatomy import CHANNELS, REST, to_nominal
from stream_inv.drivers.live import Display, Status
from stream_inv.engine.frames import Frames
from stream_inv.model.parameters import Model

# Each bar's channel, and how far from rest it is when the bar is empty and when it is full.
_BARS = {
    "jaw open": ("jaw_y", 2, -6),
    "tip up": ("tongue_tip_y", -6, 8),
    "back up": ("tongue_dorsum_y", -4, 9),
    "velum down": ("velum_y", 1, -5),
}
_WIDTH = 10


class TerminalMouth(Display):
    def __init__(self, model: Model, write: Callable[[bytes], None]) -> None:
        self._write = write
        self._to_nominal = to_nominal(model.channels, model.rest, model.deviation)
        self._show(f"{'time':>6}  {'lips':^14}  " + "  ".join(f"{name:{_WIDTH}}" for name in _BARS))

    def status(self, status: Status, frames: Frames | None) -> None:
        if frames is None:
            return
        moved = dict(zip(CHANNELS, self._to_nominal(frames.position[-1]) - REST, strict=True))
        gap = round(min(4 + moved["upper_lip_y"] - moved["lower_lip_y"], 12))
        lips = f"({' ' * gap})" if gap > 1 else "||"
        shares = ((moved[name] - empty) / (full - empty) for name, empty, full in _BARS.values())
        bars = (("#" * round(_WIDTH * min(share, 1))).ljust(_WIDTH, ".") for share in shares)
        self._show(f"{frames.time[-1]:5.1f}s  {lips:^14}  " + "  ".join(bars))

    def _show(self, line: str) -> None:
        self._write(f"{line}\n".encode())
