"""The one plan for describing an image: survey its blocks, pool their fields, and turn the sums into features.

The threads and Dask differ only in who runs the passes over the blocks.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from .._kernels.counting import normalise
from .._shared.types import Array
from .blocks import Block, Source, assemble
from .boxes import Box, even_shape, split
from .fields import Field, Part
from .statistics import Statistic
from .threads import run_all

Survey: TypeAlias = Callable[[Block], Mapping[str, Statistic]]
CellSize: TypeAlias = tuple[int, int]

MAX_GRID_VALUES = 2**29
_SUMS_AT_ONCE = 2**22
# Beyond this, blocks keep nothing from one pass to the next, so that memory no longer grows with the image.
_MOST_PIXELS_TO_REMEMBER = 2**27


class DescriptorLike(Protocol):
    """What the engine needs of a descriptor."""

    name: str
    block_shape: tuple[int, int]
    nanoseconds_a_pixel: float

    def parts(self) -> list[Part]: ...
    def parts_given(self, known: dict[str, Any]) -> list[Part] | None: ...
    def surveys(self) -> Sequence[Survey]: ...
    def fields(self, block: Block) -> Iterable[Field]: ...
    def features(self, sums: Array, known: dict[str, Any]) -> Array: ...


class Layout(NamedTuple):
    """Where each part lies among the sums."""

    parts: list[Part]
    starts: list[int]
    ends: Array
    shares: Array
    size: int

    @classmethod
    def of(cls, parts: list[Part]) -> "Layout":
        *starts, size = itertools.accumulate((part.size for part in parts), initial=0)
        weights = np.array([part.weight for part in parts])
        return cls(parts, starts, np.array([*starts[1:], size]), weights / weights.sum(), size)

    def normalised(self, counts: Array) -> Array:
        """Scale each part's histogram to its share of 1, in place."""
        normalise(counts.reshape(-1, self.size), self.ends, self.shares)
        return counts


def shape_of_grid(shape: tuple[int, ...], cell_size: CellSize | None) -> tuple[int, int]:
    """The rows and columns of whole cells. Without a size, the image is a single cell."""
    rows, columns = (1, 1) if cell_size is None else (shape[0] // cell_size[0], shape[1] // cell_size[1])
    if rows == 0 or columns == 0:
        raise ValueError(f"cell_size {cell_size} is larger than the image, {shape}.")
    return rows, columns


def check_grid(cells: tuple[int, int], n_features: int, cause: str, function: str) -> None:
    """Refuse a result that is too large. `cause` is the argument to raise, and `function` the way out through Dask."""
    if cells[0] * cells[1] * n_features > MAX_GRID_VALUES:
        raise ValueError(
            f"{cause} gives {cells[0]}×{cells[1]} vectors of {n_features} features, and the limit is "
            f"{MAX_GRID_VALUES:,} values. Make it larger, or use texdesc.dask.{function}."
        )


class Plan:
    def __init__(self, method: DescriptorLike) -> None:
        self.method, self.surveys, self.layout = method, method.surveys(), Layout.of(method.parts())
        self.border = max(part.border for part in self.layout.parts)

    def check_interior(self, shape: tuple[int, ...]) -> None:
        if min(shape) <= 2 * self.border:
            least = 2 * self.border + 1
            raise ValueError(
                f"image is {shape[0]}×{shape[1]}, but {self.method.name!r} leaves out a border of {self.border} "
                f"and so needs at least {least}×{least} pixels. With a mask, no border is left out."
            )

    def layout_given(self, known: dict[str, Any]) -> Layout:
        parts = self.method.parts_given(known)
        return self.layout if parts is None else Layout.of(parts)

    def describe(self, source: Source, cell_size: CellSize | None) -> Array:
        """The features of whole images, with axes (image, row of cells, column of cells, feature)."""
        cells, blocks = Box(0, 0, *shape_of_grid(source.shape, cell_size)), self.surveyed_blocks(source)
        if cell_size is None or cells.height * cells.width * self.layout_given(source.known).size <= _SUMS_AT_ONCE:
            return self.method.features(self.pool(blocks, cell_size, cells), source.known)
        return self.describe_cells(source, cell_size, cells)

    def describe_cells(self, source: Source, cell_size: CellSize, cells: Box) -> Array:
        """The features of a rectangle of cells, a tile at a time, since their sums may be far larger still."""

        def describe_tile(tile: Box) -> Array:
            area = Box(*(length * side for length, side in zip(tile, cell_size * 2, strict=True)))
            sums = self.pool(source.split(self.method.block_shape, area), cell_size, tile)
            return self.method.features(sums, source.known)

        side = max(math.isqrt(_SUMS_AT_ONCE // self.layout_given(source.known).size), 1)
        first, *others = split(cells, even_shape(cells[2:], (side, side), 1))
        head = describe_tile(first)  # It tells the number of features.
        features = np.empty((len(head), *cells[2:], head.shape[-1]))
        features[:, : first.height, : first.width] = head

        def fill(tile: Box) -> None:
            features[:, *tile.relative_to(cells).slices] = describe_tile(tile)

        run_all(fill, others)
        return features

    def assemble(self, source: Source, compute: Callable[[Block], Sequence[Array]]) -> tuple[Array, ...]:
        """Maps of a whole image, from `compute(block)`."""
        blocks = {block.box: block for block in self.surveyed_blocks(source)}

        def compute_and_forget(box: Box) -> Sequence[Array]:
            maps = compute(blocks[box])
            blocks[box].forget(everything=True)
            return maps

        return tuple(whole[0] for whole in assemble(compute_and_forget, list(blocks), self.method.nanoseconds_a_pixel))

    def surveyed_blocks(self, source: Source) -> list[Block]:
        """The blocks of whole images, once every survey has filled in `source.known`."""
        blocks = source.split(self.method.block_shape)
        for survey in self.surveys:
            source.known.update(merge(self.survey(blocks, survey)))
        return blocks

    def survey(self, blocks: list[Block], survey: Survey) -> list[Mapping[str, Statistic]]:
        """Each block's shares of a survey's statistics."""
        if blocks[0].is_whole:
            return [survey(blocks[0])]
        height, width = blocks[0].source.shape

        def survey_block(block: Block) -> Mapping[str, Statistic]:
            shares = survey(block)
            block.forget(everything=height * width > _MOST_PIXELS_TO_REMEMBER)
            return shares

        return run_all(survey_block, blocks, self._nanoseconds(blocks))

    def pool(self, blocks: list[Block], cell_size: CellSize | None, cells: Box) -> Array:
        """The sums that these blocks add to a rectangle of cells."""
        layout = self.layout_given(blocks[0].known)
        sums = np.zeros((len(blocks[0]), *cells[2:], layout.size))
        if len(blocks) == 1:
            self._pool_block(blocks[0], layout, cell_size, cells, sums)
            return sums

        def pool_apart(block: Block) -> tuple[Box, Array]:
            touched = cells if cell_size is None else _cells_touching(block.box, cell_size, cells)
            own_sums = np.zeros((len(block), touched.height, touched.width, layout.size))
            if own_sums.size:
                self._pool_block(block, layout, cell_size, touched, own_sums)
            block.forget(everything=True)
            return touched, own_sums

        # A batch at a time bounds the memory, and adding in order makes the sums the same on any threads.
        batch_size = max(_SUMS_AT_ONCE // layout.size, 64)
        for start in range(0, len(blocks), batch_size):
            batch = blocks[start : start + batch_size]
            for touched, own_sums in run_all(pool_apart, batch, self._nanoseconds(batch)):
                sums[:, *touched.relative_to(cells).slices] += own_sums
        return sums

    def checked_fields(self, block: Block) -> Iterator[Field]:
        shape = (len(block), block.box.height, block.box.width)
        for field in self.method.fields(block):
            if field.shapes != {shape}:
                raise ValueError(f"The fields of {self.method.name!r} must have their block's shape, {shape}.")
            yield field

    def _pool_block(self, block: Block, layout: Layout, cell_size: CellSize | None, cells: Box, sums: Array) -> None:
        for part, start, field in zip(layout.parts, layout.starts, self.checked_fields(block), strict=True):
            if cell_size is None:
                grid = block.interior(part.border)
            else:
                top, left = cells.top * cell_size[0] - block.box.top, cells.left * cell_size[1] - block.box.left
                grid = (top, left, *cell_size, *cell_size)
            field.pool(part, block.mask, grid if part.offset == (0, 0) else within_cell(grid, part.offset), start, sums)

    def _nanoseconds(self, blocks: list[Block]) -> float:
        return self.method.nanoseconds_a_pixel * sum(block.box.height * block.box.width for block in blocks)


def merge(shares: Sequence[Mapping[str, Statistic]]) -> dict[str, Any]:
    """What a survey found, from every block's shares."""
    return {name: first.merge([each[name] for each in shares]) for name, first in shares[0].items()}


def _cells_touching(box: Box, cell_size: CellSize, cells: Box) -> Box:
    (height, width), top, left = cell_size, box.top // cell_size[0], box.left // cell_size[1]
    bottom = min(-(-(box.top + box.height) // height), cells.top + cells.height)
    right = min(-(-(box.left + box.width) // width), cells.left + cells.width)
    return Box(top, left, max(bottom - top, 0), max(right - left, 0))


def within_cell(grid: tuple[int, ...], offset: tuple[int, int]) -> Any:
    """The part of each cell from which the pixel at this offset lies in the cell too."""
    (top, left, down, across, height, width), (rows, columns) = grid, offset
    return top + max(-rows, 0), left + max(-columns, 0), down, across, height - abs(rows), width - abs(columns)
