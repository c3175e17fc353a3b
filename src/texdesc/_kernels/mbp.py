"""Median binary patterns, plain and adaptive."""

import numpy as np

from .jit import kernel
from .median import gather_window, middle_values
from .simd import LANES, Array, any_lane, from_bits, full, load, scratch, store_clipped, where
from .ties import slack

# Counter-clockwise from east, then the centre.
_NEIGHBOURS = np.array([(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1), (0, 0)])


@kernel
def median_pattern(tile: Array, max_side: int, adaptive: bool, networks: Array, tie: float, codes: Array) -> None:
    """Compare each 3×3 window with its threshold, from a tile with a margin of `max_side // 2`."""
    margin = max_side // 2
    slots = scratch(max_side * max_side, LANES, tile)
    for y in range(codes.shape[0]):
        for x in range(0, codes.shape[1], LANES):
            centre = threshold = load(tile, (y + margin, x + margin))
            growing = ~from_bits(0)
            for side in range(3, max_side + 1, 2):
                least, greatest = gather_window(tile, y + margin, x + margin, side, slots)
                least, greatest = least + slack(least, tie), greatest - slack(greatest, tie)
                median = middle_values(slots, side, networks)[1]
                centre_is_typical = (least < centre) & (centre < greatest) & adaptive
                threshold = where(growing, where(centre_is_typical, centre, median), threshold)
                growing &= (median <= least) | (median >= greatest)
                if not any_lane(growing):
                    break
            threshold -= slack(threshold, tie)
            code = full(0, codes)
            for i in range(9):
                pixel = load(tile, (y + margin + _NEIGHBOURS[i, 0], x + margin + _NEIGHBOURS[i, 1]))
                code = where(pixel >= threshold, code | (1 << i), code)
            store_clipped(codes, (y, x), code)
