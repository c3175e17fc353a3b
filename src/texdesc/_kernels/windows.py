"""Copying blocks out of an image, with the rule for what lies beyond its edge."""

import numpy as np

from .jit import brief_kernel, helper
from .simd import LANES, Array, full, load, store, store_clipped

SYMMETRIC, EDGE, CONSTANT = range(3)

_RUN = 32  # The pixels that one step copies.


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


@brief_kernel
def extract(image: Array, top: int, left: int, mode: int, out: Array) -> None:
    """Fill `out` with the block whose corner is at (`top`, `left`), which may overhang the image."""
    height, width = image.shape
    rows, columns = out.shape
    start = min(max(-left, 0), columns)
    stop = max(min(width - left, columns), start)
    for y in range(rows):
        row = source_index(top + y, height, mode)
        if row < 0:
            for x in range(0, columns, LANES):
                store_clipped(out, (y, x), full(0, out))
        elif stop - start >= _RUN:
            for x in range(start, stop, _RUN):
                at = min(x, stop - _RUN)
                store(out, (y, at), load(image, (row, left + at), _RUN))
        else:
            for x in range(start, stop):
                out[np.uintp(y), np.uintp(x)] = image[np.uintp(row), np.uintp(left + x)]
    # The overhanging columns copy from the image in bands, to stay in the cache.
    for band in range(0, rows, 32):
        for overhang in range(columns - (stop - start)):
            x = overhang if overhang < start else overhang + stop - start
            column = source_index(left + x, width, mode)
            rows_here = range(band, min(band + 32, rows))
            if column >= 0 and start <= column - left < stop:
                for y in rows_here:
                    out[np.uintp(y), np.uintp(x)] = out[np.uintp(y), np.uintp(column - left)]
            else:
                for y in rows_here:
                    row = source_index(top + y, height, mode)
                    out[y, x] = image[row, column] if row >= 0 and column >= 0 else 0
