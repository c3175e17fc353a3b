"""Uneven light is taken out, in any size of image and under a mask, and even light is left alone."""

import numpy as np
import pytest
import samples
from numpy.testing import assert_allclose
from samples import SIBLING_DISTANCE
from scipy import ndimage
from skimage import data
from synthetic.light import TUNED_ON

from texdesc import chi2_distance, describe
from texdesc._engine.boxes import Box
from texdesc._restoration import light
from texdesc._restoration.levels import Standardiser

FAINT = samples.GRAVEL // 3 + 100


def lit(name, image):
    return TUNED_ON[name](image, np.random.default_rng(0))


@pytest.mark.parametrize("shape", [(128, 150), (300, 512), (1100, 1300)])
@pytest.mark.parametrize("name", TUNED_ON)
def test_a_lit_texture_stays_nearer_than_its_sibling(name, shape):
    image = np.pad(FAINT, (0, 800), mode="symmetric")[: shape[0], : shape[1]]
    assert chi2_distance(describe(lit(name, image)), describe(image)) < 1.5 * SIBLING_DISTANCE


@pytest.mark.parametrize("name", TUNED_ON)
def test_light_is_measured_inside_the_mask(name):
    image, disc = FAINT[:200, :200], np.hypot(*(np.indices((200, 200)) - 99.5)) < 100
    assert chi2_distance(describe(lit(name, image), mask=disc), describe(image, mask=disc)) < 1.5 * SIBLING_DISTANCE


@pytest.mark.parametrize("name", TUNED_ON)
def test_gain_offset_and_quarter_turns_still_change_nothing(name):
    image = lit(name, FAINT[:128, :128])
    assert chi2_distance(describe(np.rot90(image) * 3.0 - 1000), describe(image)) < SIBLING_DISTANCE / 100


@pytest.mark.parametrize("image", [FAINT[:128, :150], data.grass()[:128, :128], FAINT[:20, :200], np.ones((64, 64))])
def test_an_evenly_lit_or_tiny_image_is_left_alone(image):
    assert light.Light.of(Standardiser.of(image).standardise(image), np.ones(image.shape, bool)) is None


def test_the_kernels_match_numpy():
    rng = np.random.default_rng(0)
    image = rng.normal(0, 2, (35, 77)).astype(np.float32)
    limited = image.clip(-light.LIMIT, light.LIMIT)
    cells = limited.reshape(7, 5, 11, 7)
    assert_allclose(light._moments(image, (7, 11)), [cells.mean((1, 3)), (cells**2).mean((1, 3))], atol=1e-5)

    gains, offsets = rng.random((2, 7, 11))
    light.even_out(image, light.Light(gains, offsets, image.shape), Box(0, 0, 35, 77), out := np.empty_like(image))
    gain, offset = (ndimage.zoom(each, (5, 7), order=1, mode="nearest", grid_mode=True) for each in (gains, offsets))
    assert_allclose(out[2:-2, 3:-3], (limited * gain + offset)[2:-2, 3:-3], atol=1e-5)
