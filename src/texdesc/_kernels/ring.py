"""The ring sampler: bilinear samples on a circle, in arithmetic that is exact for integer images."""

import functools
import math
from typing import NamedTuple

import numpy as np

from .jit import helper
from .simd import Array, Vector, cast, is_double, load, multiply_add

# The weights of a sample are whole numbers that sum to one of these: twice a Pell number. Such a number
# times √2 is all but whole, so the weights of the diagonal samples keep their exact ratios, and their ties.
_WEIGHT_SUMS = (5488420, 2273378, 941664, 390050, 161564, 66922, 27720)

# Float weights are scaled down, without rounding, so that no sum over an image can overflow.
_FLOAT_SCALE = 2.0**-70


class Ring(NamedTuple):
    """The pixels that each sample blends."""

    taps: Array  # For each sample, the offsets of up to four pixels in a flattened stack.
    weights: Array  # Their weights, zeros last.
    unit: float  # What the weights of a sample sum to.


class Padded(NamedTuple):
    """A padded stack, flattened so that a neighbour lies at a fixed offset."""

    pixels: Array
    first: int  # The index of the first of its own pixels.
    row_length: int
    image_size: int

    @classmethod
    def of(cls, stack: Array, corner: tuple[int, int]) -> "Padded":
        _, height, width = stack.shape
        return cls(stack.reshape(-1), corner[0] * width + corner[1], width, height * width)


@functools.lru_cache(maxsize=1024)
def make_ring(n_points: int, radius: float, dtype: np.dtype, row_length: int, n_terms: int = 1) -> Ring:
    """The ring for rows of pixels of `dtype`, with room to add up `n_terms` samples."""
    unit = next(unit for unit in _WEIGHT_SUMS if 255 * unit * n_terms < 2**31)
    taps, weights = np.zeros((n_points, 4), np.intp), np.zeros((n_points, 4), np.int32)
    for i in range(n_points):
        # Work in the first quadrant and turn the result, so that a quarter turn maps the ring onto itself.
        turns, part = divmod(4 * i, n_points)
        east, north = (round(radius * math.cos(math.pi / 2 * p / n_points), 12) for p in (part, n_points - part))
        far_east, far_north, far_both = (round(unit * f) for f in (east % 1, north % 1, east % 1 * (north % 1)))
        corners = {
            0: unit - far_east - far_north + far_both,
            1: far_east - far_both,
            1j: far_north - far_both,
            1 + 1j: far_both,
        }
        for k, corner in enumerate(corner for corner in corners if corners[corner]):
            offset = (complex(int(east), int(north)) + corner) * 1j**turns
            taps[i, k], weights[i, k] = round(offset.real) - round(offset.imag) * row_length, corners[corner]
    if dtype == np.uint8:
        return Ring(taps, weights, float(unit))
    return Ring(taps, weights * _FLOAT_SCALE, unit * _FLOAT_SCALE)


@helper
def index_of(padded: Padded, n: int, y: int, x: int) -> int:
    return padded.first + n * padded.image_size + y * padded.row_length + x


@helper
def pixels_at(padded: Padded, at: int, ring: Ring) -> Vector:
    """The pixels from `at`, in the dtype of the ring's arithmetic."""
    return cast(load(padded.pixels, at), ring.weights)


@helper
def difference(padded: Padded, at: int, ring: Ring, i: int, center: Vector) -> Vector:
    """Sample `i` around each pixel from `at`, less `center`, times `ring.unit`."""
    taps, weights = ring.taps, ring.weights
    if weights[i, 1] == 0:
        return (pixels_at(padded, at + taps[i, 0], ring) - center) * weights[i, 0]
    if is_double(center):  # These must lose the centre first, or rounding would break their ties.
        result = (pixels_at(padded, at + taps[i, 0], ring) - center) * weights[i, 0]
        for k in range(1, 4):
            result += (pixels_at(padded, at + taps[i, k], ring) - center) * weights[i, k]
        return result
    result = center * -ring.unit
    for k in range(4):
        result = multiply_add(pixels_at(padded, at + taps[i, k], ring), weights[i, k], result)
    return result
