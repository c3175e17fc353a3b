"""Progress bars."""

import contextlib
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(total: int | None, unit: str, *, shown: bool) -> Iterator[Callable[[int], object]]:
    """Give a function that advances a bar on stderr."""
    if not shown:
        yield lambda _steps: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=unit, leave=False) as bar:
        yield bar.update
