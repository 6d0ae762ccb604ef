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
        self._journal: Journal | None = None
        self._outgrown: Journal | None = None  # the one beside the target, after a move
        self._moved = self._failed = False

    def write(self, movement: Movement) -> None:
        try:
            self._journal = self._journal or self._open(self._create_beside(self._journal_kind))
            self._journal.write(movement)
        except OSError as error:
            if self._moved or not (path := self._move(movement)):
                raise self._failure(error) from None
            reason = f"cannot write beside {self._target.path}: {error.strerror}"
            self._notice(f"{reason}; the recording goes on in {path}")

    def close(self) -> None:
        if self._journal and not self._failed and not self._journal.is_in_place():
            self._move()  # it can still be read, since it is open
        if self._failed or not (journal := self._journal):
            return
        whole = journal.path
        try:
            if self._moved or self._kind != self._journal_kind:
                whole = self._convert(journal)
                for each in filter(None, (journal, self._outgrown)):
                    each.remove()
            journal.close()
            self._target.commit(whole)
        except OSError as error:
            raise self._failure(error, whole) from None

    def _move(self, movement: Movement | None = None) -> Path | None:
        """To the temporary folder, if it can take all so far and `movement` too."""
        name, spare = f"stream-inv-take-{secrets.token_hex(4)}.{self._journal_kind}", None
        try:
            spare = self._open(open_private(Path(tempfile.gettempdir(), name)))
            if self._journal:
                spare.resume(self._journal)
            if movement:
                spare.write(movement)
        except OSError:
            if spare:
                spare.remove()
            return None
        self._outgrown, self._journal, self._moved = self._journal, spare, True
        return spare.path

    def _convert(self, journal: Journal) -> Path:
        """The whole take in its own format, beside the target and safely on the disk."""
        with self._create_beside(self._kind) as reserved:
            path = Path(reserved.name)
        try:
            with replacing(path) as file:
                if self._kind == self._journal_kind:
                    file.writelines(journal.content())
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

    def _open(self, file: FileIO) -> Journal:
        return Journal(file, self._journal_kind, self._columns)

    def _create_beside(self, ending: str) -> FileIO:
        """Under a name that no other take has, finished or not."""
        path, number = self._target.path, 1
        path.parent.mkdir(parents=True, exist_ok=True)
        while True:
            label = "partial" if number == 1 else f"partial-{number}"
            try:
                return self._target.create(path.with_name(f"{path.stem}.{label}.{ending}"))
            except FileExistsError:
                number += 1

    def _failure(self, error: OSError, kept: Path | None = None) -> InputError:
        """The take ends here, where it lies."""
        self._failed, where = True, "no frame was recorded"
        for journal in filter(None, (self._outgrown, self._journal)):
            if journal.rows:
                journal.close()
                where = f"the {journal.rows} frames received are in {kept or journal.path}"
            else:
                journal.remove()
        return InputError(f"cannot write {self._target.path}: {error.strerror}; {where}")
