"""Codes and orientation statistics from the first and second derivatives of a smoothed plane.

The image starts at (MARGIN, MARGIN) in the plane, and `start` and `stop` are rows of the plane.
"""

import math
from typing import Any

import numpy as np

from .jit import helper, kernel
from .planes import WIDTH, row_total
from .simd import Array, Vector, cast, full, load, scratch, sqrt, store, store_clipped, where

MARGIN = 8
HARMONICS = 6

# The shape index is arctan(Laplacian / anisotropy), and the order ratio arctan(σ × anisotropy / slope).
# These are the tangents at which equal steps of those angles end.
_SHAPE_STEPS = tuple(math.tan(math.pi * angle) for angle in (-0.3, -0.1, 0.1, 0.3))
_ORDER_STEPS = tuple(math.tan(math.pi * angle) for angle in (0.1, 0.2, 0.3, 0.4))
_COARSE_ORDER_STEPS = (0.6, 1.2, 2.4)
_THIRDS = (-0.6, 0.6)


@helper
def _derivatives(plane: Array, y: int, x: int) -> tuple[Vector, ...]:
    """The value, the gradient, the Hessian's traceless part, and the Laplacian, by isotropic 3×3 stencils."""
    value = load(plane, (y, x), WIDTH)
    north, south = load(plane, (y - 1, x), WIDTH) - value, load(plane, (y + 1, x), WIDTH) - value
    west, east = load(plane, (y, x - 1), WIDTH) - value, load(plane, (y, x + 1), WIDTH) - value
    north_west, south_east = (load(plane, (y - 1, x - 1), WIDTH) - value, load(plane, (y + 1, x + 1), WIDTH) - value)
    north_east, south_west = (load(plane, (y - 1, x + 1), WIDTH) - value, load(plane, (y + 1, x - 1), WIDTH) - value)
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
def strength_sums(start: int, stop: int, plane: Array, inside: Array) -> tuple[float, float]:
    """The sums of the slope and of the anisotropy, where `inside` is not 0."""
    slope_sum = anisotropy_sum = 0.0
    for y in range(start, stop):
        slopes = anisotropies = full(0, plane, WIDTH)
        for x in range(MARGIN, plane.shape[1] - MARGIN, WIDTH):
            _, dx, dy, plus, cross, _ = _derivatives(plane, y, x)
            counted = load(inside, (y, x), WIDTH) != 0
            slopes += where(counted, _length(dx, dy), 0)
            anisotropies += where(counted, _length(plus, cross), 0)
        slope_sum, anisotropy_sum = slope_sum + row_total(slopes), anisotropy_sum + row_total(anisotropies)
    return slope_sum, anisotropy_sum


@kernel
def strength_codes(
    start: int, stop: int, plane: Array, sigma: float, means: tuple[float, float, float], floor: float, codes: Array
) -> None:
    """200 codes: slope, anisotropy and value, each against its mean, × 5 shapes × 5 order ratios.

    Derivatives below `floor` count as flat, so that rounding never decides a code.
    """
    for y in range(start, stop):
        for x in range(0, codes.shape[1], WIDTH):
            value, dx, dy, plus, cross, laplacian = _derivatives(plane, y, x + MARGIN)
            slope, anisotropy = _length(dx, dy), _length(plus, cross)
            code = _append_level(full(0, plane, WIDTH), slope, means[0] + floor, (1.0,))
            code = _append_level(code, anisotropy, means[1] + floor, (1.0,))
            code = _append_level(code, value, means[2] + floor, (1.0,))
            code = _append_level(code, laplacian, anisotropy + floor, _SHAPE_STEPS)
            code = _append_level(code, anisotropy * sigma, slope + floor, _ORDER_STEPS)
            store_clipped(codes, (y - MARGIN, x), cast(code, np.int32))


@kernel
def structure_codes(
    start: int, stop: int, plane: Array, sigma: float, mean: float, spread: float, floor: float, codes: Array
) -> None:
    """180 codes: 3 values × 3 angles between the gradient and the curvature × 5 shapes × 4 order ratios."""
    for y in range(start, stop):
        for x in range(0, codes.shape[1], WIDTH):
            value, dx, dy, plus, cross, laplacian = _derivatives(plane, y, x + MARGIN)
            slope, anisotropy = _length(dx, dy) + floor, _length(plus, cross)
            alignment = (dx * dx - dy * dy) * plus + 2 * dx * dy * cross
            code = _append_level(full(0, plane, WIDTH), value - mean, spread + floor, _THIRDS)
            code = _append_level(code, alignment, slope * slope * (anisotropy + floor), _THIRDS)
            code = _append_level(code, laplacian, anisotropy + floor, _SHAPE_STEPS)
            code = _append_level(code, anisotropy * sigma, slope, _COARSE_ORDER_STEPS)
            store_clipped(codes, (y - MARGIN, x), cast(code, np.int32))


@kernel
def orientation_sums(start: int, stop: int, plane: Array, of_curvature: bool, inside: Array, out: Array) -> None:
    """Write to `out[y]` the row's Σ w·exp(2ikθ) for k = 0 to HARMONICS, as pairs of floats.

    θ and w are the direction and the energy of the gradient, or the axis and the anisotropy of the curvature.
    """
    sums = scratch(2 * HARMONICS + 2, WIDTH, plane)
    for y in range(start, stop):
        for i in range(len(sums)):
            store(sums, (i, 0), full(0, plane, WIDTH))
        for x in range(MARGIN, plane.shape[1] - MARGIN, WIDTH):
            _, dx, dy, cosine, sine, _ = _derivatives(plane, y, x)
            if not of_curvature:
                cosine, sine = dx * dx - dy * dy, 2 * dx * dy
            weight = _length(cosine, sine)
            inverse = where(weight > 0, 1 / weight, 0)
            cosine, sine = cosine * inverse, sine * inverse
            real, imaginary = where(load(inside, (y, x), WIDTH) != 0, weight, 0), full(0, plane, WIDTH)
            for k in range(HARMONICS + 1):
                store(sums, (2 * k, 0), load(sums, (2 * k, 0), WIDTH) + real)
                store(sums, (2 * k + 1, 0), load(sums, (2 * k + 1, 0), WIDTH) + imaginary)
                real, imaginary = real * cosine - imaginary * sine, real * sine + imaginary * cosine
        for i in range(2 * HARMONICS + 2):
            out[y, i] = row_total(load(sums, (i, 0), WIDTH))
