"""The grid of small cells on which segmentation and defect detection work."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._engine.boxes import Box, even_shape, round_up, split
from .._engine.pixels import as_pixels
from .._engine.threads import run_all
from .._shared.types import Array
from ..io.picture import Picture

CELL = 4  # In pixels. The narrow bands of the Gabor filters can be sampled this coarsely.
HALO = 32  # Over one period of the coarsest Gabor filter.

_LEAST_SIDE = 16 * CELL  # Smoothing the cells needs this much.
_TILE_SHAPE = (448, 448)  # With its halo, a tile is 512², a quick size for the FFT.
_SIZE_STEP = 32  # Patches come in few sizes, which suit the FFT and let filters be reused.
_NANOSECONDS_A_PIXEL = 80  # Roughly as measured. It decides when threads pay.


def shape_in_cells(shape: tuple[int, ...]) -> tuple[int, int]:
    return math.ceil(shape[0] / CELL), math.ceil(shape[1] / CELL)


def in_whole_cells(image: Array, mode: Any, side: int = CELL) -> Array:
    """The image, continued downwards and to the right as `np.pad` does, to whole cells and enough of them."""
    widths = [(0, max(round_up(length, side), _LEAST_SIDE) - length) for length in image.shape[:2]]
    return np.pad(image, widths + [(0, 0)] * (image.ndim - 2), mode) if np.any(widths) else image


def grey_and_channels(picture: Picture) -> list[Array]:
    """The grey image and, if it has colour, its red, green and blue, in the form that patches are copied from."""
    rgb = picture.as_rgb()
    planes = [rgb.in_grey().pixels, *(np.moveaxis(rgb.pixels, -1, 0) if rgb.pixels.ndim == 3 else ())]
    return [as_pixels(plane, rescale=False, shift=False).values for plane in planes]


def reduce_cells(planes: Array, side: int, combine: np.ufunc) -> Array:
    """Combine the values in each square of the last two axes, which must hold whole ones."""
    rows = functools.reduce(combine, (planes[..., k::side, :] for k in range(side)))
    return functools.reduce(combine, (rows[..., k::side] for k in range(side)))


def cell_means(planes: Array, side: int = CELL) -> Array:
    return planes if side == 1 else reduce_cells(planes, side, np.add) / np.float32(side * side)


def cell_maxima(planes: Array, side: int) -> Array:
    return reduce_cells(planes, side, np.maximum)


def map_tiles(function: Callable[[Box], Array], shape: tuple[int, ...], out: Array) -> Array:
    """Fill `out`, whose last axes are the cells of an image, from `function` of overlapping patches of pixels.

    A patch overhangs the image's edge by its halo. The function gives values for all of its cells.
    """

    def fill(tile: Box) -> None:
        cells = Box(tile.top // CELL, tile.left // CELL, *shape_in_cells(tile[2:]))
        values = function(tile.rounded_up(_SIZE_STEP, _SIZE_STEP).grown(HALO))
        out[..., *cells.slices] = values[..., *Box(HALO // CELL, HALO // CELL, *cells[2:]).slices]

    tiles = split(Box(0, 0, *shape[:2]), even_shape(shape[:2], _TILE_SHAPE, _SIZE_STEP))
    run_all(fill, tiles, _NANOSECONDS_A_PIXEL * shape[0] * shape[1])
    return out


def to_pixels(cells: Array, rows: slice, width: int, side: int = CELL) -> Array:
    """Some rows of an image, interpolated linearly between the centres of its cells, which are the last two axes."""

    def interpolate(values: Array, pixels: Array, axis: int) -> Array:
        positions = ((pixels + 0.5) / side - 0.5).clip(0, values.shape[axis] - 1)
        before = positions.astype(np.intp)
        shares = (positions - before).astype(np.float32).reshape(-1, *[1] * (-1 - axis))
        first = values.take(before, axis)
        return first + (values.take(before + 1, axis, mode="clip") - first) * shares

    first_row = max(rows.start // side - 1, 0)
    wide = interpolate(cells[..., first_row : rows.stop // side + 2, :], np.arange(width), -1)
    return interpolate(wide, np.arange(rows.start, rows.stop) - first_row * side, -2)
