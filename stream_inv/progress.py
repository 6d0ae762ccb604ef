"""Progress bars, shown only on a terminal and only for work that takes a while."""

import sys
from collections.abc import Iterable
from typing import Any


def progress[Item](items: Iterable[Item], what: str, **options: Any) -> Iterable[Item]:
    bar = progress_bar(what, iterable=items, **options)
    return items if bar is None else bar


def progress_bar(what: str, **options: Any) -> Any:
    """None where nobody would see it, which spares the import."""
    if not (sys.stderr and sys.stderr.isatty()):
        return None
    from tqdm import tqdm

    return tqdm(desc=what, delay=1, leave=False, **options)
