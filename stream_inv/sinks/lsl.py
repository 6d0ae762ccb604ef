"""A stream on Lab Streaming Layer, stamped with the time at which its audio was captured."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from stream_inv.errors import InputError, import_extra
from stream_inv.sinks.columns import Columns
from stream_inv.sinks.protocol import Movement

_LINGER_S = 0.5  # LSL drops whatever it has not sent when an outlet closes


class LslOutlet:
    """It needs a movement's `stamps_us`. `source` lets a recorder find it again after a restart."""

    def __init__(self, name: str, source: str, columns: Columns, frame_rate: float) -> None:
        try:
            lsl = import_extra("pylsl", "lsl")
        except RuntimeError, OSError:
            raise InputError("pylsl cannot load liblsl; install it and set PYLSL_LIB") from None
        names = columns.names[1:]  # the stamps tell the time
        units = ["none" if each == "speech" else "millimeters" for each in names]
        with _hushed():
            info = lsl.StreamInfo(name, "MoCap", len(names), frame_rate, "float32", source)
            info.set_channel_labels(names)
            info.set_channel_units(units)
            try:
                self._outlet = lsl.StreamOutlet(info)
            except RuntimeError:
                raise InputError("LSL cannot open its ports") from None
        self._clock, self._columns = lsl.local_clock, columns
        self._origin, self._last = self._clock(), -math.inf
        self.needs_shapes = False

    @property
    def followed(self) -> bool:
        return bool(self._outlet.have_consumers())

    def write(self, movement: Movement) -> None:
        if movement.stamps_us:
            self._origin = movement.stamps_us[0] / 1e6 - time.perf_counter() + self._clock()
        rows = self._columns.rows(movement)
        for row, stamp in zip(rows[:, 1:].tolist(), self._origin + rows[:, 0], strict=True):
            self._last = max(stamp, self._last + 1e-6)  # a pipe may run ahead of the clock
            self._outlet.push_sample(row, self._last)

    def close(self) -> None:
        if self.followed:
            time.sleep(_LINGER_S)
        del self._outlet


@contextmanager
def _hushed() -> Iterator[None]:
    """liblsl logs its start on standard error, and only the user's own file can turn that off."""
    with open(os.devnull, "wb") as nowhere, open(os.dup(2), "wb") as original:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 2)
