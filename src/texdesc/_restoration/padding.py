"""Finding the rows and columns at an image's edges that only repeat their neighbour, as padding and cut files do."""

import numpy as np

from .._shared.types import Array

_LEAST_REPEATS = 3  # An image that was enlarged three times has only two.
_REPEATS_ELSEWHERE = 0.1  # An image with a greater share of repeated lines is enlarged, or is a drawing.


def find_padding(image: Array) -> Array | None:
    """The padding's pixels, or None if there is none."""
    rows, columns = _repeated_rows(image), _repeated_rows(image.T)
    if rows is None and columns is None:
        return None
    padding = np.zeros(image.shape, bool)
    if rows is not None:
        padding[rows] = True
    if columns is not None:
        padding[:, columns] = True
    return padding


def _repeated_rows(image: Array) -> Array | None:
    if len(image) <= 2 * _LEAST_REPEATS:
        return None
    at_top, at_bottom = _starts_with_repeats(image), _starts_with_repeats(image[::-1])
    if not (at_top or at_bottom) or not len(changes := np.flatnonzero((image[1:] != image[:-1]).any(axis=1))):
        return None
    first, last = changes[0] if at_top else 0, changes[-1] + 1 if at_bottom else len(image) - 1
    if 2 * len(changes) < len(image) or len(changes) < (1 - _REPEATS_ELSEWHERE) * (last - first):
        return None
    return np.r_[:first, last + 1 : len(image)]


def _starts_with_repeats(image: Array) -> bool:
    """A row of one value does not count. That is a frame, which is a foreign part."""
    return image[0].tobytes() == image[_LEAST_REPEATS].tobytes() and bool((image[0] != image[0, 0]).any())
