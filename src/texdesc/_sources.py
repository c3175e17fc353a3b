"""Images and masks that may be given as arrays or as paths."""

import os
from typing import Any

import numpy as np


def is_path(source: Any) -> bool:
    return isinstance(source, str) or hasattr(source, "__fspath__")


def source_name(source: Any, position: int) -> str:
    return str(os.fspath(source)) if is_path(source) else f"images[{position}]"


def load_image(source: Any, channel_axis: int | None = None, repair_colour: Any = None) -> Any:
    if not is_path(source):
        return source
    from .io import read_image, read_repaired  # The decoders take a while to import, and arrays don't need them.

    if channel_axis is None and repair_colour is not None:
        return read_repaired(source, repair_colour)
    return read_image(source, channel_axis=channel_axis)


def pixel_count(source: Any) -> int:
    """The size of an image, as a sample of its batch. Bad input counts as 0, and is reported when its turn comes."""
    try:
        return int(np.size(load_image(source)))
    except ValueError:
        return 0


def load_mask(source: Any) -> Any:
    if not is_path(source):
        return source
    from .io import read_mask

    return read_mask(source)


class blaming:
    """A context that puts the name of the image at fault in front of an error about bad input."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> None:
        return None

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, TypeError | ValueError):
            raise (TypeError if isinstance(error, TypeError) else ValueError)(f"{self.name}: {error}") from error
