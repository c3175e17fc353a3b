"""Progress bars."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TypeAlias

from .validation import check_flag

#: Whether to show a bar, or else the function that advances one which is already shown.
Progress: TypeAlias = bool | Callable[[int], object]


@contextlib.contextmanager
def progress_bar(total: int | None, unit: str, *, shown: Progress) -> Iterator[Callable[[int], object]]:
    """Give a function that advances a bar on stderr."""
    if callable(shown):
        yield shown
    elif not check_flag(shown, "progress"):
        yield lambda _steps: None
    else:
        from tqdm import tqdm

        with tqdm(total=total, unit=unit, leave=False) as bar:
            yield bar.update
