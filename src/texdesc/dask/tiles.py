"""Work on overlapping tiles whose places the work itself decides, whatever the array's chunks."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._engine import threads
from .._engine.libraries import serial_blas
from .._shared.types import Array
from .._shared.validation import refuse_masked
from ..io.picture import Picture
from .reading import Reader


def map_tiles(
    function: Callable[[Any, Picture], Array],
    picture: Picture,
    tiles: Sequence[Any],
    shape: tuple[int, ...],
    dtype: Any,
) -> Any:
    """The mosaic of `function` of each tile and its patch of a lazy picture. `shape` is that of one pixel's result.

    The tiles come row by row, and each has a `box` and a larger `patch`.
    """
    read_pixels, read_mask = _reading(picture.pixels), _reading(picture.mask)
    work = dask.delayed(_work, pure=False)
    shared = dask.delayed((function, picture._replace(pixels=None, mask=None)), traverse=False)

    def result(tile: Any) -> Any:
        task = work(
            shared, dask.delayed(tile, traverse=False), read_pixels(tile.patch.slices), read_mask(tile.patch.slices)
        )
        return da.from_delayed(task, (*tile.box[2:], *shape), meta=np.empty((0,) * (2 + len(shape)), dtype))

    rows = itertools.groupby(tiles, lambda tile: tile.box.top)
    return da.concatenate([da.concatenate(list(map(result, row)), axis=1) for _, row in rows])


def _reading(array: Any) -> Callable[[tuple[slice, slice]], Any]:
    if array is None:
        return lambda _part: None
    reader = Reader(array)
    return array.__getitem__ if reader.shares_chunks else dask.delayed(reader, traverse=False).read


def _work(
    shared: tuple[Callable[[Any, Picture], Array], Picture], tile: Any, pixels: Array, mask: Array | None
) -> Array:
    refuse_masked(pixels, "array")
    function, template = shared
    with threads.limit(1), serial_blas():  # Dask has the threads.
        return function(tile, template._replace(pixels=pixels, mask=None if mask is None else mask != 0))
