"""Filters and sums on *planes*: float32 arrays whose rows are whole vectors of WIDTH lanes.

Each kernel works on the rows from `start` to `stop`, so that threads can share a plane.
"""

import numpy as np

from .jit import helper, kernel
from .simd import Array, Vector, absolute, cast, full, load, store, total, where
from .windows import SYMMETRIC, source_index

WIDTH = 16


@kernel
def convolve(start: int, stop: int, plane: Array, taps: Array, out: Array, line: Array, rows: Array) -> None:
    """Filter down the columns and along the rows by a symmetric kernel, mirroring at the edges.

    `taps` runs from the centre outwards. `line` and `rows` are working space, for one row with its
    margins and for the rows that it draws on.
    """
    height, width = plane.shape
    reach = len(taps) - 1
    for y in range(start, stop):
        for k in range(reach + 1):
            rows[0, k], rows[1, k] = (source_index(y - k, height, SYMMETRIC), source_index(y + k, height, SYMMETRIC))
        for x in range(0, width, WIDTH):
            sums = load(plane, (y, x), WIDTH) * taps[0]
            for k in range(1, reach + 1):
                sums += (load(plane, (rows[0, k], x), WIDTH) + load(plane, (rows[1, k], x), WIDTH)) * taps[k]
            store(line, WIDTH + x, sums)
        for k in range(reach):
            line[WIDTH - 1 - k], line[WIDTH + width + k] = line[WIDTH + k], line[WIDTH + width - 1 - k]
        for x in range(WIDTH, WIDTH + width, WIDTH):
            sums = load(line, x, WIDTH) * taps[0]
            for k in range(1, reach + 1):
                sums += (load(line, x - k, WIDTH) + load(line, x + k, WIDTH)) * taps[k]
            store(out, (y, x - WIDTH), sums)


@kernel
def combine(start: int, stop: int, planes: tuple[Array, ...], factors: Array, out: Array) -> None:
    """The sum of the planes, each times its factor."""
    for y in range(start, stop):
        for x in range(0, out.shape[1], WIDTH):
            sums = full(0, out, WIDTH)
            for k in range(len(planes)):
                sums += load(planes[k], (y, x), WIDTH) * factors[k]
            store(out, (y, x), sums)


@helper
def row_total(sums: Vector) -> float:
    return total(cast(sums, np.float64))


@kernel
def moments(start: int, stop: int, plane: Array, minus: Array | None, inside: Array) -> tuple[float, float, float]:
    """The sums of `plane - minus`, of its magnitude and of its square, where `inside` is not 0."""
    first = magnitude = second = 0.0
    for y in range(start, stop):
        values = sizes = squares = full(0, plane, WIDTH)
        for x in range(0, plane.shape[1], WIDTH):
            value = load(plane, (y, x), WIDTH)
            if minus is not None:
                value -= load(minus, (y, x), WIDTH)
            value = where(load(inside, (y, x), WIDTH) != 0, value, 0)
            values, sizes, squares = values + value, sizes + absolute(value), squares + value * value
        first += row_total(values)
        magnitude += row_total(sizes)
        second += row_total(squares)
    return first, magnitude, second
