"""Images and masks that may be given as arrays or as paths."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def source_name(source: Any, position: int) -> str:
    return str(os.fspath(source)) if is_path(source) else f"images[{position}]"


def load_image(source: Any, channel_axis: int | None = None) -> Any:
    if not is_path(source):
        return source
    from .io import read_image  # The decoders take a while to import, and arrays don't need them.

    return read_image(source, channel_axis=channel_axis)


def load_mask(source: Any) -> Any:
    if not is_path(source):
        return source
    from .io import read_mask

    return read_mask(source)


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    """Put the name of the image at fault in front of an error about bad input."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(f"{name}: {error}") from error
