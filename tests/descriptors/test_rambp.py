from pathlib import Path

import naive
import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import texdesc
from texdesc import adaptive_threshold, bdnd, binary_pattern, describe, rambp
from texdesc.descriptors.rambp import classification

FIGURE = np.array(
    [
        [255, 255, 47, 255, 39],
        [50, 255, 255, 0, 0],
        [0, 0, 202, 224, 205],
        [62, 245, 0, 165, 255],
        [255, 72, 81, 0, 179],
    ],
    np.uint8,
)
FIGURE_MASK = [[1, 0, 1, 1, 0], [1, 0, 0, 0, 1], [0, 1, 0, 1, 0], [1, 0, 1, 1, 0], [1, 1, 0, 1, 1]]


def test_papers_classification_example():
    assert naive.bdnd_bounds(FIGURE.ravel().tolist()) == (81, 179)
    assert naive.bdnd_bounds(FIGURE[1:4, 1:4].ravel().tolist()) == (0, 165)
    assert not bdnd(FIGURE, window=5)[2, 2]


@pytest.mark.parametrize(("value", "is_clean"), [(81, False), (165, True), (179, True), (202, False)])
def test_kernel_cuts_the_papers_window_at_81_and_179(value, is_clean):
    # The same 25 values, arranged so that the 3×3 test fails and only the large window decides.
    rest = sorted(FIGURE.ravel().tolist())
    rest.remove(value)
    image, inner = np.empty((5, 5), np.uint8), np.pad(np.ones((3, 3), bool), 1)
    image[inner] = [*rest[-8:-4], value, *rest[-4:]]
    image[~inner] = rest[:-8]
    assert bdnd(image, window=5)[2, 2] == is_clean


def test_papers_threshold_example():
    threshold, window_size = adaptive_threshold(FIGURE, FIGURE_MASK)
    assert (threshold[2, 2], window_size[2, 2]) == (67, 5)


@pytest.mark.parametrize("case", ["gravel", "gravel_sp30", "grass_sp70", "brick", "flat_steps", "tiny"])
def test_reference_outputs(case):
    with np.load(Path(__file__).parents[1] / "data" / "rambp_cases.npz") as reference:
        image = reference[f"{case}.image"]
        assert_array_equal(bdnd(image), reference[f"{case}.clean"], strict=True)
        assert_array_equal(rambp(image), reference[f"{case}.paper"])
        assert_array_equal(rambp(image, variant="matlab"), reference[f"{case}.matlab"])


def test_matches_naive(awkward_images):
    for image in awkward_images:
        assert_array_equal(rambp(image), naive.rambp(image), strict=True)


def test_matlab_variant_matches_naive(kind):
    image = samples.make(kind, (9, 17))
    assert_array_equal(rambp(image, variant="matlab"), naive.rambp_matlab(image))
    assert_array_equal(bdnd(image, variant="matlab"), naive.bdnd(image, matlab=True))


@given(
    samples.images,
    st.sampled_from([3, 5, 9, 23, 33]),
    st.sampled_from([3, 5, 7, 11]),
    st.sampled_from([None, 1, 6, 40]),
)
def test_any_parameters_match_naive_and_the_stages_compose(image, window, max_window, radius):
    codes = rambp(image, window=window, max_window=max_window, radius=radius)
    assert_array_equal(codes, naive.rambp(image, window, max_window, radius))
    clean = bdnd(image, window=window)
    stage_two = adaptive_threshold(image, clean, max_window=max_window)
    assert_array_equal(binary_pattern(image, clean, *stage_two, max_window=max_window, radius=radius), codes)


@pytest.mark.parametrize("kind", ["impulses", "16-bit", "float64"])
def test_largest_windows(kind):
    image = samples.make(kind, (5, 9))
    assert_array_equal(rambp(image, window=101, max_window=21), naive.rambp(image, 101, 21))


def test_largest_window_on_a_full_block_of_deep_pixels():
    image = samples.make("noise", (130, 130))
    assert_array_equal(bdnd(image.astype(np.uint16) * 3, window=101), bdnd(image, window=101))


def test_with_nothing_clean_the_threshold_is_the_plain_median():
    image = samples.make("natural", (9, 9))
    threshold, window_size = adaptive_threshold(image, np.zeros((9, 9)))
    assert_array_equal(threshold, naive.median_filter(image, 5))
    assert (window_size == 5).all()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"window": 20}, "window must be odd.*19 or 21"),
        ({"window": 103}, "window must be from 3 to 101"),
        ({"max_window": 4}, "max_window must be odd"),
        ({"max_window": 1}, "max_window must be from 3 to 21"),
        ({"window": "21"}, "window must be a number"),
        ({"radius": 0}, "radius must be from 1"),
        ({"radius": 2.5}, "radius must be a whole number"),
        ({"variant": "octave"}, "variant must be one of 'paper', 'matlab'"),
        ({"variant": "matlab", "radius": 6}, "no radius"),
        ({"variant": "matlab", "max_window": 7}, "max_window=5"),
        ({"workers": 0}, "workers must be"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rambp(FIGURE, **params)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("clean", np.ones((4, 5))),
        ("threshold", np.ones((5, 4))),
        ("threshold", np.full((5, 5), np.nan)),
        *[("window_size", np.full((5, 5), size)) for size in (-1, 0, 2, 7, 257, 1.5, np.nan)],
    ],
)
def test_stages_check_what_they_are_handed(name, value):
    arguments = {"clean": FIGURE_MASK, "threshold": FIGURE, "window_size": np.ones((5, 5))}
    with pytest.raises(ValueError, match=name):
        binary_pattern(FIGURE, **arguments | {name: value})


@pytest.mark.parametrize("dtype", ["u2", "f4", "f8"])
@pytest.mark.parametrize("variant", ["paper", "matlab"])
def test_deep_images_are_classified_alike_by_every_route(dtype, variant, monkeypatch):
    rng = np.random.default_rng(0)
    scene = np.hstack(
        [samples.GRAVEL[:128, :128], texdesc.noise.salt_and_pepper(samples.GRAVEL[:128, :128], 0.4, rng=rng)]
    )
    for image in (scene * 16.0 + rng.integers(0, 16, scene.shape), scene * 3.0, scene // 64 * 300.0):
        image = (image if dtype == "u2" else image * 0.37).astype(dtype)
        monkeypatch.setattr(classification, "_MOST_DOUBTS", 1)
        by_coarse_levels = texdesc.bdnd(image, variant=variant)
        with monkeypatch.context() as patch:
            patch.setattr(classification, "_LARGEST_SORTED_WINDOW", 0)
            assert np.array_equal(by_coarse_levels, texdesc.bdnd(image, variant=variant))


@pytest.mark.parametrize(("mapping", "n_codes"), [(None, 256), ("ri", 36), ("riu2", 10)])
def test_several_radii_with_a_mapping(mapping, n_codes):
    image, histograms = samples.make("impulses", (14, 37)), []
    for radius in (2, 5):
        codes = naive.rambp(image, radius=radius).astype(int)
        if mapping == "ri":
            least = np.min([(np.arange(256) * 257 >> turn) & 255 for turn in range(8)], axis=0)
            codes = np.unique(least, return_inverse=True)[1][codes]
        elif mapping == "riu2":
            codes = naive.riu2(np.array([codes >> bit & 1 for bit in range(8)], bool))
        assert np.array_equal(rambp(image, radius=radius, mapping=mapping), codes)
        histograms += list(np.bincount(codes.ravel(), minlength=n_codes) / codes.size / 2)
    features = describe(image, "rambp", radii=(2, 5), mapping=mapping)
    assert np.allclose(features, histograms)
    assert np.allclose(features, describe(np.rot90(image), "rambp", radii=(2, 5), mapping=mapping)) == bool(mapping)
