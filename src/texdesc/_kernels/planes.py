"""Filters and sums on *planes*: stacks of float32 images whose rows are whole vectors of WIDTH lanes.

Each kernel works on the rows from `start` to `stop` of every image, so that threads can share a plane.
"""

import numpy as np

from .jit import helper, kernel
from .padding import SYMMETRIC, source_index
from .simd import Array, Vector, absolute, cast, full, load, store, total, where

WIDTH = 16

Corner = tuple[int, int]


@kernel
def convolve(start: int, stop: int, plane: Array, taps: Array, out: Array, line: Array, rows: Array) -> None:
    """Filter down the columns and along the rows by a symmetric kernel, mirroring at the edges.

    `taps` runs from the centre outwards. `line` and `rows` are working space, for one row with its
    halo and for the rows that it draws on.
    """
    n_images, height, width = plane.shape
    reach = len(taps) - 1
    for n in range(n_images):
        for y in range(start, stop):
            for k in range(reach + 1):
                rows[0, k], rows[1, k] = source_index(y - k, height, SYMMETRIC), source_index(y + k, height, SYMMETRIC)
            for x in range(0, width, WIDTH):
                sums = load(plane, (n, y, x), WIDTH) * taps[0]
                for k in range(1, reach + 1):
                    above, below = load(plane, (n, rows[0, k], x), WIDTH), load(plane, (n, rows[1, k], x), WIDTH)
                    sums += (above + below) * taps[k]
                store(line, WIDTH + x, sums)
            for k in range(reach):
                line[WIDTH - 1 - k], line[WIDTH + width + k] = line[WIDTH + k], line[WIDTH + width - 1 - k]
            for x in range(WIDTH, WIDTH + width, WIDTH):
                sums = load(line, x, WIDTH) * taps[0]
                for k in range(1, reach + 1):
                    sums += (load(line, x - k, WIDTH) + load(line, x + k, WIDTH)) * taps[k]
                store(out, (n, y, x - WIDTH), sums)


@kernel
def combine(start: int, stop: int, planes: tuple[Array, ...], factors: Array, out: Array) -> None:
    """The sum of the planes, each times `factors[plane, image]`."""
    for n in range(len(out)):
        for y in range(start, stop):
            for x in range(0, out.shape[2], WIDTH):
                sums = full(0, out, WIDTH)
                for k in range(len(planes)):
                    sums += load(planes[k], (n, y, x), WIDTH) * factors[k, n]
                store(out, (n, y, x), sums)


@helper
def row_total(sums: Vector) -> float:
    return total(cast(sums, np.float64))


@kernel
def moments(
    start: int, stop: int, plane: Array, minus: Array | None, corner: Corner, inside: Array, out: Array
) -> None:
    """Add to `out[:, image]` the sums of `plane - minus`, of its magnitude and of its square.

    `inside` covers the plane from `corner` on, and is 0 at the pixels to leave out.
    """
    for n in range(len(inside)):
        for y in range(start, stop):
            values = sizes = squares = full(0, plane, WIDTH)
            for x in range(0, inside.shape[2], WIDTH):
                at = (n, y + corner[0], x + corner[1])
                value = load(plane, at, WIDTH)
                if minus is not None:
                    value -= load(minus, at, WIDTH)
                value = where(load(inside, (n, y, x), WIDTH) != 0, value, 0)
                values, sizes, squares = values + value, sizes + absolute(value), squares + value * value
            out[0, n] += row_total(values)
            out[1, n] += row_total(sizes)
            out[2, n] += row_total(squares)
