"""Turning the bits around a ring into a code."""

import numpy as np

from .jit import helper, kernel
from .simd import Array, Vector, cast, from_bits, full, minimum, where

DEFAULT, ROR, UNIFORM, NRI_UNIFORM = range(4)


@helper
def encode(bits: Array, method: int, like: Array) -> Vector:
    """The codes, in the dtype of `like`. `bits[i]` holds bit `i` of every lane, as from `to_bits`."""
    n = len(bits)
    if method <= ROR:
        code = full(0, like)
        for i in range(n):
            code = where(from_bits(bits[i]), code | (np.uint64(1) << np.uint64(i)), code)
        if method == ROR:
            rotated = code
            for _ in range(n - 1):
                rotated = (rotated >> 1) | ((rotated & 1) << (n - 1))
                code = minimum(code, rotated)
        return code

    # A uniform pattern has at most one run of ones.
    ones = turns_to_run = full(0, np.uint8)
    one_run = two_runs = np.uint64(0)
    previous = bits[n - 1]
    for i in range(n):
        starts = bits[i] & ~previous
        two_runs |= one_run & starts
        one_run |= starts
        previous = bits[i]
        ones = where(from_bits(previous), ones + 1, ones)
        if method == NRI_UNIFORM and i > 0:
            turns_to_run = where(from_bits(starts), n - i, turns_to_run)
    if method == UNIFORM:
        return where(from_bits(two_runs), n + 1, cast(ones, like))
    code = where(ones == 0, 0, (cast(ones, like) - 1) * n + cast(turns_to_run, like) + 1)
    return where(from_bits(two_runs), n * (n - 1) + 2, code)


@kernel
def look_up(codes: Array, table: Array, out: Array) -> None:
    """`table[codes]`, without NumPy's conversion of the codes to 64 bits."""
    for y in range(codes.shape[0]):
        for x in range(codes.shape[1]):
            out[y, x] = table[codes[y, x]]
