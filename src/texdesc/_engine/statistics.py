"""What a descriptor can know of a whole image: reductions that are taken in each block, and then merged."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from .._shared.types import Array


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
    def merge(cls, shares: Sequence["Range"]) -> "Range":
        lows, highs = zip(*shares, strict=True)
        return cls(np.min(lows, axis=0), np.max(highs, axis=0))
