"""Distances, and the nearest rows by them."""

import numpy as np

from .jit import helper, kernel
from .simd import (
    Array,
    Vector,
    any_lane,
    cast,
    first_lanes,
    full,
    load,
    load_clipped,
    multiply_add,
    sqrt,
    store_clipped,
    total,
    where,
)

#: The rows of Y that one vector compares with a row of X.
WIDTH = 16
#: The bins whose fractions share one division.
BINS = 4

_BINS_AT_ONCE = 8
_CLOSE = 1e-3


@kernel
def chi2_of_few(x: Array, y: Array, _factor: float, first_column: int, out: Array) -> None:
    """Write the distances between plain rows to `out[:, first_column:]`. With few rows, packing would not pay."""
    last = max(x.shape[1] - _BINS_AT_ONCE, 0)
    for column in range(len(y)):
        for row in range(len(x)):
            sums = full(0, np.float64, _BINS_AT_ONCE)
            for i in range(0, x.shape[1], _BINS_AT_ONCE):
                start = min(i, last)  # The last load overlaps the one before, which is quicker than clipping it.
                is_new = ~first_lanes(i - start, _BINS_AT_ONCE)
                # Halved, so that their sum cannot overflow.
                a = cast(load_clipped(x, (row, start), _BINS_AT_ONCE), sums) * 0.5
                b = cast(load_clipped(y, (column, start), _BINS_AT_ONCE), sums) * 0.5
                sums += where(is_new & (a + b > 0), (a - b) / (a + b) * (a - b), 0)
            out[row, first_column + column] = total(sums)


@kernel
def pack(rows: Array, gains: Array, least: float, takes_roots: bool, out: Array) -> None:
    """Write the scaled rows to `out[group, bin, lane]`, and fill the rest of it with empty bins."""
    n_groups, n_bins, lanes = out.shape
    for row in range(n_groups * lanes):
        group, lane = np.uintp(row // lanes), np.uintp(row % lanes)
        n_given = rows.shape[1] if row < len(rows) else 0
        for i in range(n_given):
            value = max(rows[row, i] * gains[i], least)
            out[group, i, lane] = np.sqrt(value) if takes_roots else value
        for i in range(n_given, n_bins):
            out[group, np.uintp(i), lane] = max(0.0, least)


@helper
def _two_bins(x: Array, y: Array, row: int, group: int, i: int) -> tuple[Vector, Vector]:
    """The terms of bins `i` and `i + 1`, as one fraction."""
    x0, y0 = x[row, np.uintp(i), 0], load(y, (group, i, 0), WIDTH)
    x1, y1 = x[row, np.uintp(i + 1), 0], load(y, (group, i + 1, 0), WIDTH)
    gap0, gap1, sum0, sum1 = y0 - x0, y1 - x1, y0 + x0, y1 + x1
    return gap0 * gap0 * sum1 + gap1 * gap1 * sum0, sum0 * sum1


@helper
def _twice_chi2(x: Array, y: Array, row: int, group: int) -> Vector:
    sums = full(0, np.float64, WIDTH)
    for i in range(0, y.shape[1], BINS):
        # Division is the slow step, so four fractions are put over a common denominator first.
        above0, below0 = _two_bins(x, y, row, group, i)
        above1, below1 = _two_bins(x, y, row, group, i + 2)
        sums += (above0 * below1 + above1 * below0) / (below0 * below1)
    return sums


@helper
def _two_reciprocals(x: Array, y: Array, row: int, group: int, i: int) -> tuple[Vector, Vector]:
    """1 / (x + y) for bins `i` and `i + 1`, as one fraction."""
    sum0 = load(y, (group, i, 0), WIDTH) + x[row, np.uintp(i), 0]
    sum1 = load(y, (group, i + 1, 0), WIDTH) + x[row, np.uintp(i + 1), 0]
    return sum0 + sum1, sum0 * sum1


@kernel
def chi2_of_many(x: tuple[Array, ...], y: tuple[Array, ...], factor: float, first_column: int, out: Array) -> None:
    """As `chi2_of_few`, from packed rows with their reciprocals and their totals. `x` has one lane, and `y` WIDTH.

    (x − y)² / (x + y) is x + y − 4 / (1/x + 1/y). Where that difference would lose digits, it takes the direct form.
    """
    (x_rows, x_reciprocals, x_totals), (y_rows, y_reciprocals, y_totals) = x, y
    for group in range(len(y_rows)):
        for row in range(len(x_rows)):
            shared = full(0, np.float64, WIDTH)
            for i in range(0, y_rows.shape[1], BINS):
                above0, below0 = _two_reciprocals(x_reciprocals, y_reciprocals, row, group, i)
                above1, below1 = _two_reciprocals(x_reciprocals, y_reciprocals, row, group, i + 2)
                shared += multiply_add(above0, below1, above1 * below0) / (below0 * below1)
            both = load(y_totals, (group, 0), WIDTH) + x_totals[row, 0]
            sums = both - 4 * shared
            at, is_close = (row, first_column + group * WIDTH), sums < _CLOSE * both
            if any_lane(is_close):
                store_clipped(out, at, where(is_close, _twice_chi2(x_rows, y_rows, row, group), sums) * factor)
            else:
                store_clipped(out, at, sums * factor)


@kernel
def euclidean(x: Array, y: Array, factor: float, first_column: int, out: Array) -> None:
    """The same for packed rows alone. It takes the differences themselves, so that equal rows are at exactly 0."""
    for group in range(len(y)):
        for row in range(len(x)):
            even = odd = full(0, np.float64, WIDTH)
            for i in range(0, y.shape[1], 2):
                gap0 = load(y, (group, i, 0), WIDTH) - x[row, np.uintp(i), 0]
                gap1 = load(y, (group, i + 1, 0), WIDTH) - x[row, np.uintp(i + 1), 0]
                even, odd = multiply_add(gap0, gap0, even), multiply_add(gap1, gap1, odd)
            store_clipped(out, (row, first_column + group * WIDTH), sqrt(even + odd) * factor)


@helper
def _is_farther(distance: float, index: int, other_distance: float, other_index: int) -> bool:
    return distance > other_distance or (distance == other_distance and index > other_index)


@kernel
def keep_nearest(candidates: Array, first_index: int, nearest: Array, indices: Array) -> None:
    """Offer each row of candidate distances to that row's heap, which has its farthest member first."""
    k = nearest.shape[1]
    for row in range(len(candidates)):
        heap, members = nearest[row], indices[row]
        for column in range(candidates.shape[1]):
            distance, index = candidates[row, column], first_index + column
            if not _is_farther(heap[0], members[0], distance, index):
                continue
            hole = 0
            while 2 * hole + 1 < k:
                child = 2 * hole + 1
                if child + 1 < k and _is_farther(heap[child + 1], members[child + 1], heap[child], members[child]):
                    child += 1
                if not _is_farther(heap[child], members[child], distance, index):
                    break
                heap[hole], members[hole] = heap[child], members[child]
                hole = child
            heap[hole], members[hole] = distance, index
