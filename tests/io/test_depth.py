import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from texdesc import describe, noise
from texdesc.io.depth import CommonDepth, Depth

BYTES = data.gravel()[:100, :100]
FINE = BYTES + np.random.default_rng(0).random(BYTES.shape)
IMAGES = {
    "shifted": (BYTES.astype(np.uint16) * 16, 4080),
    "stretched": (BYTES * np.uint16(257), 65535),
    "dark and stretched": (BYTES // 20 * np.uint16(257), 65535),
    "stretched and rounded": (np.rint(BYTES * (4095 / 255)).astype(np.uint16), 4095),
    "widened": (BYTES.astype(np.int32), 255),
    "fractions": (BYTES / np.float32(255), 1),
    "sharpened fractions": (FINE / 170 - 0.1, 1),
    "10 bits": ((FINE * 4).astype(np.uint16), 1023),
    "12 bits": ((FINE * 11).astype(np.uint16), 4095),
    "12 bits, shifted": ((FINE * 16).astype(np.uint16) * np.uint16(16), 65535),
    "floats to 255": (FINE, 255),
}


@pytest.mark.parametrize("name", IMAGES)
@given(st.integers(1, 30), st.sampled_from([0, 1, 30_000, 65535]), st.integers(0, 99))
def test_no_few_pixels_move_black_or_white(name, count, value, seed):
    image, white = IMAGES[name][0].copy(), IMAGES[name][1]
    image.flat[np.random.default_rng(seed).integers(image.size, size=count)] = value
    assert noise.default_value_range(image) == (0, white)


def test_signed_data_keep_their_own_range_less_any_outlier():
    image = FINE - 1000
    image[0, 0] = 1e9
    assert noise.default_value_range(image) == (image.min(), image.flat[1:].max())


def test_a_hot_pixel_is_not_clipped_by_default_noise():
    image = IMAGES["12 bits"][0].copy()
    image[0, 0] = 60_000
    assert noise.gaussian_noise(image, 0, rng=0)[0, 0] == 60_000


@pytest.mark.parametrize("descriptor", ["color", "ltp"])
def test_descriptors_have_that_white(descriptor):
    image = IMAGES["12 bits"][0].copy()
    image[0, 0] = 60_000
    assert np.array_equal(describe(image, descriptor), describe(image, descriptor, white=4095))


def test_no_one_image_moves_the_depth_of_a_collection():
    images = [IMAGES["12 bits"][0]] * 9 + [IMAGES["10 bits"][0]] * 2 + [(FINE * 250).astype(np.uint16)]
    common = CommonDepth.of([(image.dtype, Depth.of(image)) for image in images])
    assert common.value_range == (0, 4095)
    assert [common.settle(Depth.of(image)).white for image in images[-2:]] == [4095, 65535]
