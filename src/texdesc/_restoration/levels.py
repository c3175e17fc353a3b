"""An image's grey levels, seen so that no outlier can distort them."""

import functools
import math
from typing import NamedTuple

import numpy as np

from .._engine.boxes import read_only
from .._kernels import damage
from .._kernels import levels as histograms
from .._shared.types import Array

TOP = 255
ALL_LEVELS = np.arange(TOP + 1)

_SAMPLE_SIZE = 1024  # Enough to place a quantile within about 1%, and quick to sort.
GOLDEN_RATIO = (math.sqrt(5) - 1) / 2
# These were chosen on the damaged and the clean images that docs/robust.md names.
_TAIL_SHARE = 0.04  # Of the distinct values, at each end of the bulk.
_STRAY_SHARE = 0.01  # Of the pixels, likewise. A few hot ones may hold many of a faint image's distinct values.
_THIN_TAIL = 0.02  # Of the pixels, at each end, where gaps between levels mean nothing.
_DECIMALS = 6  # Of a standardised value. Beyond them, rounding would make many distinct values of 0.
_LARGEST_VALUE = 1e9  # Once standardised. Its cube still fits in a float32.

#: A value is *far* if it lies outside the bulk by this many times the bulk's width.
FENCE = 1.5


@functools.lru_cache(maxsize=16)
def _sample_positions(height: int, width: int) -> Array:
    """Evenly spread pixels on a lattice that keeps step with no periodic texture."""
    steps = np.arange(min(_SAMPLE_SIZE, 4 * height * width))
    return steps * height // len(steps) * width + (steps * GOLDEN_RATIO % 1 * width).astype(np.intp)


def find_bulk(image: Array, decimals: int | None = None) -> tuple[float, float]:
    """The range of most of the image's *distinct* values, in which a no-data value counts once, however common."""
    sample = image.take(_sample_positions(*image.shape)).astype(np.float64 if image.itemsize > 4 else np.float32)
    sample = sample if decimals is None else sample.round(decimals)
    sample.sort()
    return histograms.trimmed_range(sample, _TAIL_SHARE, int(_STRAY_SHARE * len(sample)))


class Standardiser(NamedTuple):
    """The offset and gain that bring an image's bulk to ±1, where float32 keeps its texture beside any outlier."""

    offset: float
    gain: float

    @classmethod
    def of(cls, image: Array) -> "Standardiser":
        low, high = find_bulk(image)
        if low == high:
            low, high = float(image.min()), float(image.max())
        return cls(low / 2 + high / 2, high / 2 - low / 2 or 1.0)  # Halved first, against overflow.

    def standardise(self, image: Array) -> Array:
        if image.dtype.kind == "u":
            values = np.subtract(image, np.float32(self.offset), dtype=np.float32)
            values *= np.float32(1 / self.gain)
            return values
        with np.errstate(over="ignore"):
            wide = np.subtract(image, self.offset, dtype=np.float64)
            wide /= self.gain
        return wide.clip(-_LARGEST_VALUE, _LARGEST_VALUE, out=wide).astype(np.float32)


class Band(NamedTuple):
    """The levels at one end of a histogram that are one value but for noise, gain or a few strays."""

    width: int  # The band holds the levels from the end up to this one.
    crowding: float  # The pixels just beyond it, for each of its own.


class Levels(NamedTuple):
    """An image in 256 steps from `low` to `high`. Those are its extremes, or else the fences against far values."""

    map: Array
    histogram: Array
    low: float
    high: float
    has_far_values: bool
    step: int  # The usual distance between the levels that occur. It is large for counts, halftones and drawings.
    widest_gap: int  # Random impulses fill every gap, but counts leave them.
    bands: tuple[Band, Band]  # The dark and the bright.

    @classmethod
    def of(cls, image: Array) -> "Levels":
        least, greatest = low, high = float(image.min()), float(image.max())
        bulk_low, bulk_high = find_bulk(image, _DECIMALS)
        if (width := bulk_high - bulk_low) > 0:
            low, high = max(least, bulk_low - FENCE * width), min(greatest, bulk_high + FENCE * width)
        levels = np.empty(image.shape, np.uint8)
        damage.quantise(read_only(image), low, TOP / (high - low or 1), levels)
        histogram = count_levels(levels)
        step, widest_gap = histograms.gaps(histogram, _THIN_TAIL)
        bands = Band(*histograms.find_band(histogram, False, step)), Band(*histograms.find_band(histogram, True, step))
        return cls(levels, histogram, low, high, (low, high) != (least, greatest), step, widest_gap, bands)


def count_levels(levels: Array, marks: Array | None = None) -> Array:
    """The histogram of the levels, or of the marked ones."""
    histogram = np.empty(TOP + 1)
    histograms.count(levels.ravel(), None if marks is None else marks.view(np.uint8).ravel(), histogram)
    return histogram
