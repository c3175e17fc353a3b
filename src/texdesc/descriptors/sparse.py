"""Counts of the few patterns that occur, among the millions that could."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .._kernels import tables
from .._shared.types import Array

_SLOTS_A_KEY = 8  # So empty a table makes nearly every search end at once.


class Counts(NamedTuple):
    patterns: Array  # In rising order.
    amounts: Array

    @classmethod
    def of(cls, codes: Array) -> "Counts":
        return cls(*np.unique(codes, return_counts=True))

    @classmethod
    def combined(cls, several: Iterable["Counts"], operation: np.ufunc = np.add) -> "Counts":
        patterns, amounts = map(np.concatenate, zip(*several, strict=True))
        order = np.argsort(patterns, kind="stable")
        distinct, starts = np.unique(patterns[order], return_index=True)
        return cls(distinct, operation.reduceat(amounts[order], starts) if len(starts) else amounts)

    def as_shares(self) -> "Counts":
        return Counts(self.patterns, self.amounts / max(self.amounts.sum(), 1))

    def commonest(self, count: int) -> Array:
        """So many patterns, the most frequent first. Ties go to the lower."""
        return self.patterns[np.argsort(-self.amounts, kind="stable")[:count]]

    def dominant(self, share: float) -> Array:
        """The fewest patterns that hold this share."""
        cumulative = np.cumsum(np.sort(self.amounts)[::-1])
        return self.commonest(int(np.searchsorted(cumulative, share * cumulative[-1] * (1 - 1e-12))) + 1)


class CountsOfImages(NamedTuple):
    """A block's counts for each image, as a statistic."""

    images: list[Counts]

    @classmethod
    def merge(cls, shares: Sequence["CountsOfImages"]) -> list[Counts]:
        if len(shares) == 1:
            return shares[0].images
        return [Counts.combined(each) for each in zip(*(share.images for share in shares), strict=True)]


class Numbering:
    """The position of each pattern in a list, and one more number for all the others."""

    def __init__(self, patterns: Array) -> None:
        self._slots = np.empty((1 << (_SLOTS_A_KEY * len(patterns)).bit_length(), 2), np.uint32)
        self._slots[:] = tables.UNUSED, len(patterns)
        tables.fill_hash_table(patterns.astype(np.uint32), self._slots)

    def __call__(self, codes: Array) -> Array:
        numbers = np.empty(codes.size, np.uint32)
        tables.find_keys(codes.reshape(-1), self._slots, numbers)
        return numbers.reshape(codes.shape)
