"""Copying boxes out of an image, with the rule for what lies beyond its edge."""

import numpy as np

from .jit import helper, kernel
from .simd import LANES, Array, full, load, store, store_clipped

SYMMETRIC, EDGE, CONSTANT = range(3)

_RUN = 32  # The pixels that one step copies.
_ROWS_IN_CACHE = 32


@helper
def source_index(index: int, size: int, mode: int) -> int:
    """Where `np.pad` takes position `index` from, or -1 for a zero."""
    if 0 <= index < size:
        return index
    if mode == SYMMETRIC:
        index = -1 - index if index < 0 else index
        if index >= 2 * size:
            index %= 2 * size
        return index if index < size else 2 * size - 1 - index
    if mode == EDGE:
        return 0 if index < 0 else size - 1
    return -1


@kernel
def extract(images: Array, top: int, left: int, mode: int, out: Array) -> None:
    """Fill a stack with the box whose corner is at (`top`, `left`), which may overhang the images."""
    for n in range(len(out)):
        _extract(images[n], top, left, mode, out[n])


@helper
def _extract(image: Array, top: int, left: int, mode: int, out: Array) -> None:
    height, width = image.shape
    n_rows, n_columns = out.shape
    # The columns of `out` from `start` to `stop` lie within the image.
    start = min(max(-left, 0), n_columns)
    stop = max(min(width - left, n_columns), start)
    for y in range(n_rows):
        row = source_index(top + y, height, mode)
        if row < 0:
            for x in range(0, n_columns, LANES):
                store_clipped(out, (y, x), full(0, out))
        elif stop - start >= _RUN:
            for x in range(start, stop, _RUN):
                at = min(x, stop - _RUN)
                store(out, (y, at), load(image, (row, left + at), _RUN))
        else:
            for x in range(start, stop):
                out[np.uintp(y), np.uintp(x)] = image[np.uintp(row), np.uintp(left + x)]

    for first_row in range(0, n_rows, _ROWS_IN_CACHE):
        rows = range(first_row, min(first_row + _ROWS_IN_CACHE, n_rows))
        for overhang in range(n_columns - (stop - start)):
            x = overhang if overhang < start else overhang + stop - start
            column = source_index(left + x, width, mode)
            if column >= 0 and start <= column - left < stop:
                for y in rows:
                    out[np.uintp(y), np.uintp(x)] = out[np.uintp(y), np.uintp(column - left)]
            else:
                for y in rows:
                    row = source_index(top + y, height, mode)
                    out[y, x] = image[row, column] if row >= 0 and column >= 0 else 0
