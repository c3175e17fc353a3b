import naive
import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from skimage.feature import local_binary_pattern

from texdesc import describe, lbp, n_features
from texdesc._kernels.ring import make_ring
from texdesc._kernels.ring_patterns import SIDE_FOR_CORNER

METHODS = ["default", "ror", "uniform", "nri_uniform"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("radius", [1, 2])
def test_eight_points_are_exact_on_8bit_images(method, radius):
    for kind in ("natural", "few levels", "flat areas"):
        image = samples.make(kind, (60, 70))
        assert_array_equal(lbp(image, 8, radius, method), naive.lbp(image, 8, radius, method)[0])


@given(
    samples.images,
    st.sampled_from([1, 2, 3, 4, 7, 8, 12, 16, 24, 32, 33, 64]),
    st.sampled_from([0.5, 1, 1.5, 2, 2.7, 3, 20]),
    st.sampled_from(METHODS),
    st.sampled_from(["symmetric", "constant"]),
)
def test_matches_naive(image, n_points, radius, method, mode):
    expected, sure = naive.lbp(image, n_points, radius, method, mode)
    assert_array_equal(lbp(image, n_points, radius, method, mode=mode)[sure], expected[sure])


@pytest.mark.parametrize("method", ["uniform", "nri_uniform"])
def test_most_points(method):
    image = np.add.outer(np.arange(9) * 3.1, np.arange(9) * 1.7)
    expected, sure = naive.lbp(image, 254, 2, method)
    assert sure.any()
    assert_array_equal(lbp(image, 254, 2, method)[sure], expected[sure])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("n_points", "radius"), [(8, 1), (12, 1.5), (16, 2), (24, 3)])
def test_equals_scikit_image_except_at_ties(method, n_points, radius):
    image = samples.GRAVEL[:100, :100].copy()
    gaps = np.abs(naive.samples(image, n_points, radius, "constant") - image)
    # scikit-image rounds its sample positions to five decimals, and the first sample is always on the grid.
    decided = (gaps > 0.005).all(axis=0)
    same = lbp(image, n_points, radius, method, mode="constant") == local_binary_pattern(
        image, n_points, radius, method
    )
    assert same[decided].all()
    assert same.mean() > 0.99


def test_variance(awkward_images):
    for image in awkward_images:
        expected = naive.samples(image, 12, 1.5).var(axis=0)
        assert_allclose(lbp(image, 12, 1.5, "var"), expected, rtol=1e-4, atol=1e-9 * expected.max() + 1e-30)


def test_variance_equals_scikit_image():
    image = samples.GRAVEL[:50, :50].copy()
    assert_allclose(lbp(image, 8, 1, "var", mode="constant"), local_binary_pattern(image, 8, 1, "var"), rtol=1e-3)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_variance_of_equal_samples_is_zero(dtype):
    image = np.full((9, 9), 7.3).astype(dtype)
    image[4, 4] = 200
    assert lbp(image, 16, 3, "var")[4, 4] == 0


@pytest.mark.parametrize(
    ("n_points", "method", "dtype", "flat_code"),
    [
        (8, "default", np.uint8, 255),
        (9, "ror", np.uint16, 511),
        (32, "default", np.uint32, 2**32 - 1),
        (64, "ror", np.uint64, 2**64 - 1),
        (24, "uniform", np.uint8, 24),
        (16, "nri_uniform", np.uint8, 241),
        (17, "nri_uniform", np.uint16, 273),
    ],
)
def test_flat_image_has_one_code_to_its_edge_in_the_smallest_dtype(n_points, method, dtype, flat_code):
    assert_array_equal(lbp(np.full((7, 7), 0.3), n_points, 2.2, method), np.full((7, 7), flat_code, dtype), strict=True)


def test_histogram_lengths():
    lengths = [n_features("lbp", method=method) for method in METHODS]
    assert lengths == [256, 36, 10, 59]
    assert lengths == [len(describe(np.zeros((3, 3)), "lbp", method=method)) for method in METHODS]
    assert n_features("lbp", n_points=(8, 16, 24), radii=(1, 2, 3), method="uniform") == 10 + 18 + 26


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_points": 24}, "16,777,216 bins.*uniform"),
        ({"n_points": 24, "method": "ror"}, "uniform"),
        ({"method": "var"}, "no fixed bins"),
        ({"method": "Uniform"}, "method must be one of 'default', 'ror'"),
        ({"mode": "wrap"}, "mode must be one of"),
        ({"radius": 1, "radii": (1, 2)}, "not both"),
        ({"n_points": (8, 16), "radii": (1, 2, 3)}, "n_points must be one value"),
        ({"radii": range(10**10)}, "radii must hold .* at most 64"),
        ({"radius": 1e9}, "radius must be from"),
        ({"radius": float("nan")}, "radius must be from"),
        ({"n_points": 0}, "n_points must be from 1 to 254"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        describe(samples.GRAVEL, "lbp", **params)


def test_too_many_bits():
    with pytest.raises(ValueError, match=r"at most 64.*uniform"):
        lbp(samples.GRAVEL, 65)


def test_the_16bit_diagonal_is_exact_for_every_8bit_window():
    corner_weight, side_weight = np.sort(make_ring(8, 1.0, np.dtype(np.uint8), 3).weights[1].astype(np.int64))[[3, 2]]
    rise, drop = np.ogrid[-510:511, -255:256]
    assert np.array_equal(rise * SIDE_FOR_CORNER >> 16 >= drop, rise * side_weight >= drop * corner_weight)
