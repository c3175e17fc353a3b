"""The stages of RAMBP that follow pixel classification."""

import numpy as np

from .jit import helper, kernel
from .median import count_window, middle_values
from .simd import (
    LANES,
    Array,
    Vector,
    any_lane,
    cast,
    from_bits,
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
def _gather_clean(tile: Array, clean: Array, y: int, x: int, side: int, use_all: Vector, slots: Array) -> None:
    """Copy the windows into the slots, with the corrupted pixels made very high and very low in turn.

    They then cancel in pairs, which leaves the median of the clean pixels in the middle.
    """
    lowest, highest = limits(tile)
    high_is_next = ~from_bits(0)
    for row in range(side):
        for column in range(side):
            at = (y + row - side // 2, x + column - side // 2)
            corrupted = (load(clean, at) == 0) & ~use_all
            values = where(corrupted, where(high_is_next, full(highest, tile), lowest), load(tile, at))
            store(slots, (row * side + column, 0), values)
            high_is_next ^= corrupted


@kernel
def patch_medians(
    tile: Array, clean: Array, max_side: int, networks: Array, matlab: bool, out: tuple[Array, Array, Array]
) -> None:
    """Each position's patch median, threshold and window size, from tiles with a margin of `max_side // 2`.

    The rows of `out` are at least as long as those of the tiles, less the margins.
    """
    medians, thresholds, sizes = out
    margin = max_side // 2
    slots = scratch(max_side * max_side, LANES, tile)
    for y in range(medians.shape[0]):
        for x in range(0, tile.shape[1] - 2 * margin, LANES):
            median, size = full(0, medians), full(0, sizes)
            for side in range(3, max_side + 1, 2):
                count = count_window(clean, y + margin, x + margin, side)
                enough = (side if matlab else side * side) // 2 + 1
                accepted = (size == 0) & ((count >= enough) | (side == max_side))
                if any_lane(accepted):
                    _gather_clean(tile, clean, y + margin, x + margin, side, count == 0, slots)
                    lower, upper = middle_values(slots, side, networks)
                    lower, upper = cast(lower, medians), cast(upper, medians)
                    mean = where(((count & 1) == 0) & (count > 0), lower * 0.5 + upper * 0.5, upper)
                    median = where(accepted, where((count == 0) & matlab, np.nan, mean), median)
                    size = where(accepted, side, size)
                    if not any_lane(size == 0):
                        break
            centre = load(tile, (y + margin, x + margin))
            trusted = (load(clean, (y + margin, x + margin)) != 0) & ((centre != 0) | (not matlab))
            store(medians, (y, x), median)
            store(thresholds, (y, x), where(trusted, cast(centre, medians), median))
            store(sizes, (y, x), where(trusted, 1, size))


@kernel
def compare_patches(
    patches: tuple[Array, Array, Array], margin: int, rings: Array, tie: float, matlab: bool, codes: Array
) -> None:
    """The codes, from the output of `patch_medians` on a tile with a margin.

    `rings[j]` holds the neighbours' offsets for a window size of `2j + 1`. A lone ring serves every size.
    """
    medians, thresholds, sizes = patches
    for y in range(codes.shape[0]):
        for x in range(0, codes.shape[1], LANES):
            threshold = load(thresholds, (y + margin, x + margin))
            threshold += slack(threshold, tie)
            size = load(sizes, (y + margin, x + margin))
            code = full(0, codes)
            for j in range(len(rings)):
                chosen = (size == 2 * j + 1) | (len(rings) == 1)
                if any_lane(chosen):
                    for i in range(8):
                        neighbour = load(medians, (y + margin + rings[j, i, 0], x + margin + rings[j, i, 1]))
                        code = where(chosen & (neighbour > threshold), code | (1 << i), code)
            store_clipped(codes, (y, x), code if matlab else ~code)
