import copy

import dask.array as da
import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data

import texdesc
from texdesc import dense_features, describe, lbp
from texdesc.descriptors import GLCM, LBP

IMAGE = samples.GRAVEL[:75, :101]
DISC = np.hypot(*np.ogrid[-35:40, -50:51]) < 28


def windows(shape, window, step):
    for i, j in np.ndindex(-(-shape[0] // step), -(-shape[1] // step)):
        starts = (k * step + step // 2 - window // 2 for k in (i, j))
        yield (i, j), tuple(slice(max(start, 0), max(start + window, 0)) for start in starts)


@given(st.integers(1, 70), st.integers(1, 90), st.integers(1, 200), st.integers(2, 20), st.booleans())
def test_a_window_of_a_binary_pattern_is_a_naive_count(height, width, window, step, is_masked):
    image = samples.make("natural", (height, width))
    mask = np.ones(image.shape, bool)
    mask[height // 2 + 1 :] = not is_masked  # Beyond a straight edge, the image is mirrored as at its own.
    codes = np.zeros(image.shape, int)
    codes[mask] = lbp(image[mask.any(axis=1)], method="uniform").ravel()
    (descriptor := LBP(method="uniform")).block_shape = (64, 64)
    features = dense_features(image, descriptor, window=window, step=step, mask=mask if is_masked else None)
    assert (features.shape, features.dtype) == ((-(-height // step), -(-width // step), 10), np.float32)
    for index, box in windows(image.shape, window, step):
        counts = np.bincount(codes[box][mask[box]], minlength=10)
        assert_allclose(features[index], counts / max(counts.sum(), 1), rtol=1e-6)


@pytest.mark.parametrize(("window", "step"), [(7, 1), (15, 2), (20, 8), (40, 32), (2, 3), (1, 4), (5, 7)])
@pytest.mark.parametrize("is_masked", [False, True])
@pytest.mark.parametrize("params", [{}, {"distance": 2, "merge": True}])
def test_a_window_of_glcm_is_its_crop_with_the_images_levels(window, step, is_masked, params):
    image, mask = IMAGE[:30, :41] // 32, DISC[20:50, 10:51] | (not is_masked)
    same_levels = ["joint_max", "joint_var", "joint_entr", "diff_entr", "energy", "contrast", "corr", "info_corr1"]
    columns = [GLCM().feature_names().index(f"glcm_{name}") for name in same_levels]
    features = dense_features(
        image, "glcm", window=window, step=step, mask=mask if is_masked else None, bin_width=1, **params
    )
    for index, box in windows(image.shape, window, step):
        expected = (
            describe(image[box], "glcm", mask=mask[box], bin_width=1, **params) if mask[box].any() else np.zeros(25)
        )
        assert_allclose(features[index][columns], expected[columns], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", samples.DESCRIPTORS)
def test_every_descriptor(name):
    descriptor = copy.copy(samples.DESCRIPTORS[name])
    whole = dense_features(IMAGE, descriptor, window=999, step=40)
    expected = describe(IMAGE, descriptor, mask=np.ones(IMAGE.shape))
    assert_allclose(whole, np.broadcast_to(expected, (2, 3, len(expected))), rtol=1e-4, atol=1e-5)

    descriptor.block_shape = (64, 64)
    options = {"window": 21, "step": 8, "mask": DISC}
    features = dense_features(np.where(DISC, IMAGE, np.nan), descriptor, **options)
    assert not features[0, 0].any()
    assert features[4, 6].any()
    assert_array_equal(dense_features(np.where(DISC, IMAGE, 1e9), descriptor, **options), features)
    lazy = texdesc.dask.dense_features(da.from_array(IMAGE, 50), descriptor, window=21, step=8)
    in_memory = dense_features(IMAGE, descriptor, window=21, step=8)
    assert lazy.shape == in_memory.shape
    assert_allclose(lazy.compute(scheduler="sync"), in_memory, rtol=1e-4, atol=0.02 if name == "robust" else 1e-6)


def test_channels_joined_descriptors_and_functions():
    rgb = np.dstack([IMAGE, IMAGE[::-1], 255 - IMAGE])
    for descriptor in ("lbp+color", ["glcm", "lbp", np.mean]):
        expected = describe(rgb, descriptor, channel_axis=-1, mask=DISC)
        for function in (dense_features, texdesc.dask.dense_features):
            features = function(rgb, descriptor, window=300, step=50, channel_axis=-1, mask=DISC)
            assert_allclose(np.asarray(features)[1, 2], expected, rtol=1e-5)


def test_robust_windows_tell_textures_apart_through_noise():
    mosaic = texdesc.noise.salt_and_pepper(np.hstack([data.brick()[:128, :128], data.grass()[:128, :128]]), 0.3, rng=0)
    features = dense_features(mosaic, window=48, step=16)
    left, right = features[:, :6].reshape(48, -1), features[:, 10:].reshape(48, -1)
    assert texdesc.knn_classify([left[0], right[0]], [0, 1], np.vstack([left, right])).tolist() == [0] * 48 + [1] * 48


def test_the_limit_is_met_at_once():
    with pytest.raises(ValueError, match=r"step=1 gives 9000×9000 vectors of 1216 .*dask\.dense_features"):
        dense_features(np.broadcast_to(np.uint8(0), (9000, 9000)), step=1)
    with pytest.raises(ValueError, match="window must be"):
        dense_features(IMAGE, window=0)


@pytest.mark.parametrize("value", [0, 65535])
def test_a_few_far_pixels_do_not_set_the_levels_of_glcm(value):
    clean = samples.GRAVEL[:200, :200].astype(np.uint16) + 2000
    damaged = clean.copy()
    damaged[:3, :3] = value
    assert_allclose(dense_features(damaged, "glcm")[3:], dense_features(clean, "glcm")[3:], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("divisor", [3, 10, 255, 0.7])
def test_glcm_loses_no_level_to_a_fractional_bin_width(divisor, dtype):
    whole = np.random.default_rng(0).integers(5, 60, (60, 60))
    scaled = describe((whole / divisor).astype(dtype), "glcm", bin_width=1 / divisor)
    assert_allclose(scaled, describe(whole, "glcm", bin_width=1), rtol=1e-6)
