"""What a descriptor can know of a whole image: reductions that are taken in each block, and then merged."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from .._shared.types import Array

_PIXELS_FOR_A_STRAY, _MOST_STRAYS = 1000, 10_000


class Statistic(Protocol):
    """One block's share of a statistic."""

    @classmethod
    def merge(cls, shares: Sequence[Self]) -> Any:
        """The statistic of each image, from the shares of all the blocks."""


class Mean(NamedTuple):
    """Sums about an origin, with the images on the last axis. They merge to means."""

    origin: Array | float
    total: Array
    n_pixels: Array
    scale: float = 1  # What the origin and the total were multiplied by, against overflow.

    @classmethod
    def merge(cls, shares: Sequence["Mean"]) -> Array:
        origin, total, n_pixels, scale = shares[0]
        for share in shares[1:]:
            origin = np.where(n_pixels > 0, origin, share.origin)
            total = total + share.total + (share.origin - origin) * share.n_pixels
            n_pixels = n_pixels + share.n_pixels
        return (origin + total / np.maximum(n_pixels, 1)) / scale


class Range(NamedTuple):
    """The least and the greatest value of each image."""

    low: Array
    high: Array

    @classmethod
    def of(cls, stack: Array, mask: Array | None) -> "Range":
        if mask is None:
            return cls(stack.min(axis=(1, 2)).astype(float), stack.max(axis=(1, 2)).astype(float))
        values, counted = stack.astype(float), mask.view(bool)
        low = values.min(axis=(1, 2), initial=np.inf, where=counted)
        return cls(low, values.max(axis=(1, 2), initial=-np.inf, where=counted))

    @classmethod
    def merge(cls, shares: Sequence["Range"]) -> "Range":
        lows, highs = zip(*shares, strict=True)
        return cls(np.min(lows, axis=0), np.max(highs, axis=0))


class Tails(NamedTuple):
    """The lowest and the highest values of one image. They merge to its range, less any few that lie far out."""

    lowest: Array
    highest: Array
    n_pixels: int

    @classmethod
    def of(cls, values: Array, image_size: int) -> "Tails":
        count = min(_count_strays(image_size) + 1, values.size)
        ends = np.partition(values, (count - 1, values.size - count), axis=None) if count else values
        return cls(ends[:count].astype(float), ends[len(ends) - count :].astype(float), values.size)

    @classmethod
    def merge(cls, shares: Sequence["Tails"]) -> Range:
        lowest, highest, counts = zip(*shares, strict=True)
        kept = _count_strays(sum(counts)) + 1
        lows, highs = np.sort(np.concatenate(lowest))[:kept], np.sort(np.concatenate(highest))[-kept:]
        # Strays lie further from the other values than half of their range.
        if reach := highs[0] / 2 - lows[-1] / 2:
            lows, highs = lows[lows >= lows[-1] - reach], highs[highs <= highs[0] + reach]
        return Range(lows[:1], highs[-1:])


def _count_strays(n_pixels: int) -> int:
    return min(n_pixels // _PIXELS_FOR_A_STRAY, _MOST_STRAYS)
