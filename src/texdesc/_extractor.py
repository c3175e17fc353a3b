"""From one image to its feature vector, for any descriptor: masks, cells and channels."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._descriptors import make_descriptor
from ._descriptors.base import Descriptor
from ._kernels.counting import normalise
from ._parallel import count_workers, run_all
from ._regions import Region, bounding_box, mirror_outside
from ._tiles import Block, split
from ._validation import Array, check_channels, check_integer, check_mask, one_or_more

MAX_GRID_VALUES = 2**29
_PLAIN_TYPES = frozenset([str, int, float, type(None)])


def check_cell_size(cell_size: Any) -> tuple[int, int] | None:
    if cell_size is None:
        return None
    sides = [check_integer(side, "cell_size", 1) for side in one_or_more(cell_size, "cell_size", 2)]
    return sides[0], sides[-1]


def grid_shape(shape: tuple[int, ...], cell_size: tuple[int, int] | None) -> tuple[int, int]:
    """The rows and columns of whole cells. Without a size, the image is a single cell."""
    rows, columns = (1, 1) if cell_size is None else (shape[0] // cell_size[0], shape[1] // cell_size[1])
    if rows == 0 or columns == 0:
        raise ValueError(f"cell_size {cell_size} is larger than the image, {shape}.")
    return rows, columns


def empty_grid(shape: tuple[int, ...], cell_size: tuple[int, int] | None, n_bins: int) -> Array:
    rows, columns = grid_shape(shape, cell_size)
    if rows * columns * n_bins > MAX_GRID_VALUES:
        raise ValueError(
            f"cell_size {cell_size} gives {rows}×{columns} cells of {n_bins} bins, and the limit is "
            f"{MAX_GRID_VALUES:,} values. Use larger cells, or describe the image in parts."
        )
    return np.zeros((rows, columns, n_bins))


class Extractor:
    """A descriptor and the options of `describe`, checked once and then applied to any number of images."""

    def __init__(self, descriptor: Descriptor, cell_size: Any = None, channel_axis: int | None = None) -> None:
        self.descriptor = descriptor
        self.cell_size = check_cell_size(cell_size)
        self.channel_axis = None if channel_axis is None else check_integer(channel_axis, "channel_axis", -3, 2)
        parts = descriptor.histograms()
        self._ends = np.cumsum([part.n_bins for part in parts])
        self._shares = np.array([part.weight for part in parts]) / sum(part.weight for part in parts)
        self.n_bins, self.border = int(self._ends[-1]), max(part.border for part in parts)

    def __call__(self, image: ArrayLike, mask: ArrayLike | None = None, workers: int | None = None) -> Array:
        channels = check_channels(image, self.channel_axis)
        selected = None if mask is None else check_mask(mask, channels[0].shape)
        grids = [self._grid(channel, selected, workers) for channel in channels]
        grid = grids[0] if len(grids) == 1 else np.concatenate(grids, axis=-1) / len(grids)
        return grid if self.cell_size else grid[0, 0]

    def batch_workers(self, pixels: float, workers: int | None) -> int:
        """The number of threads to share a batch of images of this size. More would only queue for the GIL."""
        return min(count_workers(workers), max(int(pixels / self.descriptor.pixels_a_thread), 1))

    def check_interior(self, shape: tuple[int, ...]) -> None:
        if min(shape) <= 2 * self.border:
            least = 2 * self.border + 1
            raise ValueError(
                f"image is {shape[0]}×{shape[1]}, but {self.descriptor.name!r} leaves out a border of {self.border} "
                f"and so needs at least {least}×{least} pixels. With a mask, no border is left out."
            )

    def normalised(self, counts: Array) -> Array:
        """Turn the counts of each cell into features, in place."""
        normalise(counts.reshape(-1, self.n_bins), self._ends, self._shares)
        return counts

    def _grid(self, image: Array, mask: Array | None, workers: int | None) -> Array:
        if self.cell_size is None:
            return self._whole(image, mask, workers)
        if not self.descriptor.isolates_cells:
            return self._count(image, mask, self.cell_size, workers)
        grid, (height, width) = empty_grid(image.shape, self.cell_size, self.n_bins), self.cell_size

        def describe_cell(cell: Block) -> None:
            part = np.ones(cell[2:], bool) if mask is None else mask[cell.slices]
            if part.any():
                grid[cell.top // height, cell.left // width] = self._whole(image[cell.slices], part, 1)[0, 0]

        cells = split(Block(0, 0, grid.shape[0] * height, grid.shape[1] * width), self.cell_size)
        run_all(describe_cell, cells, self.batch_workers(height * width, workers))
        return grid

    def _whole(self, image: Array, mask: Array | None, workers: int | None) -> Array:
        if mask is None:
            self.check_interior(image.shape)
            return self._count(image, None, None, workers)
        box = bounding_box(mask).slices
        return self._count(image[box], mask[box], None, workers)

    def _count(self, image: Array, mask: Array | None, cell_size: tuple[int, int] | None, workers: int | None) -> Array:
        grid = empty_grid(image.shape, cell_size, self.n_bins)
        region = Region(image.shape, bordered=mask is None and cell_size is None)
        if mask is not None and not mask.all():
            selected = np.ascontiguousarray(mask).view(np.uint8)
            image, region = mirror_outside(image, selected), Region(image.shape, selected)
        first_cell = region.interior if cell_size is None else lambda _border: Block(0, 0, *cell_size)
        self.descriptor.count(image, region, first_cell, grid, workers)
        return self.normalised(grid)


def make_extractor(name: str, params: dict[str, Any], cell_size: Any = None, channel_axis: Any = None) -> Extractor:
    """An extractor, remembered if its arguments are plain, since checking them takes as long as a small image."""
    is_plain = all(type(value) in _PLAIN_TYPES for value in (name, cell_size, channel_axis, *params.values()))
    return (_remembered if is_plain else _remembered.__wrapped__)(name, cell_size, channel_axis, **params)


@functools.lru_cache(maxsize=64)
def _remembered(name: str, cell_size: Any, channel_axis: Any, /, **params: Any) -> Extractor:
    return Extractor(make_descriptor(name, params), cell_size, channel_axis)
