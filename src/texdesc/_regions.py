"""Which pixels count towards a histogram or an image-wide mean."""

import math
from typing import NamedTuple

import numpy as np

from ._kernels.counting import count_cells, sum_region
from ._kernels.reflect import reflection_sources
from ._pixels import Pixels, read_only
from ._tiles import Block
from ._validation import Array

# Sums are scaled down, without rounding, so that the largest floats cannot overflow them.
_SUM_SCALE = 2.0**-40


class Region(NamedTuple):
    """The pixels that `mask` selects, or else all of them, less a border if `bordered`."""

    shape: tuple[int, ...]
    mask: Array | None = None  # uint8
    bordered: bool = False

    def interior(self, border: int) -> Block:
        """The rectangle that counts. It is the whole image if the border would leave nothing."""
        border = border if self.bordered and min(self.shape) > 2 * border else 0
        return Block(border, border, self.shape[0] - 2 * border, self.shape[1] - 2 * border)

    def size(self, border: int) -> int:
        return math.prod(self.interior(border)[2:]) if self.mask is None else int(np.count_nonzero(self.mask))

    def part(self, block: Block) -> "Region":
        mask = None if self.mask is None else np.ascontiguousarray(self.mask[block.slices])
        return Region((block.height, block.width), mask)

    def sum(self, values: Array, border: int = 0, origin: float = 0.0, scale: float = 1.0) -> float:
        return sum_region(read_only(values), self.mask, tuple(self.interior(border)), origin, scale)

    def mean(self, values: Array, border: int = 0) -> float:
        # Measured from one of the values, the mean of a flat image is exact.
        middle = (self.shape[0] // 2, self.shape[1] // 2)
        origin = float(values[middle] if self.mask is None else values.flat[self.mask.argmax()]) * _SUM_SCALE
        return (origin + self.sum(values, border, origin, _SUM_SCALE) / self.size(border)) / _SUM_SCALE

    def at_least_mean(self, pixels: Pixels, border: int = 0) -> Array:
        """A uint8 map, 1 where the value is at least the region's mean."""
        mean = self.mean(pixels.values, border)
        if pixels.values.dtype.kind == "u":
            return (pixels.values >= math.ceil(mean)).view(np.uint8)
        return (pixels.values >= mean - abs(mean) * pixels.tie).view(np.uint8)

    def tally(
        self, maps: tuple[Array, ...], sizes: tuple[int, ...], cell: Block, out: Array, first_bin: int = 0
    ) -> None:
        """Add the maps' joint histogram in each cell to `out[row, column]`. `cell` is the top left one."""
        n_bins = math.prod(sizes)
        copies = 4 if cell.height * cell.width > 8 * n_bins else 1
        count_cells(maps, sizes, self.mask, tuple(cell), np.zeros((copies, n_bins + 1), np.int64), first_bin, out)


def bounding_box(mask: Array) -> Block:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return Block(int(rows[0]), int(columns[0]), int(rows[-1] - rows[0]) + 1, int(columns[-1] - columns[0]) + 1)


def mirror_outside(image: Array, mask: Array) -> Array:
    """The image, with all that lies outside the mask replaced by the region's own mirror image."""
    sources = np.empty(mask.shape, np.intp)
    reflection_sources(mask, np.empty((*mask.shape, 2), np.int32), sources)
    return image.take(sources)
