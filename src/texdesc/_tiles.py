"""Working through an image in blocks that fit the cache, which also bounds the memory and feeds the threads."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ._kernels.simd import LANES
from ._kernels.windows import SYMMETRIC, extract
from ._parallel import count_workers, run_all
from ._pixels import read_only
from ._validation import Array

BLOCK_SHAPE = (256, 1024)


def round_up(n: int, step: int = LANES) -> int:
    return -(-n // step) * step


class Block(NamedTuple):
    """A rectangle of pixels, which may overhang the image."""

    top: int
    left: int
    height: int
    width: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def grown(self, margin: int) -> "Block":
        top, left, height, width = self
        return Block(top - margin, left - margin, height + 2 * margin, width + 2 * margin)

    def rounded_up(self, rows: int, columns: int) -> "Block":
        return Block(self.top, self.left, round_up(self.height, rows), round_up(self.width, columns))

    def empty(self, dtype: DTypeLike) -> Array:
        return np.empty((self.height, self.width), dtype)

    def copy_from(self, image: Array, mode: int = SYMMETRIC) -> Array:
        out = self.empty(image.dtype)
        extract(read_only(image), self.top, self.left, mode, out)
        return out

    def tile(self, image: Array, margin: int, mode: int = SYMMETRIC) -> Array:
        """The block as kernels take it: widened to whole vectors, with a margin on every side."""
        top, left, height, width = self
        out = np.empty((height + 2 * margin, round_up(width) + 2 * margin), image.dtype)
        extract(read_only(image), top - margin, left - margin, mode, out)
        return out


def split(area: Block, block_shape: tuple[int, int] = BLOCK_SHAPE) -> list[Block]:
    rows, columns = block_shape
    return [
        Block(area.top + y, area.left + x, min(rows, area.height - y), min(columns, area.width - x))
        for y in range(0, area.height, rows)
        for x in range(0, area.width, columns)
    ]


def split_evenly(shape: tuple[int, ...], longest_side: int) -> list[Block]:
    """Blocks of about one size, so that none is a sliver."""
    height, width = (round_up(math.ceil(side / math.ceil(side / longest_side))) for side in shape)
    return split(Block(0, 0, *shape), (height, width))


def map_blocks(
    compute: Callable[[Block], tuple[Array, ...]],
    shape: tuple[int, ...],
    cost: float,
    workers: int | None,
    block_shape: tuple[int, int] = BLOCK_SHAPE,
) -> tuple[Array, ...]:
    """Assemble whole maps from `compute(block)`, which takes roughly `cost` nanoseconds a pixel."""
    height, width = shape
    n_workers = count_workers(workers, cost * height * width)
    if height <= block_shape[0] and width <= block_shape[1]:
        return tuple(map(np.ascontiguousarray, compute(Block(0, 0, height, width))))
    maps: dict[int, Array] = {}

    def fill(block: Block) -> None:
        for i, part in enumerate(compute(block)):
            # setdefault is atomic, so threads that finish together agree on one array.
            whole = maps[i] if i in maps else maps.setdefault(i, np.empty(shape, part.dtype))
            whole[block.slices] = part

    run_all(fill, split(Block(0, 0, height, width), block_shape), n_workers)
    return tuple(maps[i] for i in range(len(maps)))
