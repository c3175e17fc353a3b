"""Measuring an image in cells, and correcting it by values that are interpolated between them."""

import numpy as np

from .jit import kernel
from .simd import LANES, Array, load_clipped, maximum, minimum, store_clipped


@kernel
def cell_moments(image: Array, limit: float, rows: Array, columns: Array, sums: Array, out: Array) -> None:
    """The mean of the limited values in each cell between these edges, and that of their squares.

    `sums` is zeroed working space for both, with a value for each column of the image.
    """
    for band in range(len(rows) - 1):
        for y in range(rows[band], rows[band + 1]):
            for x in range(0, image.shape[1], LANES):
                values = minimum(maximum(load_clipped(image, (y, x)), -limit), limit)
                store_clipped(sums, (0, x), load_clipped(sums, (0, x)) + values)
                store_clipped(sums, (1, x), load_clipped(sums, (1, x)) + values * values)
        for power in range(2):
            for cell in range(len(columns) - 1):
                total, area = 0.0, (rows[band + 1] - rows[band]) * (columns[cell + 1] - columns[cell])
                for x in range(columns[cell], columns[cell + 1]):
                    total += sums[power, x]
                    sums[power, x] = 0
                out[power, band, cell] = total / area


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
