"""Fields: what a descriptor finds at each pixel. They pool by addition, over any cells."""

import functools
import math
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .._kernels.counting import Grid, count_cells, count_small_cells, sum_cells
from .._shared.types import Array
from .boxes import plain

_FEW_PIXELS = 100  # A cell this small is counted straight into its sums.
_MANY_PIXELS_A_BIN = 8  # From here on, several copies of a histogram are worth clearing.


@dataclass(frozen=True)
class Part:
    """One run of a descriptor's sums, which one field fills: usually the joint histogram of some code maps.

    Parameters
    ----------
    name : str
        It begins the names of the part's features, and may be empty.
    axes : dict
        The name of each code map, slowest first, and its number of codes.
    border : int, optional
        The pixels to leave out at the edge of a whole image.
    weight : float, optional
        Its share of a normalised vector, beside the other parts.
    offset : (int, int), optional
        For a code of two pixels, the rows and columns from the first to the second. Both must lie in a cell to count.
    """

    name: str
    axes: dict[str, int]
    border: int = 0
    weight: float = 1.0
    offset: tuple[int, int] = (0, 0)

    @functools.cached_property
    def size(self) -> int:
        return math.prod(self.axes.values())

    @functools.cached_property
    def sizes(self) -> Array:
        return np.array(list(self.axes.values()), np.intp)


class Field(Protocol):
    @property
    def shapes(self) -> set[tuple[int, ...]]:
        """The shapes of its maps, which must be the block's."""

    def pool(self, part: Part, mask: Array | None, grid: Grid, position: int, sums: Array) -> None:
        """Add the pixels of each cell that `mask` selects to `sums[image, row, column, position:]`."""


class Codes:
    """Code maps, which are counted jointly.

    Parameters
    ----------
    *maps : (n_images, height, width) ndarray of int or bool
        One for each axis of the part.
    weights : (n_images, height, width) ndarray, optional
        What each pixel adds to its bin, in place of 1.
    mask : (n_images, height, width) ndarray of bool, optional
        The pixels that count, in place of the block's mask.
    """

    __slots__ = ("maps", "mask", "weights")

    def __init__(self, *maps: Array, weights: Array | None = None, mask: Array | None = None) -> None:
        first = maps[0]
        is_ready = first.dtype.kind == "u" and first.itemsize <= 4
        for codes in maps:
            is_ready = is_ready and codes.dtype == first.dtype and codes.flags.carray
        self.maps = maps if is_ready else _in_one_unsigned_dtype(maps)
        self.weights = None if weights is None else plain(weights, np.float64)
        self.mask = None if mask is None else plain(mask).view(np.uint8)

    @property
    def shapes(self) -> set[tuple[int, ...]]:
        return {array.shape for array in (*self.maps, self.weights, self.mask) if array is not None}

    def pool(self, part: Part, mask: Array | None, grid: Grid, position: int, sums: Array) -> None:
        if len(self.maps) != len(part.axes):
            raise ValueError(f"The part {part.name!r} has {len(part.axes)} axes, but got {len(self.maps)} code maps.")
        counted, n_pixels = mask if self.mask is None else self.mask, grid[4] * grid[5]
        if self.weights is None and n_pixels < max(part.size, _FEW_PIXELS):
            is_valid = count_small_cells(self.maps, part.sizes, counted, grid, part.size, position, sums)
        else:
            n_copies = 4 if n_pixels > _MANY_PIXELS_A_BIN * part.size else 1
            is_narrow = self.weights is None and self.maps[0].size < 2**32  # Narrow tallies stay in the cache.
            tallies = np.zeros((n_copies, part.size + 2), np.uint32 if is_narrow else np.float64)
            is_valid = count_cells(self.maps, part.sizes, self.weights, counted, grid, tallies, position, sums)
        if not is_valid:
            raise ValueError(f"The part {part.name!r} has the axes {part.axes}, but got a code beyond them.")


def _in_one_unsigned_dtype(maps: tuple[Array, ...]) -> tuple[Array, ...]:
    if any(codes.dtype.kind not in "bui" for codes in maps):
        raise TypeError("Code maps must hold integers or booleans. For other values, use Values.")
    is_narrow = all(codes.dtype.kind in "bu" and codes.itemsize <= 2 for codes in maps)
    dtype: Any = np.result_type(np.uint8, *maps) if is_narrow else np.uint32
    return tuple(plain(codes, dtype) for codes in maps)


class Values:
    """Maps of any real values, which are added up.

    Parameters
    ----------
    *maps : (n_images, height, width) ndarray
        One for each sum of the part.
    """

    __slots__ = ("maps",)

    def __init__(self, *maps: Array) -> None:
        self.maps = [plain(each, np.float32 if each.dtype == np.float32 else np.float64) for each in maps]

    @property
    def shapes(self) -> set[tuple[int, ...]]:
        return {values.shape for values in self.maps}

    def pool(self, part: Part, mask: Array | None, grid: Grid, position: int, sums: Array) -> None:
        if len(self.maps) != part.size:
            raise ValueError(f"The part {part.name!r} has {part.size} sums, but got {len(self.maps)} maps.")
        for i, values in enumerate(self.maps):
            sum_cells(values, mask, grid, position + i, sums)
