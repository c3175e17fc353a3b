"""Codes and orientation statistics from the first and second derivatives of a smoothed plane."""

import math
from typing import Any

import numpy as np

from .counting import Grid, cell_bounds
from .jit import brief_kernel, helper, kernel
from .planes import WIDTH, Sites, row_total
from .simd import (
    Array,
    Vector,
    cast,
    first_lanes,
    full,
    load,
    load_clipped,
    multiply_add,
    scratch,
    sqrt,
    store,
    store_clipped,
    where,
)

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
    north, south = load(plane, (n, y - 1, x), WIDTH), load(plane, (n, y + 1, x), WIDTH)
    west, east = load(plane, (n, y, x - 1), WIDTH), load(plane, (n, y, x + 1), WIDTH)
    north_west, north_east = load(plane, (n, y - 1, x - 1), WIDTH), load(plane, (n, y - 1, x + 1), WIDTH)
    south_west, south_east = load(plane, (n, y + 1, x - 1), WIDTH), load(plane, (n, y + 1, x + 1), WIDTH)
    falling, rising = south_east - north_west, north_east - south_west
    dx = multiply_add(east - west, 4, falling + rising) * (1 / 12)
    dy = multiply_add(south - north, 4, falling - rising) * (1 / 12)
    across, down = west + east, north + south
    diagonal, antidiagonal = north_west + south_east, north_east + south_west
    laplacian = (multiply_add(across + down, 4, diagonal + antidiagonal) - 20 * value) * (1 / 6)
    return value, dx, dy, across - down, (diagonal - antidiagonal) * 0.5, laplacian


@helper
def _length(a: Vector, b: Vector) -> Vector:
    return sqrt(multiply_add(a, a, b * b))


@helper
def _append_level(code: Vector, value: Vector, scale: Any, steps: tuple[float, ...]) -> Vector:
    """Add a digit to the code: how many of the steps `value / scale` exceeds."""
    code *= len(steps) + 1
    for step in steps:
        code += cast(value > scale * step, code)
    return code


@kernel
def jet_sums(plane: Array, with_derivatives: bool, sites: Sites, out: Array) -> None:
    """Add to `out[:, image]` the sums of the value, its square, and if asked, the slope and the anisotropy."""
    rows, left, inside = sites
    for n in range(len(inside)):
        for y in range(len(rows)):
            values = squares = slopes = anisotropies = full(0, plane, WIDTH)
            for x in range(0, inside.shape[2], WIDTH):
                value = where(load(inside, (n, y, x), WIDTH) != 0, load(plane, (n, rows[y], left + x), WIDTH), 0)
                values, squares = values + value, squares + value * value
            out[0, n] += row_total(values)
            out[1, n] += row_total(squares)
            if not with_derivatives:
                continue
            for x in range(0, inside.shape[2], WIDTH):
                counted = load(inside, (n, y, x), WIDTH) != 0
                _, dx, dy, plus, cross, _ = _derivatives(plane, (n, rows[y], left + x))
                slopes += where(counted, _length(dx, dy), 0)
                anisotropies += where(counted, _length(plus, cross), 0)
            out[2, n] += row_total(slopes)
            out[3, n] += row_total(anisotropies)


@kernel
def strength_codes(plane: Array, sites: Sites, sigma: float, typical: Any, codes: Array) -> None:
    """200 codes: slope, anisotropy and value, each against its mean, × 5 shapes × 5 order ratios.

    Derivatives below the floor count as flat, so that rounding never decides a code.
    """
    for n in range(len(codes)):
        floor = typical.floor[n]
        steep, curved, bright = typical.slope[n] + floor, typical.anisotropy[n] + floor, typical.mean[n] + floor
        for y in range(codes.shape[1]):
            for x in range(0, codes.shape[2], WIDTH):
                value, dx, dy, plus, cross, laplacian = _derivatives(plane, (n, sites.rows[y], sites.left + x))
                slope, anisotropy = _length(dx, dy), _length(plus, cross)
                code = _append_level(full(0, np.int32, WIDTH), slope, steep, (1.0,))
                code = _append_level(code, anisotropy, curved, (1.0,))
                code = _append_level(code, value, bright, (1.0,))
                code = _append_level(code, laplacian, anisotropy + floor, _SHAPE_STEPS)
                code = _append_level(code, anisotropy * sigma, slope + floor, _ORDER_STEPS)
                store_clipped(codes, (n, y, x), code)


@kernel
def structure_codes(plane: Array, sites: Sites, sigma: float, typical: Any, codes: Array) -> None:
    """180 codes: 3 values × 3 angles between the gradient and the curvature × 5 shapes × 4 order ratios."""
    for n in range(len(codes)):
        floor, mean, spread = typical.floor[n], typical.mean[n], typical.spread[n]
        for y in range(codes.shape[1]):
            for x in range(0, codes.shape[2], WIDTH):
                value, dx, dy, plus, cross, laplacian = _derivatives(plane, (n, sites.rows[y], sites.left + x))
                slope, anisotropy = _length(dx, dy) + floor, _length(plus, cross)
                alignment = (dx * dx - dy * dy) * plus + 2 * dx * dy * cross
                code = _append_level(full(0, np.int32, WIDTH), value - mean, spread + floor, _THIRDS)
                code = _append_level(code, alignment, slope * slope * (anisotropy + floor), _THIRDS)
                code = _append_level(code, laplacian, anisotropy + floor, _SHAPE_STEPS)
                code = _append_level(code, anisotropy * sigma, slope, _COARSE_ORDER_STEPS)
                store_clipped(codes, (n, y, x), code)


@kernel
def orientation_sums(plane: Array, sites: Sites, of_curvature: bool, grid: Grid, position: int, out: Array) -> None:
    """Add each cell's Σ w·exp(2ikθ), for k = 0 to HARMONICS, to `out[image, row, column, position:]` as pairs.

    θ and w are the direction and the energy of the gradient, or the axis and the anisotropy of the curvature.
    """
    sums, inside = scratch(2 * HARMONICS + 2, WIDTH, plane), sites.inside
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
                            _add_harmonics(plane, (n, sites.rows[y], sites.left + x), of_curvature, counted, sums)
                    for i in range(len(sums)):
                        out[n, row, column, position + i] += row_total(load(sums, (i, 0), WIDTH))


@helper
def _add_harmonics(plane: Array, at: tuple[int, int, int], of_curvature: bool, counted: Vector, sums: Array) -> None:
    _, dx, dy, cosine, sine, _ = _derivatives(plane, at)
    if not of_curvature:
        cosine, sine = dx * dx - dy * dy, 2 * dx * dy
    weight = _length(cosine, sine)
    inverse = where(weight > 0, 1 / weight, 0)
    twice_cosine, kept = 2 * cosine * inverse, where(counted, full(1, weight), 0)
    # Chebyshev's recurrence: each harmonic is 2 cos θ times the last, less the one before.
    earlier_real, earlier_imaginary, real, imaginary = weight * kept, full(0, weight), cosine * kept, sine * kept
    store(sums, (0, 0), load(sums, (0, 0), WIDTH) + earlier_real)
    for k in range(1, HARMONICS + 1):
        store(sums, (2 * k, 0), load(sums, (2 * k, 0), WIDTH) + real)
        store(sums, (2 * k + 1, 0), load(sums, (2 * k + 1, 0), WIDTH) + imaginary)
        earlier_real, real = real, multiply_add(real, twice_cosine, 0 - earlier_real)
        earlier_imaginary, imaginary = imaginary, multiply_add(imaginary, twice_cosine, 0 - earlier_imaginary)


@brief_kernel
def harmonic_strengths(sums: Array, out: Array) -> None:
    """For each row of such sums, how strongly the directions repeat 1 to 6 times in half a turn, from 0 to 1.

    That is followed by 1 − x for each.
    """
    for row in range(len(sums)):
        total_weight = sums[row, 0] if sums[row, 0] > 0 else 1.0
        for k in range(HARMONICS):
            real, imaginary = sums[row, 2 * k + 2], sums[row, 2 * k + 3]
            out[row, k] = min(math.sqrt(real * real + imaginary * imaginary) / total_weight, 1.0)
            out[row, HARMONICS + k] = 1 - out[row, k]
