"""A live recording. It cannot be made again, so whatever fails, what was received is kept."""

import os
import secrets
import tempfile
from collections.abc import Callable
from io import FileIO
from pathlib import Path

from stream_inv.errors import InputError
from stream_inv.files import Target, open_private, replacing
from stream_inv.sinks.columns import Columns
from stream_inv.sinks.formats import FORMATS
from stream_inv.sinks.journal import Journal
from stream_inv.sinks.protocol import Movement


class Take:
    """Grows beside its target as NAME.partial.csv or .npy, and takes its place when it is closed.

    If that disk fails, it goes on in the temporary folder. An InputError says where the frames are.
    """

    def __init__(
        self, target: Target, kind: str, columns: Columns, notice: Callable[[str], None]
    ) -> None:
        self._target, self._kind, self._columns, self._notice = target, kind, columns, notice
        self.needs_shapes, self._journal_kind = columns.shapes, "csv" if kind == "csv" else "npy"
        self._journals: list[Journal] = []  # the last is the one in use
        self._moved = False

    def write(self, movement: Movement) -> None:
        try:
            if not self._journals:
                self._journals.append(self._journal(self._create_beside(self._journal_kind)))
            self._journals[-1].write(movement)
        except OSError as error:
            if self._moved or not self._move(movement):
                raise self._failure(error) from None
            self._notice(
                f"cannot write beside {self._target.path}: {error.strerror}; "
                f"the recording goes on in {self._journals[-1].path}"
            )

    def close(self) -> None:
        if not self._journals:
            return
        journal = self._journals[-1]
        whole = journal.path
        try:
            journal.close()
            if self._moved or self._kind != self._journal_kind:
                whole = self._convert(journal)
                for each in self._journals:
                    each.remove()
            self._target.commit(whole)
        except OSError as error:
            raise self._failure(error, whole) from None

    def _move(self, movement: Movement) -> bool:
        name = f"stream-inv-take-{secrets.token_hex(4)}.{self._journal_kind}"
        refuge = None
        try:
            refuge = self._journal(open_private(Path(tempfile.gettempdir(), name)))
            if self._journals:
                refuge.resume(self._journals[0])
            refuge.write(movement)
        except OSError:
            if refuge:
                refuge.remove()
            return False
        self._journals.append(refuge)
        self._moved = True
        return True

    def _convert(self, journal: Journal) -> Path:
        """The whole take in its own format, beside the target and safely on the disk."""
        with self._create_beside(self._kind) as reserved:
            path = Path(reserved.name)
        try:
            with replacing(path) as file:
                if self._kind == self._journal_kind:
                    journal.copy_to(file)
                else:
                    table = FORMATS[self._kind].open(file, self._columns, False)
                    for movement in journal.replay():
                        table.write(movement)
                    table.close()
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            path.unlink(missing_ok=True)
            raise
        return path

    def _journal(self, file: FileIO) -> Journal:
        return Journal(file, self._journal_kind, self._columns)

    def _create_beside(self, ending: str) -> FileIO:
        """Under a name that no other take has, finished or not."""
        path, number = self._target.path, 1
        while True:
            label = "partial" if number == 1 else f"partial-{number}"
            try:
                return self._target.create(path.with_name(f"{path.stem}.{label}.{ending}"))
            except FileExistsError:
                number += 1

    def _failure(self, error: OSError, kept: Path | None = None) -> InputError:
        """The take ends here, where it lies."""
        journals, self._journals = self._journals, []
        rows = journals[-1].rows if journals else 0
        for journal in journals:
            if journal is journals[-1] and rows:
                kept = kept or journal.path
                journal.close()
            elif not journal.rows:
                journal.remove()
        where = f"the {rows} frames received are in {kept}" if rows else "no frame was recorded"
        return InputError(f"cannot write {self._target.path}: {error.strerror}; {where}")
