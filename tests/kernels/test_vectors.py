"""The vector primitives, against NumPy."""

import operator

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from texdesc._kernels import networks, simd
from texdesc._kernels.simd import LANES, cast, first_lanes, full, load, load_clipped, store, store_clipped, where

DTYPES = ["u1", "i2", "u4", "f4", "f8"]
OPERATIONS = {
    **{
        function: function
        for function in (operator.add, operator.sub, operator.mul, operator.lt, operator.ge, operator.eq)
    },
    simd.minimum: np.minimum,
    simd.maximum: np.maximum,
}


def operands(dtype):
    a, b = np.random.default_rng(0).integers(-300, 300, (2, LANES)).astype(dtype)
    b[::5] = a[::5]
    return a, b


def apply(function, a, b, dtype=None):
    @numba.njit
    def run(a, b, out):
        store(out, 0, function(load(a, 0), load(b, 0)))

    run(a, b, out := np.empty(LANES, dtype or a.dtype))
    return out


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("function", OPERATIONS)
def test_operators_work_lane_by_lane_and_never_widen(function, dtype):
    a, b = operands(dtype)
    assert_array_equal(apply(function, a, b), OPERATIONS[function](a, b))


@pytest.mark.parametrize(
    ("function", "expected", "dtype"),
    [
        (lambda a, b: (a & b) ^ (~a | 3), lambda a, b: (a & b) ^ (~a | 3), "u1"),
        (lambda a, b: (a << 3) >> 1, lambda a, b: (a << 3) >> 1, "u4"),
        (lambda a, b: simd.excess(a, b), lambda a, b: np.where(a > b, a - b, 0), "u1"),
        (lambda a, b: simd.absolute(a), lambda a, b: abs(a), "i2"),
        (lambda a, b: simd.sqrt(simd.absolute(a)) / 3, lambda a, b: np.sqrt(abs(a)) / np.float32(3), "f4"),
        (lambda a, b: where(a < b, a, 7), lambda a, b: np.where(a < b, a, 7), "f8"),
        (lambda a, b: cast(a * 0.3, np.int32), lambda a, b: np.trunc(a * 0.3), "f8"),
        (lambda a, b: full(simd.total(a), a), lambda a, b: a.sum(), "f4"),
        (lambda a, b: full(simd.any_lane(a > 999), a), lambda a, b: 0, "i2"),
        (lambda a, b: full(simd.limits(a)[1], a), lambda a, b: 255, "u1"),
        (lambda a, b: first_lanes(5), lambda a, b: np.arange(LANES) < 5, "u1"),
        (lambda a, b: first_lanes(1000), lambda a, b: 1, "u1"),
    ],
)
def test_other_primitives(function, expected, dtype):
    a, b = operands(dtype)
    assert_array_equal(apply(numba.njit(function), a, b), expected(a, b))


def test_only_multiply_add_is_fused():
    a, b = np.full(LANES, 1 + 2**-13, np.float32), np.full(LANES, -(1 + 2**-12), np.float32)
    assert_array_equal(apply(numba.njit(lambda a, b: a * a + b), a, b), 0)
    assert_allclose(apply(numba.njit(lambda a, b: simd.multiply_add(a, a, b)), a, b), 2**-26)


def test_clipped_loads_and_stores_stay_within_their_row():
    @numba.njit
    def run(rows, loaded):
        store(loaded, 0, load_clipped(rows, (0, 2)))
        store_clipped(rows, (0, 3), full(9, rows))

    run(rows := np.ones((2, 5), np.uint16), loaded := np.empty(LANES, np.uint16))
    assert loaded.tolist() == [1] * 3 + [0] * (LANES - 3)
    assert rows.tolist() == [[1, 1, 1, 9, 9], [1] * 5]


def test_store_chosen_packs_the_chosen_lanes():
    @numba.njit
    def run(a, out):
        return simd.store_chosen(out, 0, load(a, 0), (load(a, 0) & 3) == 0)

    a, out = operands("u2")[0], np.empty(LANES, np.uint16)
    assert_array_equal(out[: run(a, out)], a[a % 4 == 0])


@pytest.mark.parametrize("n", [2, 9, 25, 49])
def test_networks_sort(n):
    values = np.random.default_rng(0).random((n, 500))
    expected = np.sort(values, axis=0)
    for low, high in networks.sorting_network(n):
        values[[low, high]] = np.sort(values[[low, high]], axis=0)
    assert_array_equal(values, expected)
