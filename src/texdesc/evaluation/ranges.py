"""The range of grey levels that a collection of images was stored in, which gives a level of noise its meaning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._engine.pixels import USUAL_WHITES, usual_white
from .._shared.types import Array
from .._shared.validation import finite_range

_BYTE_TO_16_BITS = 257
_LEAST_OF_8_BITS = 16  # Fractional values that stay below this are not taken for 8-bit levels.


class Extent(NamedTuple):
    """What the values of some images of one dtype have in common."""

    dtype: np.dtype
    low: float
    high: float
    are_whole: bool = True
    are_stretched_bytes: bool = False

    @classmethod
    def of(cls, values: Array) -> "Extent":
        if values.dtype == np.uint8:
            return cls(values.dtype, 0, 255)
        low, high = (end.item() for end in finite_range(values, "image"))
        are_whole = values.dtype.kind != "f" or bool((values == np.rint(values)).all())
        is_16bit = are_whole and _BYTE_TO_16_BITS <= high <= USUAL_WHITES[-1]
        are_stretched_bytes = high == 0 or (is_16bit and not (values % _BYTE_TO_16_BITS).any())
        return cls(values.dtype, low, high, are_whole, are_stretched_bytes)


def value_ranges(extents: Sequence[Extent]) -> dict[np.dtype, tuple[float, float]]:
    """For each dtype, the least usual range that holds all of its images, or else their own."""
    return {dtype: _range_of([each for each in extents if each.dtype == dtype]) for dtype in {e.dtype for e in extents}}


def _range_of(extents: list[Extent]) -> tuple[float, float]:
    dtype, low, high = extents[0].dtype, min(each.low for each in extents), max(each.high for each in extents)
    if low >= 0 and high <= 1 and dtype.kind in "fb":
        return 0, 1
    are_levels = high >= _LEAST_OF_8_BITS or all(each.are_whole for each in extents)
    if low < 0 or high > USUAL_WHITES[-1] or not are_levels:
        return low, high
    is_stretched = high > 0 and all(each.are_stretched_bytes for each in extents)
    white = USUAL_WHITES[-1] if is_stretched else usual_white(high, dtype)
    return 0, min(white, int((np.finfo if dtype.kind == "f" else np.iinfo)(dtype).max))
