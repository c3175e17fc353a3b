"""Mappings from raw bit patterns to classes."""

import functools
import math

import numpy as np

from .._kernels.encode import look_up
from .._validation import Array


def code_dtype(n_codes: int) -> np.dtype:
    return np.min_scalar_type(n_codes - 1)


def count_rotation_classes(n_points: int) -> int:
    """The number of binary necklaces, by Burnside's lemma."""
    return sum(2 ** math.gcd(turn, n_points) for turn in range(n_points)) // n_points


@functools.cache
def _rotation_table(n_points: int) -> Array:
    least = rotated = np.arange(2**n_points, dtype=np.uint32)
    for _ in range(n_points - 1):
        rotated = (rotated >> 1) | ((rotated & 1) << (n_points - 1))
        least = np.minimum(least, rotated)
    return np.unique(least, return_inverse=True)[1].astype(code_dtype(count_rotation_classes(n_points)))


def apply_table(codes: Array, table: Array) -> Array:
    out = np.empty(codes.shape, table.dtype)
    look_up(codes, table, out)
    return out


def rotation_classes(patterns: Array, n_points: int) -> Array:
    """Number the patterns by rotation class, in the order of each class's least pattern."""
    return apply_table(patterns, _rotation_table(n_points))
