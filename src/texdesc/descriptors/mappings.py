"""Mappings from raw bit patterns to classes."""

import functools
import math

import numpy as np

from .._engine.filters import look_up
from .._kernels import encode, tables
from .._shared.types import Array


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


def rotation_classes(patterns: Array, n_points: int) -> Array:
    """Number the patterns by rotation class, in the order of each class's least pattern."""
    return look_up(_rotation_table(n_points), patterns)


def add_rotations(counts: Array, n_points: int) -> Array:
    """Rows of counts by rotation class, from rows of counts by pattern."""
    classes = np.zeros((len(counts), count_rotation_classes(n_points)))
    tables.add_by_table(counts, _rotation_table(n_points), classes)
    return classes


@functools.cache
def uniform_table() -> Array:
    """The riu2 code of each pattern of eight bits, from the kernels' own encoding."""
    table = np.empty(256, np.uint8)
    encode.tabulate_uniform(table)
    return table
