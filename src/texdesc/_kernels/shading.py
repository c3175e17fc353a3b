"""Measuring an image in cells, and correcting it by values that are interpolated between them."""

import numpy as np

from .jit import kernel
from .simd import LANES, Array, load_clipped, maximum, minimum, store_clipped


@kernel
def band_sums(image: Array, limit: float, edges: Array, sums: Array) -> None:
    """Down each column of each band of rows, add up the limited values and their squares."""
    for band in range(len(edges) - 1):
        for y in range(edges[band], edges[band + 1]):
            for x in range(0, image.shape[1], LANES):
                values = minimum(maximum(load_clipped(image, (y, x)), -limit), limit)
                store_clipped(sums, (0, band, x), load_clipped(sums, (0, band, x)) + values)
                store_clipped(sums, (1, band, x), load_clipped(sums, (1, band, x)) + values * values)


@kernel
def relight(image: Array, limit: float, gains: Array, offsets: Array, rows: Array, out: Array) -> None:
    """Limit the image, then apply the gain and the offset that lie at each of these fractional rows of theirs."""
    for y in range(len(image)):
        above = min(int(rows[y]), len(gains) - 2)
        lower = np.float32(rows[y] - above)
        upper = np.float32(1) - lower
        for x in range(0, image.shape[1], LANES):
            gain = load_clipped(gains, (above, x)) * upper + load_clipped(gains, (above + 1, x)) * lower
            offset = load_clipped(offsets, (above, x)) * upper + load_clipped(offsets, (above + 1, x)) * lower
            values = minimum(maximum(load_clipped(image, (y, x)), -limit), limit)
            store_clipped(out, (y, x), values * gain + offset)
