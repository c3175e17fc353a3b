"""The nearest of many centres to each pixel's vector."""

import numpy as np

from .jit import helper, kernel
from .simd import LANES, Array, Vector, full, load, load_clipped, multiply_add, scratch, store, store_clipped, where

#: The centres that one sweep through the vectors serves. Their running sums fill eight registers.
CENTERS_A_SWEEP = 4
_LANES = LANES // 2


@helper
def _keep_better(score: Vector, index: int, best: Vector, best_index: Vector) -> tuple[Vector, Vector]:
    return where(score > best, score, best), where(score > best, index, best_index)


@kernel
def nearest_centers(vectors: Array, gains: Array, centers: Array, offsets: Array, out: Array) -> None:
    """The index of the centre nearest to each `vectors[:, pixel] * gains[pixel]`, or the first on a tie.

    That is the greatest `vector · centre + offset`, where `offsets` holds minus half of each centre's square.
    """
    scaled = scratch(len(vectors), _LANES, np.float32)
    for x in range(0, len(out), _LANES):
        for d in range(len(vectors)):
            store(scaled, (d, 0), load_clipped(vectors, (d, x), _LANES) * load_clipped(gains, x, _LANES))
        best, best_index = full(-np.inf, scaled, _LANES), full(0, np.int32, _LANES)
        for k in range(0, len(centers), CENTERS_A_SWEEP):
            first, second = full(offsets[k], best), full(offsets[k + 1], best)
            third, fourth = full(offsets[k + 2], best), full(offsets[k + 3], best)
            row = np.uintp(k)
            for d in range(len(vectors)):
                values = load(scaled, (d, 0), _LANES)
                first = multiply_add(values, centers[row, d], first)
                second = multiply_add(values, centers[row + np.uintp(1), d], second)
                third = multiply_add(values, centers[row + np.uintp(2), d], third)
                fourth = multiply_add(values, centers[row + np.uintp(3), d], fourth)
            best, best_index = _keep_better(first, k, best, best_index)
            best, best_index = _keep_better(second, k + 1, best, best_index)
            best, best_index = _keep_better(third, k + 2, best, best_index)
            best, best_index = _keep_better(fourth, k + 3, best, best_index)
        store_clipped(out, x, best_index)


@kernel
def turned_patches(stack: Array, halo: int, offsets: Array, out: Array) -> None:
    """Bilinear samples at the offsets (row, column), turned so that east points to the disc's brighter side.

    `out` has the axes (offset, image, row, column).
    """
    for n in range(out.shape[1]):
        image = stack[n]
        for y in range(out.shape[2]):
            for x in range(out.shape[3]):
                center, down, right = image[y + halo, x + halo], np.float32(0), np.float32(0)
                for i in range(len(offsets)):
                    rise = image[np.uintp(y + halo + offsets[i, 0]), np.uintp(x + halo + offsets[i, 1])] - center
                    down, right = down + np.float32(offsets[i, 0]) * rise, right + np.float32(offsets[i, 1]) * rise
                length = np.hypot(down, right)
                sine, cosine = (down / length, right / length) if length > 0 else (np.float32(0), np.float32(1))
                for i in range(len(offsets)):
                    dy, dx = np.float32(offsets[i, 0]), np.float32(offsets[i, 1])
                    row, column = np.float32(halo) + dx * sine + dy * cosine, np.float32(halo) + dx * cosine - dy * sine
                    top, left = np.int32(row), np.int32(column)
                    below, beside = row - np.float32(top), column - np.float32(left)
                    upper, lower = image[np.uintp(y + top)], image[np.uintp(y + top + 1)]
                    west, east = np.uintp(x + left), np.uintp(x + left + 1)
                    above = upper[west] + beside * (upper[east] - upper[west])
                    out[i, n, y, x] = above + below * (lower[west] + beside * (lower[east] - lower[west]) - above)
