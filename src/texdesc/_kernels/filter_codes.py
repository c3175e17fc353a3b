"""Codes from the responses of linear filters: those of LETRIST and LPQ."""

import math

import numpy as np

from .jit import helper, kernel
from .simd import Array, Vector, absolute, cast, full, load, multiply_add, sqrt, store, store_clipped, where

LANES, _DOUBLE_LANES = 16, 8

# Equal steps of an angle end at these tangents: 3 steps of half a turn, and 5 of a quarter.
_SHAPE_TANGENT = math.tan(math.pi / 6)
_RATIO_TANGENTS = tuple(math.tan(math.pi * step / 10) for step in range(1, 5))
# Single precision leaves this share of a value in a response that should be 0.
_RESIDUE = 5e-7


@kernel
def shift_and_scale(stack: Array, offsets: Array, gains: Array, out: Array) -> None:
    """`(stack - offset) * gain` for each image, in double precision until it is stored."""
    for n in range(len(stack)):
        pixels, result = stack[n].reshape(stack[n].size), out[n].reshape(out[n].size)
        for i in range(len(pixels)):
            result[i] = (pixels[i] - offsets[n]) * gains[n]


@helper
def _without_residue(response: Vector, value: Vector) -> Vector:
    return where(absolute(response) > _RESIDUE * absolute(value), response, 0)


@kernel
def letrist(stack: Array, halo: int, taps: Array, lines: Array, strengths: Array, levels: Array) -> None:
    """At one scale: the gradient and the anisotropy in `strengths`, and the levels S and R in `levels`.

    `taps` has the Gaussian and its two derivatives, from the centre outwards. `lines` is working space for three rows.
    """
    reach, width = taps.shape[1] - 1, strengths.shape[3]
    for n in range(len(stack)):
        for y in range(strengths.shape[2]):
            for start in range(0, stack.shape[2], LANES):
                x = min(start, stack.shape[2] - LANES)
                here = load(stack, (n, y + halo, x), LANES)
                smooth, slope, bend = here * taps[0, 0], full(0, here), here * taps[2, 0]
                for k in range(1, reach + 1):
                    after, before = load(stack, (n, y + halo + k, x), LANES), load(stack, (n, y + halo - k, x), LANES)
                    smooth = multiply_add(after + before, taps[0, k], smooth)
                    slope = multiply_add(after - before, taps[1, k], slope)
                    bend = multiply_add(after + before, taps[2, k], bend)
                store(lines, (0, x), smooth)
                store(lines, (1, x), slope)
                store(lines, (2, x), bend)

            for x in range(halo, halo + width, LANES):
                value = load(lines, (0, x), LANES)
                dxx, dx, dxy = value * taps[2, 0], full(0, value), full(0, value)
                dy, dyy = load(lines, (1, x), LANES) * taps[0, 0], load(lines, (2, x), LANES) * taps[0, 0]
                for k in range(1, reach + 1):
                    after, before = load(lines, (0, x + k), LANES), load(lines, (0, x - k), LANES)
                    dx = multiply_add(after - before, taps[1, k], dx)
                    dxx = multiply_add(after + before, taps[2, k], dxx)
                    after, before = load(lines, (1, x + k), LANES), load(lines, (1, x - k), LANES)
                    dy = multiply_add(after + before, taps[0, k], dy)
                    dxy = multiply_add(after - before, taps[1, k], dxy)
                    dyy = multiply_add(load(lines, (2, x + k), LANES) + load(lines, (2, x - k), LANES), taps[0, k], dyy)
                gradient = _without_residue(sqrt(dx * dx + dy * dy), value)
                anisotropy = _without_residue(sqrt((dxx - dyy) * (dxx - dyy) + 4 * dxy * dxy), value)
                laplacian = _without_residue(dxx + dyy, value)

                shape = cast(laplacian > anisotropy * -_SHAPE_TANGENT, np.int32)
                shape += cast(laplacian > anisotropy * _SHAPE_TANGENT, shape)
                ratio = full(0, shape)
                for tangent in _RATIO_TANGENTS:
                    ratio += cast(anisotropy > gradient * tangent, ratio)
                store_clipped(strengths, (0, n, y, x - halo), gradient)
                store_clipped(strengths, (1, n, y, x - halo), anisotropy)
                store_clipped(levels, (0, n, y, x - halo), shape)
                store_clipped(levels, (1, n, y, x - halo), ratio)


@helper
def _is_positive(response: Vector, least: Vector, bit: int, code: Vector) -> Vector:
    return code + cast(response > least, code) * (1 << bit)


@kernel
def lpq(stack: Array, filters: Array, tie: float, codes: Array) -> None:
    """The signs of eight filters, with axes (row, column, filter), each of which sums to 0."""
    side = len(filters)
    for n in range(len(codes)):
        for y in range(codes.shape[1]):
            for x in range(0, codes.shape[2], _DOUBLE_LANES):
                center = cast(load(stack, (n, y + side // 2, x + side // 2), _DOUBLE_LANES), np.float64)
                code = full(0, np.int64, _DOUBLE_LANES)
                for first in (0, 4):  # Four running sums fit the registers.
                    a = b = c = d = size = full(0, center)
                    for row in range(side):
                        for column in range(side):
                            change = cast(load(stack, (n, y + row, x + column), _DOUBLE_LANES), center) - center
                            weights = filters[row, column, first:]
                            a, b = multiply_add(change, weights[0], a), multiply_add(change, weights[1], b)
                            c, d = multiply_add(change, weights[2], c), multiply_add(change, weights[3], d)
                            size += absolute(change)
                    # What rounding may have left, in the filters and in the pixels.
                    least = size * 1e-12 + absolute(center) * (tie * side)
                    code = _is_positive(b, least, first + 1, _is_positive(a, least, first, code))
                    code = _is_positive(d, least, first + 3, _is_positive(c, least, first + 2, code))
                store_clipped(codes, (n, y, x), code)
