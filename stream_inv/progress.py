"""Progress bars, shown only on a terminal and only for work that takes a while."""

from collections.abc import Iterable
from typing import Any, TypeVar

Item = TypeVar("Item")


def progress(items: Iterable[Item], what: str, **options: Any) -> Iterable[Item]:
    return progress_bar(what, iterable=items, **options)


def progress_bar(what: str, **options: Any) -> Any:
    from tqdm import tqdm

    return tqdm(desc=what, disable=None, delay=1, leave=False, **options)
