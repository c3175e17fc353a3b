"""Optional dependencies."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needs_extra(extra: str, package: str, what: str = "") -> Iterator[None]:
    """Around the imports of an extra, so that a missing one says what to install."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"{what or f'texdesc.{extra}'} needs {package}. Install it with: pip install '{package}' "
            f"(or install texdesc with its extra, texdesc[{extra}])."
        ) from error
