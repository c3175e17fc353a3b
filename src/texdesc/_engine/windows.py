"""Pooling fields over overlapping windows, at a cost that does not grow with the window.

Along each axis, a window is a run of whole steps and a remainder. The fields are pooled once into such cells, and
running totals add those up.
"""

import math
from typing import NamedTuple

import numpy as np

from .._kernels.counting import slide
from .._shared.types import Array
from .blocks import Block
from .boxes import Box, even_shape, split
from .fields import Field, Part
from .plan import Plan, within_cell
from .threads import run_all

_SUMS_A_TILE = 2**18  # They should stay in the cache.
_NANOSECONDS_A_SUM = 3


class Windows(NamedTuple):
    """Square windows, one centred on each square of a grid that covers the image."""

    side: int
    step: int

    def grid_shape(self, shape: tuple[int, ...]) -> tuple[int, int]:
        return math.ceil(shape[0] / self.step), math.ceil(shape[1] / self.step)

    def pixels_of(self, cells: Box) -> Box:
        """What a rectangle of windows covers, which may overhang the image."""
        top, left = (index * self.step + self.step // 2 - self.side // 2 for index in cells[:2])
        return Box(top, left, *((count - 1) * self.step + self.side for count in cells[2:]))


def pool_windows(plan: Plan, blocks: list[Block], windows: Windows, cells: Box, out: Array) -> None:
    """Write the features of a rectangle of windows to `out`. The blocks are of one image, and hold all their pixels."""
    known = blocks[0].known
    layout = plan.layout_given(known)
    nanoseconds = plan.method.nanoseconds_a_pixel * math.prod(windows.pixels_of(cells)[2:])

    if blocks[0].source.mask is None and any(part.offset != (0, 0) for part in layout.parts):
        # A window may overhang the image, and then only a mask keeps a pair within it.
        source = blocks[0].source._replace(mask=np.ones(blocks[0].source.pixels.shape, np.uint8))
        blocks = [Block(source, block.box) for block in blocks]

    def fields_of(block: Block) -> list[Field]:
        fields = list(plan.checked_fields(block))
        block.forget(everything=True)
        return fields

    fields = run_all(fields_of, blocks, nanoseconds)

    may_be_empty = blocks[0].source.mask is not None

    def pool_tile(tile: Box) -> None:
        area = windows.pixels_of(tile)
        nearby = [(block, own) for block, own in zip(blocks, fields, strict=True) if block.box.overlaps(area)]
        parts = [
            _window_sums(part, [(block, own[k]) for block, own in nearby], windows, tile)
            for k, part in enumerate(layout.parts)
        ]
        sums = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
        is_empty = ~sums.any(axis=-1) if may_be_empty else None
        own = out[tile.relative_to(cells).slices]
        own[:] = plan.method.features(sums[None], known)[0]
        if is_empty is not None:
            own[is_empty] = 0

    # Neighbouring tiles pool the same cells again, so a tile must be large beside a window.
    largest_part = max(part.size for part in layout.parts)
    side = max(math.isqrt(_SUMS_A_TILE // largest_part), 3 * (windows.side // windows.step), 1)
    tiles = split(cells, even_shape(cells[2:], (side, side), 1))
    run_all(pool_tile, tiles, nanoseconds + _NANOSECONDS_A_SUM * layout.size * cells.height * cells.width)


def _window_sums(part: Part, fields: list[tuple[Block, Field]], windows: Windows, tile: Box) -> Array:
    step, corner = windows.step, windows.pixels_of(tile)[:2]
    top, left, _, _, height, width = within_cell((*corner, step, step, windows.side, windows.side), part.offset)
    (n_down, extra_rows), (n_across, extra_columns) = divmod(max(height, 0), step), divmod(max(width, 0), step)

    def pool_cells(cell_height: int, cell_width: int) -> Array:
        sums = np.zeros((1, tile.height + n_down, tile.width + n_across, part.size))
        for block, field in fields:
            grid = (top - block.box.top, left - block.box.left, step, step, cell_height, cell_width)
            field.pool(part, block.mask, grid, 0, sums)
        return sums[0]

    def rows_of_windows(cell_height: int) -> Array:
        """With axes (1, row of cells, everything else), ready to be added up downwards."""
        remainders = pool_cells(cell_height, extra_columns) if extra_columns else None
        sums = _add_runs(pool_cells(cell_height, step), remainders, n_across)
        return sums.reshape(1, len(sums), -1)

    sums = _add_runs(rows_of_windows(step), rows_of_windows(extra_rows) if extra_rows else None, n_down)
    return sums.reshape(tile.height, tile.width, part.size)


def _add_runs(cells: Array, remainders: Array | None, n_cells: int) -> Array:
    if n_cells == 1 and remainders is None:
        return np.ascontiguousarray(cells[:, :-1])
    out = np.empty((len(cells), cells.shape[1] - n_cells, cells.shape[2]))
    slide(cells, remainders, n_cells, np.empty((2, cells.shape[2])), out)
    return out
