"""Continuing a region of any shape beyond its edge."""

import numpy as np

from .jit import helper, kernel
from .simd import Array

_FAR = 1 << 29


@helper
def _borrow(offsets: Array, y: int, x: int, dy: int, dx: int) -> None:
    """Take the neighbour's nearest inside pixel, if it is nearer than this pixel's own."""
    if 0 <= y + dy < offsets.shape[0] and 0 <= x + dx < offsets.shape[1]:
        here, there = (np.uintp(y), np.uintp(x)), (np.uintp(y + dy), np.uintp(x + dx))
        down, right = offsets[there[0], there[1], 0] + dy, offsets[there[0], there[1], 1] + dx
        own_down, own_right = np.intp(offsets[here[0], here[1], 0]), np.intp(offsets[here[0], here[1], 1])
        if down * down + right * right < own_down * own_down + own_right * own_right:
            offsets[here[0], here[1], 0], offsets[here[0], here[1], 1] = down, right


@kernel
def reflection_sources(mask: Array, offsets: Array, sources: Array) -> None:
    """For each pixel, the flat index of its mirror image across the nearest edge of the mask.

    A pixel inside is its own source. `offsets` is working space, of shape (height, width, 2).
    """
    height, width = mask.shape
    for y in range(height):
        for x in range(width):
            offsets[y, x, 0] = offsets[y, x, 1] = 0 if mask[y, x] else _FAR
    # Danielsson's sweeps carry the offset to the nearest inside pixel down the image, then up.
    for step in (1, -1):
        for y in range(height) if step > 0 else range(height - 1, -1, -1):
            for x in range(width):
                if not mask[y, x]:
                    _borrow(offsets, y, x, -step, np.intp(0))
                    _borrow(offsets, y, x, np.intp(0), np.intp(-1))
            for x in range(width - 1, -1, -1):
                if not mask[y, x]:
                    _borrow(offsets, y, x, np.intp(0), np.intp(1))

    for y in range(height):
        for x in range(width):
            row, column = y, x
            if not mask[y, x]:
                down, right = offsets[y, x, 0], offsets[y, x, 1]
                # The mirror stands half a pixel outside the edge, so the edge pixel repeats.
                row += 2 * down - np.sign(down) * (2 * abs(down) > abs(right))
                column += 2 * right - np.sign(right) * (2 * abs(right) > abs(down))
                row, column = min(max(row, 0), height - 1), min(max(column, 0), width - 1)
                # A thin region has nothing that deep, and gives its nearest pixel.
                row, column = row + offsets[row, column, 0], column + offsets[row, column, 1]
            sources[y, x] = row * width + column
