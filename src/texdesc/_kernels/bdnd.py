"""Boundary discriminative noise detection.

The test asks on which side of a pixel lies the widest gap in its half of the sorted window. No window is
sorted on its own. Neighbouring windows share most of their values, so one *sweep* walks through the
grey levels of all of them in order, and each lane takes note of the levels that its window holds.

The kernels differ only in where the ordered levels come from:

- a sorting network, for the 3×3 test and for a few scattered windows;
- sliding histograms, for 8-bit images;
- one sort of the whole block, for deeper ones.

A deep image is first tried at 8 bits, which settles nearly every pixel of a texture, and floats then at 16.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .jit import helper, kernel
from .median import apply_network, gather_window, sort_nine
from .simd import (
    LANES,
    Array,
    Vector,
    absolute,
    any_lane,
    cache_line,
    cast,
    excess,
    full,
    is_float,
    limits,
    load,
    load_clipped,
    maximum,
    minimum,
    scratch,
    store,
    store_chosen,
    store_clipped,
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

#: In a map that is 1 where clean, a pixel that needs the exact test.
DOUBTFUL = 2

# A sweep may overshoot its last level by one less than this. Lanes that have finished ignore what they meet.
_STEPS_BETWEEN_TESTS = 4


class Halves(NamedTuple):
    """The widest gaps below and above the centre, in each half of the sorted windows, and the values between them."""

    low_below: Vector
    low_above: Vector
    high_below: Vector
    high_above: Vector
    under_median: Vector
    median: Vector
    low_tie: Vector  # The differences that count as none.
    high_tie: Vector


def _sweeper(level_at: Callable[..., Any]) -> Callable[..., Halves]:
    """Build the sweeps around `level_at(source, i)`: the i-th level, and how often each window holds it."""

    @helper
    def sweep(source: Any, i: int, step: int, n_values: int, center: Vector) -> tuple[Vector, Vector, Vector]:
        """Walk inwards over each window's `n_values` lowest values (step 1) or highest (step -1).

        Returns the widest gap between them below the centre, the widest above it, and the last value.
        """
        below = above = full(0, center)
        last = full(limits(center)[1 if step > 0 else 0], center)  # So that the first value makes no gap.
        wanted = full(n_values, np.uint16, center)
        while any_lane(wanted > 0):
            for _ in range(_STEPS_BETWEEN_TESTS):
                level, count = level_at(source, i)
                present = minimum(count, wanted) != 0
                gap = where(present, excess(level, last) if step > 0 else excess(last, level), 0)
                is_below = level <= center if step > 0 else level < center
                below, above = maximum(below, where(is_below, gap, 0)), maximum(above, where(is_below, 0, gap))
                last = where(present, level, last)
                wanted = excess(wanted, count)
                i += step
        return below, above, last

    @helper
    def halves(source: Any, n_levels: int, side: int, center: Vector, tie: float) -> Halves:
        half, first, last, up, down = side * side // 2, np.intp(0), n_levels - 1, np.intp(1), np.intp(-1)
        low_below, low_above, under_median = sweep(source, first, up, half, center)
        high_below, high_above, median = sweep(source, last, down, half + 1, center)
        low_tie = high_tie = full(0, center)
        if is_float(center):
            least, greatest = sweep(source, first, up, up, center)[2], sweep(source, last, down, up, center)[2]
            low_tie = slack(maximum(absolute(least), absolute(median)), tie)
            high_tie = slack(maximum(absolute(greatest), absolute(under_median)), tie)
        return Halves(low_below, low_above, high_below, high_above, under_median, median, low_tie, high_tie)

    return halves


@helper
def _passes(gaps: Halves, center: Vector, rules: Rules) -> Vector:
    """The test itself."""
    low_tie, high_tie = gaps.low_tie, gaps.high_tie
    low_widest, high_widest = maximum(gaps.low_below, gaps.low_above), maximum(gaps.high_below, gaps.high_above)

    # The gap just under the median belongs to the lower half. In the paper it also competes in the
    # upper half, unless it has won the lower.
    middle = gaps.median - gaps.under_median
    middle_is_taken = (middle > low_widest + low_tie) | (not rules.upper_half_has_middle_gap)
    low_widest = maximum(low_widest, middle)
    high_below = where(middle_is_taken, gaps.high_below, maximum(gaps.high_below, middle))

    # The cut must fall below a pixel of the lower half, and not below one of the upper half.
    # Between equal gaps, the lower one wins.
    passes_low = (gaps.low_below > low_tie) & (gaps.low_below + low_tie >= low_widest)
    passes_high = (high_below <= high_tie) | (high_widest > high_below + high_tie)
    verdict = where(center <= gaps.under_median + low_tie, passes_low, passes_high)
    is_flat = (low_widest <= low_tie) & (high_widest <= high_tie)
    return where(is_flat, rules.flat_window_passes, verdict)


@helper
def _judge_coarsely(gaps: Halves, center: Vector) -> Vector:
    """What coarse levels tell of the true values' test: 1, 0 or DOUBTFUL.

    A true gap differs from its coarse one by less than 1, so a lead of 2 is a true lead.
    """
    middle = gaps.median - gaps.under_median
    low_above, high_below = maximum(gaps.low_above, middle), maximum(gaps.high_below, middle)
    is_not_low, is_not_high = center > gaps.under_median, center < gaps.median
    passes_low = is_not_low | (excess(gaps.low_below, low_above) >= 2)
    passes_high = is_not_high | (excess(gaps.high_above, high_below) >= 2)
    fails_low = is_not_low | (excess(low_above, gaps.low_below) >= 2)
    fails_high = is_not_high | (excess(gaps.high_below, gaps.high_above) >= 2)
    passes, fails = passes_low & passes_high, fails_low & fails_high
    return where(passes | fails, cast(passes, center), DOUBTFUL)


# The 3×3 test


@helper
def _sorted_slot(source: tuple[Array, Vector], i: int) -> tuple[Vector, Vector]:
    slots, lanes = source
    return load(slots, (i, 0), lanes), full(1, np.uint16, lanes)


_halves_in_slots = _sweeper(_sorted_slot)


@kernel
def rescue_in_3x3(padded: Array, halo: int, tie: float, rules: Rules, clean: Array) -> None:
    """Also mark as clean the pixels that pass in their 3×3 window."""
    slots = scratch(9, LANES, padded)
    for y in range(clean.shape[0]):
        for x in range(0, clean.shape[1], LANES):
            gather_window(padded, y + halo, x + halo, 3, slots)
            sort_nine(slots)
            center = load(padded, (y + halo, x + halo))
            passes = _passes(_halves_in_slots((slots, center), 9, 3, center, tie), center, rules)
            store(clean, (y, x), where(passes, 1, load(clean, (y, x))))


@kernel
def settle_doubts(
    padded: Array, side: int, doubts: Array, network: Array, tie: float, rules: Rules, is_coarse: bool, clean: Array
) -> None:
    """Test the large windows of the pixels at these flat indices of `clean`, by sorting a vector of them at a time.

    If the values are a coarse copy of deeper ones, some pixels stay DOUBTFUL.
    """
    lanes, n_lanes = cache_line(padded)  # So few, that the slots of a large window stay in the cache.
    slots, verdicts = scratch(side * side, n_lanes, padded), scratch(1, n_lanes, clean)
    for i in range(len(slots)):
        store(slots, (i, 0), lanes)
    for start in range(0, len(doubts), n_lanes):
        some = doubts[start : start + n_lanes]
        for lane in range(len(some)):
            top, left = divmod(some[lane], clean.shape[1])
            for row in range(side):
                values = padded[top + row, left:]
                for column in range(side):
                    slots[np.uintp(row * side + column), lane] = values[column]
        center = load(slots, (side * side // 2, 0), lanes)
        apply_network(network, slots, lanes)
        gaps = _halves_in_slots((slots, lanes), side * side, side, center, tie)
        if is_coarse:
            store(verdicts, (0, 0), _judge_coarsely(gaps, center))
        else:
            store(verdicts, (0, 0), _passes(gaps, center, rules))
        for lane in range(len(some)):
            clean[divmod(some[lane], clean.shape[1])] = verdicts[0, lane]


@kernel
def coarsen(values: Array, low: float, gain: float, offset: float, levels: Array) -> None:
    """`(values - low) * gain + offset`, rounded down. Both arrays are flat."""
    for i in range(0, len(values), LANES):
        scaled = (cast(load_clipped(values, i), np.float64) - low) * gain + offset
        store_clipped(levels, i, cast(scaled, np.int32))


# The large window, for 8-bit images


@helper
def _histogram_bin(source: tuple[Array, Array, Array], i: int) -> tuple[Vector, Vector]:
    histograms, levels, level_vectors = source
    level = levels[0, np.uintp(_STEPS_BETWEEN_TESTS + i)]
    return load(level_vectors, (level, 0), GROUP), load(histograms, (level, 0), GROUP)


_halves_in_histograms = _sweeper(_histogram_bin)

_ROWS_BETWEEN_LISTINGS = 8


@kernel
def classify_8bit(padded: Array, side: int, rules: Rules, is_coarse: bool, width: int, clean: Array) -> None:
    """Mark the pixels that pass in their large window, by sliding a row of histograms down the block.

    If the levels are a coarse copy of deeper ones, some pixels are marked DOUBTFUL.
    """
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
            gaps = _halves_in_histograms((histograms, levels, level_vectors), n_levels, side, center, 0.0)
            verdicts = _judge_coarsely(gaps, center) if is_coarse else cast(_passes(gaps, center, rules), clean)
            store(clean, (y, x), verdicts)


# The large window, for deeper images. A *position* is a pixel's row and column in the padded block, a byte each.

_ROW, _COLUMN = 8, 0  # The shifts of those bytes.
_BYTE = 0xFF


@helper
def _listed_pixel(source: tuple[Array, Array, Array, int, int], i: int) -> tuple[Vector, Vector]:
    padded, positions, holds, top, left = source
    row, column = positions[0, np.uintp(i)] >> _ROW, positions[0, np.uintp(i)] & _BYTE
    count = load(holds, (row - top, 0), GROUP) & load(holds, (column - left, GROUP), GROUP)
    return full(padded[np.uintp(row), np.uintp(column)], padded, GROUP), count


_halves_in_list = _sweeper(_listed_pixel)


@helper
def _select(positions: Array, n_positions: int, axis: int, start: int, span: int, out: Array) -> int:
    """Copy, in order, the positions in `span` rows or columns from `start`. Returns their number."""
    n_kept = 0
    store(positions, (0, n_positions), full(0xFFFF, positions))  # Beyond every span.
    for i in range(0, n_positions, LANES):
        some = load(positions, (0, i))
        n_kept += store_chosen(out, (0, n_kept), some, ((some >> axis) & _BYTE) - start < span)
    return n_kept


@kernel
def classify_deep(padded: Array, ranking: Array, side: int, tie: float, rules: Rules, clean: Array) -> None:
    """Mark the pixels that pass in their large window. `ranking` is the argsort of the flattened block.

    The block holds whole groups and their halo, and has fewer than 256 rows and columns.
    """
    height, width = padded.shape
    group_height, group_width = GROUP_ROWS + side - 1, GROUP_COLUMNS + side - 1
    in_block = scratch(1, height * width + LANES, np.uint16)
    in_strip = scratch(1, group_height * width + LANES, np.uint16)
    in_group = scratch(1, group_height * group_width + LANES, np.uint16)
    for i in range(len(ranking)):
        rows_above = np.uint32(ranking[i]) // np.uint32(width)
        in_block[0, i] = ranking[i] + rows_above * ((1 << _ROW) - width)

    holds = scratch(group_width, 2 * GROUP, np.uint16)  # Which windows hold row i, and which column i.
    for i in range(group_width):
        for lane in range(GROUP):
            holds[i, lane] = 0 <= i - lane // GROUP_COLUMNS < side
            holds[i, GROUP + lane] = 0 <= i - lane % GROUP_COLUMNS < side

    centers, verdicts = scratch(1, GROUP, padded), scratch(1, GROUP, clean)
    for top in range(0, height - side + 1, GROUP_ROWS):
        n_strip = _select(in_block, len(ranking), _ROW, top, group_height, in_strip)
        for left in range(0, width - side + 1, GROUP_COLUMNS):
            n_group = _select(in_strip, n_strip, _COLUMN, left, group_width, in_group)
            for row in range(GROUP_ROWS):
                at = (top + row + side // 2, left + side // 2)
                store(centers, (0, row * GROUP_COLUMNS), load(padded, at, GROUP_COLUMNS))
            source, center = (padded, in_group, holds, top, left), load(centers, (0, 0), GROUP)
            store(verdicts, (0, 0), _passes(_halves_in_list(source, n_group, side, center, tie), center, rules))
            for row in range(min(GROUP_ROWS, len(clean) - top)):
                store(clean, (top + row, left), load(verdicts, (0, row * GROUP_COLUMNS), GROUP_COLUMNS))
