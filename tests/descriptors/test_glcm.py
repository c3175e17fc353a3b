import naive
import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from skimage.feature import graycomatrix, graycoprops

from texdesc import describe, feature_names

# The square root in the last feature magnifies rounding near 0.
assert_close = lambda measured, expected: assert_allclose(measured, expected, rtol=1e-9, atol=1e-6)  # noqa: E731


@given(samples.images, st.sampled_from([2, 8, 32]), st.integers(1, 3), st.booleans(), st.booleans())
def test_features_match_naive(image, levels, distance, merge, is_masked):
    mask = np.random.default_rng(0).random(image.shape) < 0.7 if is_masked else np.ones(image.shape, bool)
    mask[0, 0] = True
    features = describe(image, "glcm", mask=mask if is_masked else None, levels=levels, distance=distance, merge=merge)
    assert_close(features, naive.glcm(*naive.glcm_levels(image, mask, levels), mask, distance, merge))


def test_bin_width_and_cells():
    image, mask = samples.GRAVEL[:40, :50] * 0.5 - 7, np.ones((40, 50), bool)
    levels, n_levels = naive.glcm_levels(image, mask, bin_width=6)
    assert_close(describe(image, "glcm", bin_width=6), naive.glcm(levels, n_levels, mask))
    cell = describe(image, "glcm", bin_width=6, cell_size=(20, 15))[1, 1]
    assert_close(cell, naive.glcm(levels[20:, 15:30], n_levels, mask[:20, :15]))
    with pytest.raises(ValueError, match=r"bin_width=0\.01 gives .* levels"):
        describe(image, "glcm", bin_width=0.01)


def test_the_names_that_the_manual_gives_for_scikit_images():
    image = samples.GRAVEL[:60, :60] // 16
    image[0, 0] = 0
    matrices = graycomatrix(image, [1], np.pi * np.arange(4) / 4, 16, symmetric=True, normed=True)
    ours = dict(zip(feature_names("glcm"), describe(image, "glcm", bin_width=1), strict=True))
    theirs = {"energy": "ASM", "inv_diff_mom": "homogeneity", "corr": "correlation", "diff_avg": "dissimilarity"}
    assert_close(
        [ours[f"glcm_{name}"] for name in theirs], [graycoprops(matrices, name).mean() for name in theirs.values()]
    )


@pytest.mark.parametrize("params", [{}, {"levels": 7}, {"bin_width": 2.5}])
def test_a_large_image_of_bytes_equals_its_deep_copy(params):
    deep = samples.GRAVEL + np.uint16(1000)
    assert_allclose(describe(samples.GRAVEL, "glcm", **params), describe(deep, "glcm", **params), rtol=1e-12)
