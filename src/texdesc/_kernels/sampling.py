"""Reading a grid of vectors between its cells."""

import numpy as np

from .jit import kernel
from .simd import Array


@kernel
def interpolate(cells: Array, side: int, rows: Array, columns: Array, out: Array, start: int) -> None:
    """Fill `out` from column `start` with the vectors at these pixels, linearly between the centres of cells.

    `cells` has the axes (row, column, feature), and each cell is `side` pixels wide.
    """
    height, width, n_features = cells.shape
    for i in range(len(rows)):
        y = min(max((rows[i] + 0.5) / side - 0.5, 0), height - 1)
        x = min(max((columns[i] + 0.5) / side - 0.5, 0), width - 1)
        top, left = int(y), int(x)
        bottom, right = min(top + 1, height - 1), min(left + 1, width - 1)
        down, across = np.float32(y - top), np.float32(x - left)
        own = out[i, start:]
        for k in range(n_features):
            above = cells[top, left, k] + (cells[top, right, k] - cells[top, left, k]) * across
            below = cells[bottom, left, k] + (cells[bottom, right, k] - cells[bottom, left, k]) * across
            own[k] = above + (below - above) * down
