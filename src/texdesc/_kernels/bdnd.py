"""Boundary discriminative noise detection.

The test asks on which side of a pixel lies the widest gap in its half of the sorted window. No window is
sorted on its own. Neighbouring windows share most of their values, so one *sweep* walks through the
grey levels of all of them in order, and each lane takes note of the levels that its window holds.

The three kernels differ only in where the ordered levels come from: a sorting network for the 3×3
test, sliding histograms for 8-bit images, and one sort of the whole block for deeper ones.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .jit import helper, kernel
from .median import gather_window, sort_nine
from .simd import (
    LANES,
    Array,
    Vector,
    absolute,
    any_lane,
    cast,
    excess,
    full,
    is_float,
    limits,
    load,
    maximum,
    scratch,
    store,
    store_chosen,
    where,
)
from .ties import slack


class Rules(NamedTuple):
    """The points on which RAMBP's paper and its authors' program differ. The defaults are the paper's."""

    upper_half_has_middle_gap: bool = True
    flat_window_passes: bool = True
    window_is_half_clean: bool = True  # Or else it needs only half as many clean pixels as its side.
    falls_back_on_all_pixels: bool = True  # Or else a patch without a clean pixel has no median.
    trusts_zero: bool = True
    bit_means_at_least: bool = True  # Or else it means that the neighbour is greater.


#: The windows in one sweep: a row of them for 8-bit images, and a block for deeper ones.
GROUP = 32
GROUP_ROWS, GROUP_COLUMNS = 4, 8

# A sweep may overshoot its last level by one less than this. Lanes that have finished ignore what they meet.
_STEPS_BETWEEN_TESTS = 4


def _window_test(level_at: Callable[..., Any]) -> Callable[..., Any]:
    """Build the test around `level_at(source, i)`: the i-th level, and how often each window holds it."""

    @helper
    def sweep(source: Any, i: int, step: int, n_values: int, center: Vector) -> tuple[Vector, Vector, Vector]:
        """Walk inwards over each window's `n_values` lowest values (step 1) or highest (step -1).

        Returns the widest gap between them, the widest below the center, and the last value.
        """
        widest = below = full(0, center)
        last = full(limits(center)[1 if step > 0 else 0], center)  # So that the first value makes no gap.
        wanted = full(n_values, np.uint16, center)
        while any_lane(wanted > 0):
            for _ in range(_STEPS_BETWEEN_TESTS):
                level, count = level_at(source, i)
                present = (count > 0) & (wanted > 0)
                gap = where(present, excess(level, last) if step > 0 else excess(last, level), 0)
                is_below = level <= center if step > 0 else level < center
                widest = maximum(widest, gap)
                below = where(is_below, maximum(below, gap), below)
                last = where(present, level, last)
                wanted = excess(wanted, count)
                i += step
        return widest, below, last

    @helper
    def passes(source: Any, n_levels: int, side: int, center: Vector, tie: float, rules: Rules) -> Vector:
        half, first, last, up, down = side * side // 2, np.intp(0), n_levels - 1, np.intp(1), np.intp(-1)
        low_widest, low_below, under_median = sweep(source, first, up, half, center)
        high_widest, high_below, median = sweep(source, last, down, half + 1, center)
        low_tie = high_tie = full(0, center)
        if is_float(center):
            least = sweep(source, first, up, up, center)[2]
            greatest = sweep(source, last, down, up, center)[2]
            low_tie = slack(maximum(absolute(least), absolute(median)), tie)
            high_tie = slack(maximum(absolute(greatest), absolute(under_median)), tie)

        # The gap just under the median belongs to the lower half. In the paper it also competes in the
        # upper half, unless it has won the lower.
        middle = median - under_median
        middle_is_taken = (middle > low_widest + low_tie) | (not rules.upper_half_has_middle_gap)
        low_widest = maximum(low_widest, middle)
        high_below = where(middle_is_taken, high_below, maximum(high_below, middle))

        # The cut must fall below a pixel of the lower half, and not below one of the upper half.
        # Between equal gaps, the lower one wins.
        passes_low = (low_below > low_tie) & (low_below + low_tie >= low_widest)
        passes_high = (high_below <= high_tie) | (high_widest > high_below + high_tie)
        verdict = where(center <= under_median + low_tie, passes_low, passes_high)
        is_flat = (low_widest <= low_tie) & (high_widest <= high_tie)
        return where(is_flat, rules.flat_window_passes, verdict)

    return passes


# The 3×3 test


@helper
def _sorted_slot(slots: Array, i: int) -> tuple[Vector, Vector]:
    return load(slots, (i, 0)), full(1, np.uint16)


_passes_in_slots = _window_test(_sorted_slot)


@kernel
def rescue_in_3x3(padded: Array, halo: int, tie: float, rules: Rules, clean: Array) -> None:
    """Also mark as clean the pixels that pass in their 3×3 window."""
    slots = scratch(9, LANES, padded)
    for y in range(clean.shape[0]):
        for x in range(0, clean.shape[1], LANES):
            gather_window(padded, y + halo, x + halo, 3, slots)
            sort_nine(slots)
            passes = _passes_in_slots(slots, 9, 3, load(padded, (y + halo, x + halo)), tie, rules)
            store(clean, (y, x), load(clean, (y, x)) | cast(passes, np.uint8))


# The large window, for 8-bit images


@helper
def _histogram_bin(source: tuple[Array, Array, Array], i: int) -> tuple[Vector, Vector]:
    histograms, levels, level_vectors = source
    level = levels[0, np.uintp(_STEPS_BETWEEN_TESTS + i)]
    return load(level_vectors, (level, 0), GROUP), load(histograms, (level, 0), GROUP)


_passes_in_histograms = _window_test(_histogram_bin)

_ROWS_BETWEEN_LISTINGS = 8


@kernel
def classify_8bit(padded: Array, side: int, rules: Rules, width: int, clean: Array) -> None:
    """Mark the pixels that pass in their large window, by sliding a row of histograms down the block."""
    height, span = clean.shape[0], GROUP + side - 1
    histograms = scratch(256, GROUP, np.uint16)
    last_row = scratch(1, 256, np.int32)  # Where each level was last seen.
    levels = scratch(1, 256 + 2 * _STEPS_BETWEEN_TESTS, np.uint8)  # Those that occur nearby, for short sweeps.
    for i in range(levels.shape[1]):
        levels[0, i] = 0
    level_vectors = scratch(256, GROUP, np.uint8)  # Loading one is cheaper than broadcasting its level.
    for level in range(256):
        store(level_vectors, (level, 0), full(level, np.uint8, GROUP))
    holds = scratch(span, GROUP, np.uint16)  # Which windows hold each column.
    for column in range(span):
        for lane in range(GROUP):
            holds[column, lane] = lane <= column < lane + side

    for x in range(0, width, GROUP):
        for level in range(256):
            store(histograms, (level, 0), full(0, np.uint16, GROUP))
            last_row[0, level] = -1
        rows_seen = n_levels = 0
        for y in range(1 - side, height):
            for column in range(span):
                held = load(holds, (column, 0), GROUP)
                entering = padded[np.uintp(y + side - 1), np.uintp(x + column)]
                store(histograms, (entering, 0), load(histograms, (entering, 0), GROUP) + held)
                if y > 0:
                    leaving = padded[np.uintp(y - 1), np.uintp(x + column)]
                    store(histograms, (leaving, 0), load(histograms, (leaving, 0), GROUP) - held)
            if y < 0:
                continue
            if y % _ROWS_BETWEEN_LISTINGS == 0:
                while rows_seen < min(y + _ROWS_BETWEEN_LISTINGS, height) + side - 1:
                    for column in range(span):
                        last_row[0, padded[np.uintp(rows_seen), np.uintp(x + column)]] = rows_seen
                    rows_seen += 1
                n_levels = 0
                for level in range(256):
                    levels[0, np.uintp(_STEPS_BETWEEN_TESTS + n_levels)] = level
                    n_levels += last_row[0, level] >= y
            center = load(padded, (y + side // 2, x + side // 2), GROUP)
            store(
                clean,
                (y, x),
                _passes_in_histograms((histograms, levels, level_vectors), n_levels, side, center, 0.0, rules),
            )


# The large window, for deeper images. A *place* is a pixel's row and column in the padded, a byte each.

_ROW, _COLUMN = 8, 0


@helper
def _listed_pixel(source: tuple[Array, Array, Array, int, int], i: int) -> tuple[Vector, Vector]:
    padded, places, holds, top, left = source
    row, column = places[0, np.uintp(i)] >> _ROW, places[0, np.uintp(i)] & 0xFF
    count = load(holds, (row - top, 0), GROUP) & load(holds, (column - left, GROUP), GROUP)
    return full(padded[np.uintp(row), np.uintp(column)], padded, GROUP), count


_passes_in_list = _window_test(_listed_pixel)


@helper
def _select(places: Array, n_places: int, axis: int, start: int, span: int, out: Array) -> int:
    """Copy, in order, the places in `span` rows or columns from `start`. Returns their number."""
    n_kept = 0
    store(places, (0, n_places), full(0xFFFF, places))  # Beyond every span.
    for i in range(0, n_places, LANES):
        some = load(places, (0, i))
        n_kept += store_chosen(out, (0, n_kept), some, ((some >> axis) & 0xFF) - start < span)
    return n_kept


@kernel
def classify_deep(padded: Array, ranking: Array, side: int, tie: float, rules: Rules, clean: Array) -> None:
    """Mark the pixels that pass in their large window. `ranking` is the argsort of the flattened padded.

    The padded holds whole groups and their halo, and has fewer than 256 rows and columns.
    """
    height, width = padded.shape
    group_height, group_width = GROUP_ROWS + side - 1, GROUP_COLUMNS + side - 1
    in_padded = scratch(1, height * width + LANES, np.uint16)
    in_strip = scratch(1, group_height * width + LANES, np.uint16)
    in_group = scratch(1, group_height * group_width + LANES, np.uint16)
    for i in range(len(ranking)):
        rows_above = np.uint32(ranking[i]) // np.uint32(width)
        in_padded[0, i] = ranking[i] + rows_above * ((1 << _ROW) - width)

    holds = scratch(group_width, 2 * GROUP, np.uint16)  # Which windows hold row i, and which column i.
    for i in range(group_width):
        for lane in range(GROUP):
            holds[i, lane] = 0 <= i - lane // GROUP_COLUMNS < side
            holds[i, GROUP + lane] = 0 <= i - lane % GROUP_COLUMNS < side

    centers, verdicts = scratch(1, GROUP, padded), scratch(1, GROUP, clean)
    for top in range(0, height - side + 1, GROUP_ROWS):
        n_strip = _select(in_padded, len(ranking), _ROW, top, group_height, in_strip)
        for left in range(0, width - side + 1, GROUP_COLUMNS):
            n_group = _select(in_strip, n_strip, _COLUMN, left, group_width, in_group)
            for row in range(GROUP_ROWS):
                at = (top + row + side // 2, left + side // 2)
                store(centers, (0, row * GROUP_COLUMNS), load(padded, at, GROUP_COLUMNS))
            source, center = (padded, in_group, holds, top, left), load(centers, (0, 0), GROUP)
            store(verdicts, (0, 0), _passes_in_list(source, n_group, side, center, tie, rules))
            for row in range(min(GROUP_ROWS, len(clean) - top)):
                store(clean, (top + row, left), load(verdicts, (0, row * GROUP_COLUMNS), GROUP_COLUMNS))
