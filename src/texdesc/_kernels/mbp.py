"""Median binary patterns, plain and adaptive."""

import numpy as np

from .jit import helper, kernel
from .median import gather_window, middle_values
from .simd import LANES, Array, Vector, any_lane, first_lanes, full, load, scratch, store_clipped, where
from .ties import slack

# Counter-clockwise from east, then the centre.
_NEIGHBOURS = np.array([(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1), (0, 0)])


@helper
def _threshold(
    padded: Array, y: int, x: int, max_side: int, adaptive: bool, networks: Array, tie: float, slots: Array
) -> Vector:
    """Grow each window until its median lies strictly between its extremes."""
    center = threshold = load(padded, (y, x))
    is_growing = first_lanes(LANES)
    for side in range(3, max_side + 1, 2):
        least, greatest = gather_window(padded, y, x, side, slots)
        least, greatest = least + slack(least, tie), greatest - slack(greatest, tie)
        median = middle_values(slots, side, networks)[1]
        center_is_typical = (least < center) & (center < greatest) & adaptive
        threshold = where(is_growing, where(center_is_typical, center, median), threshold)
        is_growing &= (median <= least) | (median >= greatest)
        if not any_lane(is_growing):
            break
    return threshold - slack(threshold, tie)


@kernel
def median_pattern(stack: Array, max_side: int, adaptive: bool, networks: Array, tie: float, codes: Array) -> None:
    """Compare each 3×3 window with its threshold, from a stack with a halo of `max_side // 2`."""
    halo = max_side // 2
    slots = scratch(max_side * max_side, LANES, stack)
    for n in range(len(codes)):
        for y in range(codes.shape[1]):
            for x in range(0, codes.shape[2], LANES):
                threshold = _threshold(stack[n], y + halo, x + halo, max_side, adaptive, networks, tie, slots)
                code = full(0, codes)
                for i in range(9):
                    pixel = load(stack, (n, y + halo + _NEIGHBOURS[i, 0], x + halo + _NEIGHBOURS[i, 1]))
                    code = where(pixel >= threshold, code | (1 << i), code)
                store_clipped(codes, (n, y, x), code)
