"""Histograms and sums over a rectangle, or over the part of it that a mask selects."""

import numpy as np

from .jit import brief_kernel, kernel
from .simd import LANES, Array, cast, from_bits, full, load_clipped, scratch, store, total, where

_BATCH = 8 * LANES


@kernel
def count_cells(
    maps: tuple[Array, ...],
    sizes: tuple[int, ...],
    mask: Array | None,
    grid: tuple[int, int, int, int],
    tallies: Array,
    first_bin: int,
    out: Array,
) -> None:
    """Write the joint histogram of the maps in each cell to `out[row, column, first_bin:]`.

    `grid` is the corner and the size of the first cell. `tallies` is zeroed working space: one or four
    copies of the histogram, with a spare bin for masked pixels. Copies let runs of one code go at full speed.
    """
    top, left, height, width = grid
    n_bins, last_copy = tallies.shape[1] - 1, len(tallies) - 1
    batch = scratch(1, _BATCH, np.uint32)
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            right = left + (column + 1) * width
            for y in range(top + row * height, top + (row + 1) * height):
                for start in range(right - width, right, _BATCH):
                    n = min(_BATCH, right - start)
                    for x in range(start, start + n, LANES):
                        code = full(0, batch)
                        for k in range(len(maps)):
                            code = code * sizes[k] + cast(load_clipped(maps[k], (y, x)), batch)
                        if mask is not None:
                            code = where(load_clipped(mask, (y, x)) != 0, code, n_bins)
                        store(batch, (0, x - start), code)
                    for i in range(n // 4):
                        for k in range(4):
                            tallies[np.uintp(k & last_copy), batch[0, np.uintp(4 * i + k)]] += 1
                    for i in range(n - n % 4, n):
                        tallies[0, batch[0, i]] += 1
            for copy in range(len(tallies)):
                for code_bin in range(n_bins):
                    out[row, column, np.uintp(first_bin + code_bin)] += tallies[copy, code_bin]
                    tallies[copy, code_bin] = 0


@kernel
def sum_region(values: Array, mask: Array | None, box: tuple[int, int, int, int], origin: float, scale: float) -> float:
    """The sum of `values * scale - origin` over the box (top, left, height, width)."""
    top, left, height, width = box
    sums = full(0, np.float64)
    for y in range(top, top + height):
        in_row = full(0, np.float64)
        for x in range(left, left + width, LANES):
            counted = from_bits(~np.uint64(0) >> np.uint64(max(x + LANES - left - width, 0)))
            if mask is not None:
                counted &= load_clipped(mask, (y, x)) != 0
            in_row += where(counted, cast(load_clipped(values, (y, x)), np.float64) * scale - origin, 0)
        sums += in_row
    return total(sums)


@brief_kernel
def normalise(counts: Array, ends: Array, shares: Array) -> None:
    """Scale the histograms in each row, which end at `ends`, to sum to their `shares`. Empty ones stay zero."""
    for row in counts:
        start = 0
        for part in range(len(ends)):
            histogram, count = row[start : ends[part]], 0.0
            for i in range(len(histogram)):
                count += histogram[i]
            for i in range(len(histogram) if count > 0 else 0):
                histogram[i] = histogram[i] / count * shares[part]
            start = ends[part]
