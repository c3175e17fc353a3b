"""The stages of RAMBP that follow pixel classification."""

import numpy as np

from .bdnd import Rules
from .jit import helper, kernel
from .median import count_window, middle_values
from .simd import (
    LANES,
    Array,
    Vector,
    any_lane,
    cast,
    first_lanes,
    full,
    limits,
    load,
    scratch,
    store,
    store_clipped,
    where,
)
from .ties import slack


@helper
def _gather_clean(padded: Array, clean: Array, y: int, x: int, side: int, use_all: Vector, slots: Array) -> None:
    """Copy the windows into the slots, with the corrupted pixels made very high and very low in turn.

    They then cancel in pairs, which leaves the median of the clean pixels in the middle.
    """
    lowest, highest = limits(padded)
    high_is_next = first_lanes(LANES)
    for row in range(side):
        for column in range(side):
            at = (y + row - side // 2, x + column - side // 2)
            corrupted = (load(clean, at) == 0) & ~use_all
            values = where(corrupted, where(high_is_next, full(highest, padded), lowest), load(padded, at))
            store(slots, (row * side + column, 0), values)
            high_is_next ^= corrupted


@kernel
def patch_medians(
    padded: Array, clean: Array, max_side: int, networks: Array, rules: Rules, out: tuple[Array, Array, Array]
) -> None:
    """Each position's patch median, threshold and window size, from images with a halo of `max_side // 2`.

    The rows of `out` are at least as long as those of the images, less the halos.
    """
    medians, thresholds, sizes = out
    halo = max_side // 2
    slots = scratch(max_side * max_side, LANES, padded)
    for y in range(medians.shape[0]):
        for x in range(0, padded.shape[1] - 2 * halo, LANES):
            median, size = full(0, medians), full(0, sizes)
            for side in range(3, max_side + 1, 2):
                count = count_window(clean, y + halo, x + halo, side)
                enough = (side * side if rules.window_is_half_clean else side) // 2 + 1
                accepted = (size == 0) & ((count >= enough) | (side == max_side))
                if any_lane(accepted):
                    _gather_clean(padded, clean, y + halo, x + halo, side, count == 0, slots)
                    lower, upper = middle_values(slots, side, networks)
                    lower, upper = cast(lower, medians), cast(upper, medians)
                    mean = where(((count & 1) == 0) & (count > 0), lower * 0.5 + upper * 0.5, upper)
                    has_no_median = (count == 0) & (not rules.falls_back_on_all_pixels)
                    median = where(accepted, where(has_no_median, np.nan, mean), median)
                    size = where(accepted, side, size)
                    if not any_lane(size == 0):
                        break
            center = load(padded, (y + halo, x + halo))
            trusted = (load(clean, (y + halo, x + halo)) != 0) & ((center != 0) | rules.trusts_zero)
            store(medians, (y, x), median)
            store(thresholds, (y, x), where(trusted, cast(center, medians), median))
            store(sizes, (y, x), where(trusted, 1, size))


@kernel
def compare_patches(
    patches: tuple[Array, Array, Array], halo: int, rings: Array, tie: float, rules: Rules, codes: Array
) -> None:
    """The codes, from the output of `patch_medians` on a box with a halo.

    `rings[j]` holds the neighbours' offsets for a window size of `2j + 1`. A lone ring serves every size.
    """
    medians, thresholds, sizes = patches
    for y in range(codes.shape[0]):
        for x in range(0, codes.shape[1], LANES):
            threshold = load(thresholds, (y + halo, x + halo))
            threshold += slack(threshold, tie)
            size = load(sizes, (y + halo, x + halo))
            code = full(0, codes)
            for j in range(len(rings)):
                chosen = (size == 2 * j + 1) | (len(rings) == 1)
                if any_lane(chosen):
                    for i in range(8):
                        neighbour = load(medians, (y + halo + rings[j, i, 0], x + halo + rings[j, i, 1]))
                        code = where(chosen & (neighbour > threshold), code | (1 << i), code)
            store_clipped(codes, (y, x), ~code if rules.bit_means_at_least else code)
