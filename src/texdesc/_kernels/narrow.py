"""Recovering the integers behind an image that was only converted from them."""

import numpy as np

from .jit import kernel
from .simd import LANES, Array, absolute, any_lane, cast, limits, load_clipped, minimum, store_clipped, where


@kernel
def narrow(image: Array, gain: float, tolerance: float, out: Array) -> bool:
    """Write `image * gain` to `out`. Gives up with False at the first value that is not one of its integers."""
    for y in range(image.shape[0]):
        for x in range(0, image.shape[1], LANES):
            scaled = cast(load_clipped(image, (y, x)), np.float64) * gain
            positive = where(scaled > 0, scaled, 0)  # NaN too becomes 0.
            nearest = cast(minimum(positive, limits(out)[1]) + 0.5, np.int32)
            whole = cast(nearest, np.float64)
            if any_lane(~(absolute(scaled - whole) <= whole * tolerance)):
                return False
            store_clipped(out, (y, x), nearest)
    return True
