import naive
import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from texdesc import ambp, brint, clbp, describe, histogram, mbp, mrelbp, n_features


def assert_same_maps(maps, reference):
    expected, sure = reference
    for actual, wanted in zip(maps, expected, strict=True):
        assert_array_equal(actual[sure], wanted[sure])


def test_all_match_naive(awkward_images):
    for image in awkward_images:
        assert_array_equal(mbp(image), naive.median_pattern(image, naive.median_filter(image, 3)))
        assert_array_equal(ambp(image), naive.ambp(image, 5))
        assert_same_maps(clbp(image), naive.clbp(image, 8, 1, "riu2"))
        assert_same_maps(brint(image), naive.brint(image, 1, 1))
        assert_same_maps(brint(image, 2), naive.brint(image, 2, 3))
        assert_same_maps(mrelbp(image), naive.mrelbp(image, 2))


def test_the_reference_is_sure_of_nearly_every_pixel():
    image = samples.make("natural", (40, 40))
    for _, sure in (naive.clbp(image, 24, 3, "riu2"), naive.brint(image, 5, 3), naive.mrelbp(image, 8)):
        assert sure.mean() > 0.98


@given(samples.images, st.sampled_from([3, 7, 11, 21]))
def test_ambp_windows(image, max_window):
    assert_array_equal(ambp(image, max_window=max_window), naive.ambp(image, max_window))


@given(
    samples.images, st.sampled_from([(4, "riu2"), (24, "riu2"), (8, "ri"), (12, "ri")]), st.sampled_from([1, 2.5, 3])
)
def test_clbp_parameters(image, points, radius):
    n_points, mapping = points
    assert_same_maps(clbp(image, n_points, radius, mapping=mapping), naive.clbp(image, n_points, radius, mapping))


@given(samples.images, st.sampled_from([1, 2.5, 9]), st.sampled_from([1, 2, 3, 6]))
def test_brint_parameters(image, radius, arc):
    assert_same_maps(brint(image, radius, arc=arc), naive.brint(image, radius, arc))


@given(samples.images, st.sampled_from([4, 6, 8, 20]))
def test_mrelbp_radii(image, radius):
    assert_same_maps(mrelbp(image, radius), naive.mrelbp(image, radius))


def test_full_contrast_does_not_overflow_the_longest_arcs():
    image = np.full((21, 21), 255, np.uint8)
    image[10, 10] = 0
    assert_array_equal(brint(image, 4, arc=32), brint(image.astype(np.uint16) * 3, 4, arc=32))


def test_mbp_mapped_to_riu2():
    image = samples.make("natural", (20, 20))
    bits = np.array([mbp(image) >> i & 1 for i in range(9)])
    assert_array_equal(mbp(image, mapping="riu2"), naive.riu2(bits[:8]) + 10 * bits[8])


def test_histograms_are_the_joint_codes_less_the_border():
    image = samples.make("natural", (40, 50))

    def expected(border, *parts):
        inner = slice(border, -border)
        return np.concatenate([histogram(codes[inner, inner], n) for codes, n in parts]) / len(parts)

    s, m, c = (codes.astype(int) for codes in clbp(image, 16, 1.5))
    assert_allclose(describe(image, "clbp", n_points=16, radius=1.5), expected(2, ((s * 18 + m) * 2 + c, 648)))
    assert_allclose(
        describe(image, "clbp", n_points=16, radius=1.5, joint="CS_CM"), expected(2, (c * 18 + s, 36), (c * 18 + m, 36))
    )
    s, m, c = brint(image, 3)
    assert_allclose(describe(image, "brint")[288:432] * 9, expected(3, (c * 36 + s, 72), (c * 36 + m, 72)))
    c, n, r = mrelbp(image, 6)
    assert_allclose(describe(image, "mrelbp")[400:600] * 4, expected(6, (c * 100 + n * 10 + r, 200)))


def test_lengths():
    assert [n_features(name) for name in ("mbp", "ambp", "clbp", "brint", "mrelbp")] == [512, 512, 200, 1296, 800]
    assert n_features("clbp", mapping="ri", joint="CS_CM", radii=(1, 2)) == 288


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("lbp", {"method": "ror"}),
        ("lbp", {"method": "uniform", "n_points": 24, "radius": 2.3}),
        ("mbp", {"mapping": "riu2"}),
        ("clbp", {"n_points": 16, "radius": 2}),
        ("clbp", {"mapping": "ri"}),
        ("brint", {}),
        ("mrelbp", {}),
    ],
)
def test_quarter_turns_change_nothing(name, params, kind):
    image = samples.make(kind, (30, 41))
    for turns in (1, 2, 3):
        assert_array_equal(describe(np.rot90(image, turns), name, **params), describe(image, name, **params))


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("mrelbp", {"radius": 3}, "radius must be even"),
        ("mrelbp", {"radii": ()}, "radii must hold at least one"),
        ("brint", {"arc": 0}, "arc must be from 1 to 32"),
        ("clbp", {"mapping": "u2"}, "mapping must be one of 'riu2', 'ri'"),
        ("clbp", {"mapping": "ri", "n_points": 24}, "riu2"),
        ("clbp", {"mapping": "ri", "n_points": 16}, "bins"),
        ("ambp", {"max_window": 6}, "max_window must be odd"),
    ],
)
def test_bad_parameters(name, params, message):
    with pytest.raises(ValueError, match=message):
        describe(samples.GRAVEL, name, **params)
