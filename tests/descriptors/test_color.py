import dask.array as da
import numpy as np
import samples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import data

import texdesc
from texdesc import chi2_distance, describe, describe_many, describe_regions, n_features

CLOTH = samples.GRAVEL[:60, :70]
RED, BLUE = ((CLOTH[..., None] * tint).astype(np.uint8) for tint in ([1, 0.3, 0.3], [0.3, 0.3, 1]))


def naive(rgb):
    def tents(positions, n_bins):
        return np.maximum(1 - np.abs(positions[:, None] * (n_bins - 1) - np.arange(n_bins)), 0)

    red, green, blue = rgb.reshape(-1, 3).T / 255
    hues = [0.5 + 0.625 * (x - green) / (np.abs(x - green) + (x + green) / 4 + 0.01) for x in (red, blue)]
    lightness = tents(np.sqrt((red + green + blue) / 3), 16).sum(axis=0)
    return np.append(tents(hues[0], 12).T @ tents(hues[1], 12), lightness) / (2 * len(red))


@given(st.integers(1, 9), st.integers(1, 40), st.integers(0, 99))
def test_it_matches_its_twin(height, width, seed):
    rgb = np.random.default_rng(seed).choice([0, 255, *range(0, 256, 9)], (height, width, 3)).astype(np.uint8)
    assert_allclose(describe(rgb, "color"), naive(rgb), atol=1e-5)


def test_red_and_blue_copies_of_one_cloth_differ_however_they_come(tmp_path):
    Image.fromarray(RED).save(tmp_path / "red.png")
    expected = describe(RED, "color")
    assert chi2_distance(expected, describe(BLUE, "color")) > 0.4
    assert_array_equal(describe_many([tmp_path / "red.png"], "color")[0], expected)
    assert_array_equal(describe(np.moveaxis(RED, -1, 0), "color", channel_axis=0), expected)
    assert_array_equal(texdesc.dask.describe(da.from_array(RED), "color", channel_axis=-1).compute(), expected)
    for twin in (RED / 255, RED * np.uint16(257), RED.astype(float), np.dstack([RED, np.full_like(CLOTH, 255)])):
        assert_allclose(describe(twin, "color"), expected, atol=1e-6)
    assert_allclose(describe(RED.astype(np.uint16) * 16, "color", white=255 * 16), expected, atol=1e-6)


def test_the_descriptors_beside_it_see_grey_unless_there_is_a_channel_axis(tmp_path):
    Image.fromarray(RED).save(tmp_path / "red.png")
    expected = np.append(describe(texdesc.read_image(tmp_path / "red.png"), "lbp"), describe(RED, "color")) / 2
    assert len(expected) == n_features("lbp+color")
    assert_array_equal(describe(RED, "lbp+color"), expected)
    regions = describe_regions(RED, np.ones(CLOTH.shape, int), "lbp+color")[1]
    assert_array_equal(regions, [describe(RED, "lbp+color", mask=np.ones(CLOTH.shape))])
    assert len(describe(RED, "lbp+color", channel_axis=-1)) == 3 * 256 + 160


def test_evaluate_scores_it_in_color():
    dataset = texdesc.datasets.Dataset([RED, RED[1:], BLUE, BLUE[1:]], [0, 0, 1, 1])
    assert texdesc.evaluate(dataset, "color")[0]["accuracy"] == 100


def test_one_value_hardly_moves_the_vector():
    dim = np.rint(data.astronaut() * (380 / 255)).astype(np.uint16)
    for value in (383, 65535):
        raised = dim.copy()
        raised[0, 0, 0] = value
        assert chi2_distance(describe(dim, "color"), describe(raised, "color")) < 1e-4


def test_a_dark_cell_has_the_white_of_its_image():
    image = np.vstack([RED, RED // 30])
    deep = image.astype(np.uint16) * 16 + np.random.default_rng(0).integers(0, 2, image.shape, np.uint16)
    assert_allclose(*(describe(each, "color", cell_size=60) for each in (deep, image)), atol=0.02)
