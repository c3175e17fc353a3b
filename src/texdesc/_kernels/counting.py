"""Histograms and sums over the cells of a grid, or over the part of them that a mask selects."""

import numpy as np

from .jit import brief_kernel, helper, kernel
from .simd import LANES, Array, cast, first_lanes, full, load_clipped, scratch, store, store_clipped, total, where

#: The first cell's top and left, the steps down and across to the next cell, and a cell's height and width.
Grid = tuple[int, ...]

_RUN = 512  # The pixels whose joint codes are computed before they are counted.
_COPIES = 4  # Counting into several copies of a histogram lets a run of one code go at full speed.
_SUM_LANES = 16  # Fixed, because the order of a float sum must not depend on the CPU.


@helper
def cell_bounds(grid: Grid, row: int, column: int, height: int, width: int) -> tuple[int, int, int, int]:
    """The top, bottom, left and right of a cell, clipped to a map of this size."""
    top, left = grid[0] + row * grid[2], grid[1] + column * grid[3]
    return max(top, 0), min(top + grid[4], height), max(left, 0), min(left + grid[5], width)


@helper
def _joint_codes(
    maps: tuple[Array, ...], sizes: Array, mask: Array | None, at: tuple[int, int, int], length: int, out: Array
) -> None:
    """Write a run's joint codes to `out`. Masked pixels get the code after the last, and invalid ones the next."""
    n, y, start = at
    n_bins = 1
    for size in sizes:
        n_bins *= size
    for x in range(start, start + length, LANES):
        code = cast(load_clipped(maps[0], (n, y, x)), out)
        for k in range(1, len(maps)):
            code = code * sizes[k] + cast(load_clipped(maps[k], (n, y, x)), out)
        code = where(code < n_bins, code, n_bins + 1)
        if mask is not None:
            code = where(load_clipped(mask, (n, y, x)) != 0, code, n_bins)
        store(out, (0, x - start), code)


@kernel
def count_cells(
    maps: tuple[Array, ...],
    sizes: Array,
    weights: Array | None,
    mask: Array | None,
    grid: Grid,
    tallies: Array,
    first_bin: int,
    out: Array,
) -> bool:
    """Add the joint histogram of the maps in each cell to `out[image, row, column, first_bin:]`.

    `tallies` is zeroed working space: one or four copies of the histogram, with two spare bins.
    Returns whether every code was valid.
    """
    n_bins, copy_mask = tallies.shape[1] - 2, len(tallies) - 1
    codes = scratch(1, _RUN, np.uint32)
    for n in range(len(out)):
        for row in range(out.shape[1]):
            for column in range(out.shape[2]):
                top, bottom, left, right = cell_bounds(grid, row, column, maps[0].shape[1], maps[0].shape[2])
                for y in range(top, bottom):
                    for start in range(left, right, _RUN):
                        length = min(_RUN, right - start)
                        _joint_codes(maps, sizes, mask, (n, y, start), length, codes)
                        if weights is not None:
                            for i in range(length):
                                tallies[np.uintp(i & copy_mask), codes[0, i]] += weights[n, y, np.uintp(start + i)]
                            continue
                        for i in range(length // _COPIES):
                            for k in range(_COPIES):
                                tallies[np.uintp(k & copy_mask), codes[0, np.uintp(_COPIES * i + k)]] += 1
                        for i in range(length - length % _COPIES, length):
                            tallies[0, codes[0, i]] += 1
                histogram = out[n, row, column, first_bin:]
                for copy in range(len(tallies)):
                    for code in range(n_bins):
                        histogram[code] += tallies[copy, code]
                        tallies[copy, code] = 0
    for copy in range(len(tallies)):  # noqa: SIM110  (numba has no generators)
        if tallies[copy, n_bins + 1] != 0:
            return False
    return True


@kernel
def count_small_cells(
    maps: tuple[Array, ...], sizes: Array, mask: Array | None, grid: Grid, n_bins: int, first_bin: int, out: Array
) -> bool:
    """As `count_cells` without weights, for cells that do not overlap and have too few pixels to be worth tallies."""
    codes, is_valid = scratch(1, _RUN, np.uint32), True
    height, width = maps[0].shape[1], maps[0].shape[2]
    stride = max(grid[3], grid[5])  # A lone cell has no step.
    left, right = max(grid[1], 0), min(grid[1] + (out.shape[2] - 1) * stride + grid[5], width)
    for n in range(len(out)):
        for row in range(out.shape[1]):
            top, bottom, _, _ = cell_bounds(grid, row, 0, height, width)
            histograms = out[n, row]
            for y in range(top, bottom):
                column, within = divmod(left - grid[1], stride)
                for start in range(left, right, _RUN):
                    length = min(_RUN, right - start)
                    _joint_codes(maps, sizes, mask, (n, y, start), length, codes)
                    for i in range(length):
                        is_valid &= codes[0, i] <= n_bins
                        if codes[0, i] < n_bins and within < grid[5]:
                            histograms[np.uintp(column), np.uintp(first_bin + codes[0, i])] += 1
                        column, within = (column + 1, 0) if within + 1 == stride else (column, within + 1)
    return is_valid


@kernel
def slide(cells: Array, remainders: Array | None, n_cells: int, ends: Array, out: Array) -> None:
    """Along the middle axis, add up each run of `n_cells` cells and the remainder that follows it.

    `ends` is working space for two running totals. The second retraces the first, so a run of zeros gives exactly 0.
    """
    ahead, behind = ends[0], ends[1]
    for k in range(len(out)):
        for j in range(len(ahead)):
            ahead[j] = behind[j] = 0
        for i in range(n_cells):
            for j in range(len(ahead)):
                ahead[j] += cells[k, i, j]
        for i in range(out.shape[1]):
            sums, entering, leaving = out[k, i], cells[k, i + n_cells], cells[k, i]
            for j in range(len(sums)):
                sums[j] = ahead[j] - behind[j]
                ahead[j] += entering[j]
                behind[j] += leaving[j]
            if remainders is not None:
                for j in range(len(sums)):
                    sums[j] += remainders[k, i + n_cells, j]


@helper
def _sum_box(
    values: Array, mask: Array | None, n: int, bounds: tuple[int, int, int, int], scale: float, origin: float
) -> tuple[float, float]:
    """The sum of `values * scale - origin` over the selected pixels of a box, and their number."""
    top, bottom, left, right = bounds
    sums = counts = full(0, np.float64, _SUM_LANES)
    for y in range(top, bottom):
        in_row = full(0, sums)
        for x in range(left, right, _SUM_LANES):
            counted = first_lanes(right - x, _SUM_LANES)
            if mask is not None:
                counted &= load_clipped(mask, (n, y, x), _SUM_LANES) != 0
                counts += cast(counted, counts)
            in_row += where(counted, cast(load_clipped(values, (n, y, x), _SUM_LANES), sums) * scale - origin, 0)
        sums += in_row
    return total(sums), total(counts) if mask is not None else float(max(bottom - top, 0) * max(right - left, 0))


@kernel
def sum_cells(values: Array, mask: Array | None, grid: Grid, position: int, out: Array) -> None:
    """Add the sum of the values in each cell to `out[image, row, column, position]`."""
    for n in range(len(out)):
        for row in range(out.shape[1]):
            for column in range(out.shape[2]):
                bounds = cell_bounds(grid, row, column, values.shape[1], values.shape[2])
                out[n, row, column, position] += _sum_box(values, mask, n, bounds, 1.0, 0.0)[0]


@kernel
def sum_about_origin(values: Array, mask: Array | None, grid: Grid, scale: float, out: Array) -> None:
    """For each image, write to `out` one selected value of the first cell, the sum of the others less it, and a count.

    Measured from one of the values, the mean of a flat image is exact. All values are times `scale`.
    """
    top, bottom, left, right = bounds = cell_bounds(grid, 0, 0, values.shape[1], values.shape[2])
    for n in range(len(values)):
        origin = 0.0
        for i in range(max(bottom - top, 0) * max(right - left, 0)):
            y, x = top + i // (right - left), left + i % (right - left)
            origin = values[n, y, x] * scale
            if mask is None or mask[n, y, x]:
                break
        out[0, n] = origin
        out[1, n], out[2, n] = _sum_box(values, mask, n, bounds, scale, origin)


@kernel
def mark_at_least(values: Array, thresholds: Array, out: Array) -> None:
    """1 where a value is at least its image's threshold, which has the values' dtype."""
    for n in range(len(out)):
        for y in range(out.shape[1]):
            for x in range(0, out.shape[2], LANES):
                store_clipped(out, (n, y, x), load_clipped(values, (n, y, x)) >= thresholds[n])


@brief_kernel
def normalise(counts: Array, ends: Array, shares: Array) -> None:
    """Scale the histograms in each row, which end at `ends`, to sum to their `shares`. Empty ones stay zero."""
    for row in counts:
        start = 0
        for part in range(len(ends)):
            histogram = row[start : ends[part]]
            sums = full(0, counts, _SUM_LANES)
            for i in range(0, len(histogram), _SUM_LANES):
                sums += load_clipped(histogram, i, _SUM_LANES)
            count = total(sums)
            if count > 0:
                for i in range(len(histogram)):
                    histogram[i] = histogram[i] / count * shares[part]
            start = ends[part]
