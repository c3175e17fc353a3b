"""Codes and orientation statistics from the first and second derivatives of a smoothed plane.

The pixels to measure begin at `corner` in the plane, and `start` and `stop` count their rows. `inside` covers the same
pixels in whole vectors, and is 0 at those to leave out.
"""

import math
from typing import Any

import numpy as np

from .counting import Grid, cell_bounds
from .jit import helper, kernel
from .planes import WIDTH, Corner, row_total
from .simd import Array, Vector, cast, first_lanes, full, load, load_clipped, scratch, sqrt, store, store_clipped, where

HARMONICS = 6
_ROWS_IN_FLOAT32 = 8  # The rows that are added up before the sums go to float64.

# The shape index is arctan(Laplacian / anisotropy), and the order ratio arctan(σ × anisotropy / slope).
# These are the tangents at which equal steps of those angles end.
_SHAPE_STEPS = tuple(math.tan(math.pi * angle) for angle in (-0.3, -0.1, 0.1, 0.3))
_ORDER_STEPS = tuple(math.tan(math.pi * angle) for angle in (0.1, 0.2, 0.3, 0.4))
_COARSE_ORDER_STEPS = (0.6, 1.2, 2.4)
_THIRDS = (-0.6, 0.6)


@helper
def _derivatives(plane: Array, at: tuple[int, int, int]) -> tuple[Vector, ...]:
    """The value, the gradient, the Hessian's traceless part, and the Laplacian, by isotropic 3×3 stencils."""
    n, y, x = at
    value = load(plane, at, WIDTH)
    north, south = load(plane, (n, y - 1, x), WIDTH) - value, load(plane, (n, y + 1, x), WIDTH) - value
    west, east = load(plane, (n, y, x - 1), WIDTH) - value, load(plane, (n, y, x + 1), WIDTH) - value
    north_west = load(plane, (n, y - 1, x - 1), WIDTH) - value
    north_east = load(plane, (n, y - 1, x + 1), WIDTH) - value
    south_west = load(plane, (n, y + 1, x - 1), WIDTH) - value
    south_east = load(plane, (n, y + 1, x + 1), WIDTH) - value
    falling, rising = south_east - north_west, north_east - south_west
    dx, dy = ((4 * (east - west) + falling + rising) * (1 / 12), (4 * (south - north) + falling - rising) * (1 / 12))
    across, down = west + east, north + south
    diagonal, antidiagonal = north_west + south_east, north_east + south_west
    laplacian = (4 * (across + down) + (diagonal + antidiagonal)) * (1 / 6)
    return value, dx, dy, across - down, (diagonal - antidiagonal) * 0.5, laplacian


@helper
def _length(a: Vector, b: Vector) -> Vector:
    return sqrt(a * a + b * b)


@helper
def _append_level(code: Vector, value: Vector, scale: Any, steps: tuple[float, ...]) -> Vector:
    """Add a digit to the code: how many of the steps `value / scale` exceeds."""
    code *= len(steps) + 1
    for step in steps:
        code = where(value > scale * step, code + 1, code)
    return code


@kernel
def jet_sums(start: int, stop: int, plane: Array, corner: Corner, inside: Array, out: Array) -> None:
    """Add to `out[:, image]` the sums of the value, its square, the slope and the anisotropy."""
    for n in range(len(inside)):
        for y in range(start, stop):
            values = squares = slopes = anisotropies = full(0, plane, WIDTH)
            for x in range(0, inside.shape[2], WIDTH):
                value, dx, dy, plus, cross, _ = _derivatives(plane, (n, y + corner[0], x + corner[1]))
                counted = load(inside, (n, y, x), WIDTH) != 0
                value = where(counted, value, 0)
                values, squares = values + value, squares + value * value
                slopes += where(counted, _length(dx, dy), 0)
                anisotropies += where(counted, _length(plus, cross), 0)
            out[0, n] += row_total(values)
            out[1, n] += row_total(squares)
            out[2, n] += row_total(slopes)
            out[3, n] += row_total(anisotropies)


@kernel
def strength_codes(
    start: int, stop: int, plane: Array, corner: Corner, sigma: float, typical: Any, codes: Array
) -> None:
    """200 codes: slope, anisotropy and value, each against its mean, × 5 shapes × 5 order ratios.

    Derivatives below the floor count as flat, so that rounding never decides a code.
    """
    for n in range(len(codes)):
        floor = typical.floor[n]
        for y in range(start, stop):
            for x in range(0, codes.shape[2], WIDTH):
                value, dx, dy, plus, cross, laplacian = _derivatives(plane, (n, y + corner[0], x + corner[1]))
                slope, anisotropy = _length(dx, dy), _length(plus, cross)
                code = _append_level(full(0, plane, WIDTH), slope, typical.slope[n] + floor, (1.0,))
                code = _append_level(code, anisotropy, typical.anisotropy[n] + floor, (1.0,))
                code = _append_level(code, value, typical.mean[n] + floor, (1.0,))
                code = _append_level(code, laplacian, anisotropy + floor, _SHAPE_STEPS)
                code = _append_level(code, anisotropy * sigma, slope + floor, _ORDER_STEPS)
                store_clipped(codes, (n, y, x), cast(code, np.int32))


@kernel
def structure_codes(
    start: int, stop: int, plane: Array, corner: Corner, sigma: float, typical: Any, codes: Array
) -> None:
    """180 codes: 3 values × 3 angles between the gradient and the curvature × 5 shapes × 4 order ratios."""
    for n in range(len(codes)):
        floor = typical.floor[n]
        for y in range(start, stop):
            for x in range(0, codes.shape[2], WIDTH):
                value, dx, dy, plus, cross, laplacian = _derivatives(plane, (n, y + corner[0], x + corner[1]))
                slope, anisotropy = _length(dx, dy) + floor, _length(plus, cross)
                alignment = (dx * dx - dy * dy) * plus + 2 * dx * dy * cross
                code = _append_level(full(0, plane, WIDTH), value - typical.mean[n], typical.spread[n] + floor, _THIRDS)
                code = _append_level(code, alignment, slope * slope * (anisotropy + floor), _THIRDS)
                code = _append_level(code, laplacian, anisotropy + floor, _SHAPE_STEPS)
                code = _append_level(code, anisotropy * sigma, slope, _COARSE_ORDER_STEPS)
                store_clipped(codes, (n, y, x), cast(code, np.int32))


@kernel
def orientation_sums(
    plane: Array, corner: Corner, of_curvature: bool, inside: Array, grid: Grid, position: int, out: Array
) -> None:
    """Add each cell's Σ w·exp(2ikθ), for k = 0 to HARMONICS, to `out[image, row, column, position:]` as pairs.

    θ and w are the direction and the energy of the gradient, or the axis and the anisotropy of the curvature.
    """
    sums = scratch(2 * HARMONICS + 2, WIDTH, plane)
    for n in range(len(out)):
        for row in range(out.shape[1]):
            for column in range(out.shape[2]):
                top, bottom, left, right = cell_bounds(grid, row, column, inside.shape[1], inside.shape[2])
                for first_row in range(top, bottom, _ROWS_IN_FLOAT32):
                    for i in range(len(sums)):
                        store(sums, (i, 0), full(0, plane, WIDTH))
                    for y in range(first_row, min(first_row + _ROWS_IN_FLOAT32, bottom)):
                        for x in range(left, right, WIDTH):
                            counted = (load_clipped(inside, (n, y, x), WIDTH) != 0) & first_lanes(right - x, WIDTH)
                            _add_harmonics(plane, (n, y + corner[0], x + corner[1]), of_curvature, counted, sums)
                    for i in range(len(sums)):
                        out[n, row, column, position + i] += row_total(load(sums, (i, 0), WIDTH))


@helper
def _add_harmonics(plane: Array, at: tuple[int, int, int], of_curvature: bool, counted: Vector, sums: Array) -> None:
    _, dx, dy, cosine, sine, _ = _derivatives(plane, at)
    if not of_curvature:
        cosine, sine = dx * dx - dy * dy, 2 * dx * dy
    weight = _length(cosine, sine)
    inverse = where(weight > 0, 1 / weight, 0)
    cosine, sine = cosine * inverse, sine * inverse
    real, imaginary = where(counted, weight, 0), full(0, weight)
    for k in range(HARMONICS + 1):
        store(sums, (2 * k, 0), load(sums, (2 * k, 0), WIDTH) + real)
        store(sums, (2 * k + 1, 0), load(sums, (2 * k + 1, 0), WIDTH) + imaginary)
        real, imaginary = real * cosine - imaginary * sine, real * sine + imaginary * cosine
