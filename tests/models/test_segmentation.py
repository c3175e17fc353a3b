import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from skimage import data, feature
from synthetic import regions

from texdesc import noise, segment
from texdesc._models import cells, gabor
from texdesc.cli import main
from texdesc.io import read_labels

TRUTH = regions.layout(3, np.random.default_rng(1), 256)[:241, :255]
MOSAIC = regions.paste([data.brick(), data.grass(), data.gravel()], TRUTH)


@pytest.fixture(scope="module")
def labels():
    return segment(MOSAIC, 3)


def test_a_given_number_with_the_largest_region_first(labels):
    assert regions.share_right(labels, TRUTH) > 95
    assert np.argsort(-np.bincount(labels.ravel())).tolist() == [1, 2, 3, 0]


def test_neither_threads_nor_depth_nor_grey_channels_matter(labels):
    assert_array_equal(segment(MOSAIC, 3, workers=3), labels)
    assert_array_equal(segment(np.stack([MOSAIC] * 3), 3, channel_axis=0), labels)
    assert np.mean(segment(MOSAIC / 255, 3) == labels) > 0.99


def test_it_chooses_the_number():
    distinct = regions.paste([data.brick(), data.grass(), data.brick().T], TRUTH)
    assert regions.share_right(segment(distinct), TRUTH) > 90
    assert segment(data.grass()[:200, :200]).max() == segment(np.zeros((90, 90))).max() == 1


def test_markers_keep_their_values_through_noise():
    names = np.array([0, 7, 300, 2])
    result = segment(noise.salt_and_pepper(MOSAIC, 0.3, rng=0), markers=names[regions.crosses(TRUTH)])
    assert np.mean(result == names[TRUTH]) > 0.95


@pytest.mark.parametrize("n_strokes", [1, 3])
def test_markers_find_things_smaller_than_the_wide_window(n_strokes):
    is_coin = ndimage.binary_opening(ndimage.binary_fill_holes(feature.canny(data.coins())), iterations=3)
    markers = regions.strokes(2 - is_coin, count=n_strokes)
    found = segment(data.coins(), markers=markers)
    assert regions.mean_iou([found], [2 - is_coin]) > 80
    assert_array_equal(segment(np.stack([data.coins()] * 5), markers=markers, channel_axis=0), found)


def test_without_markers_it_chooses_its_window_or_takes_one():
    rng = np.random.default_rng(0)
    truth = 1 + (ndimage.gaussian_filter(rng.normal(size=(256, 256)), 5) > 0)
    speckled = truth**2 * rng.gamma(3, size=truth.shape)
    assert regions.share_right(segment(speckled, 2), truth) > 93
    assert regions.share_right(segment(speckled, window=6), truth) > 93
    assert regions.share_right(segment(speckled, 2, window=50), truth) < 80


@pytest.mark.parametrize("zoom", [0.6, 3])
def test_a_window_may_follow_the_magnification(zoom):
    image, truth = noise.rescale(MOSAIC, zoom), ndimage.zoom(TRUTH, zoom, order=0)
    assert regions.share_right(segment(image, 3, window=round(50 * zoom)), truth) > 90
    assert np.mean(segment(image, markers=regions.crosses(truth), window=round(50 * zoom)) == truth) > 0.9


def test_one_label_may_cover_two_textures():
    names = np.array([0, 1, 1, 2])
    assert np.mean(segment(MOSAIC, markers=names[regions.crosses(TRUTH)]) == names[TRUTH]) > 0.95


def test_patches_of_one_texture_share_a_label():
    truth = np.kron(np.indices((3, 3)).sum(axis=0) % 2 + 1, np.ones((128, 128), int))
    assert regions.share_right(segment(regions.paste([data.grass(), data.brick()], truth), 2), truth) > 94


def test_color_alone_can_divide_an_image():
    tints = np.array([[0, 0, 0], [1, 0.6, 0.6], [0.6, 0.72, 0.6], [0.6, 0.68, 1]])  # All equally bright.
    image = (data.gravel()[:241, :255, None] * tints[TRUTH]).astype(np.uint8)
    assert regions.share_right(segment(image, 3, channel_axis=-1), TRUTH) > 98


def test_values_outside_the_mask_never_matter():
    mask = TRUTH < 3
    result = segment(np.where(mask, MOSAIC, np.nan), 2, mask=mask)
    assert_array_equal(result > 0, mask)
    assert_array_equal(result, segment(np.where(mask, MOSAIC, 1e9), 2, mask=mask))
    assert regions.share_right(result, TRUTH * mask) > 97


@pytest.mark.parametrize("image", [np.zeros((40, 9)), np.eye(20, dtype=bool), MOSAIC[:1], MOSAIC[:70, :70]])
def test_small_and_flat_images_get_as_many_regions_as_were_asked_for(image):
    assert np.unique(segment(image, 4)).tolist() == [1, 2, 3, 4]
    markers = np.zeros(image.shape, int)
    markers[0, 0], markers[0, 1], markers[-1, -1] = 1, 2, 3
    assert_array_equal(segment(image, markers=markers)[markers > 0], [1, 2, 3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: segment(MOSAIC, 65), "n_regions must be from 1 to 64"),
        (lambda: segment(MOSAIC, window=1), "window must be from 2 to 800"),
        (lambda: segment(MOSAIC[:4, :4], 2), "too small"),
        (lambda: segment(MOSAIC, 2, markers=TRUTH), "markers has 3 labels"),
        (lambda: segment(MOSAIC, markers=0 * TRUTH), "markers must hold from 1 to 64"),
        (lambda: segment(MOSAIC, markers=TRUTH[1:]), "markers has shape"),
        (lambda: segment(np.array([MOSAIC] * 3), 2), "channels last"),
        (lambda: segment(np.broadcast_to(np.uint8(0), (12_000, 12_000)), 2), "the limit is"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(("scale", "angle"), [(0, 0), (0, 1), (1, 2), (2, 5), (3, 3)])
def test_a_wave_excites_its_own_filter(scale, angle):
    (y, x), turn = np.indices((256, 320)), np.pi * angle / 6
    wave = 2 * np.cos(2 * np.pi * gabor.SCALES[scale][0] * (y * np.sin(turn) + x * np.cos(turn)))
    energies = gabor.energies(wave.astype(np.float32), 6)[:, 24:-24, 24:-24]
    assert_allclose(energies[6 * scale + angle], 1, atol=0.03)
    assert np.sort(energies.mean(axis=(1, 2)))[-2] < 0.1


def test_cells_are_interpolated_about_their_centres():
    values = np.random.default_rng(0).random((9, 7), np.float32)
    expected = ndimage.zoom(values, 4, order=1, grid_mode=True, mode="nearest")
    assert_allclose(cells.to_pixels(values, slice(13, 35), 26), expected[13:35, :26], atol=1e-6)


def test_the_command(tmp_path, labels, monkeypatch):
    def run(*args):
        return CliRunner().invoke(main, ["segment", "mosaic.png", *args], catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    Image.fromarray(MOSAIC).save("mosaic.png")
    assert len(run("--regions", "3", "-o", "labels.png", "--overlay", "overlay.png").stdout.splitlines()) == 3
    assert_array_equal(read_labels("labels.png"), labels)
    assert np.array(Image.open("overlay.png")).shape == (*MOSAIC.shape, 3)
    paints = np.array([[9, 9, 9, 0], [0, 0, 255, 255], [0, 255, 0, 255], [255, 0, 0, 255]], np.uint8)
    Image.fromarray(paints[regions.crosses(TRUTH)]).save("scribbles.png")
    assert run("--markers", "scribbles.png", "-o", "labels.png").exit_code == 0
    assert np.mean(read_labels("labels.png") == TRUTH) > 0.95
    assert "named twice" in run("-o", "mosaic.png").stderr
    Image.fromarray(TRUTH.astype(np.uint8)).save("scribbles.jpg")
    assert "scribbles.jpg: it is no label image" in run("--markers", "scribbles.jpg", "-o", "labels.png").stderr
