"""What repair removes, what it leaves alone, and that it does so smoothly."""

from pathlib import Path

import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw
from samples import SIBLING_DISTANCE
from scipy import ndimage
from skimage import data
from synthetic import damage

from texdesc import Gallery, chi2_distance, describe, describe_many, knn_classify, noise, restore
from texdesc._restoration.levels import Standardiser
from texdesc._restoration.repair import repair

IMAGE = samples.GRAVEL[:128, :150]
FAINT = IMAGE // 3 + 60
ROWS, COLUMNS = np.indices(IMAGE.shape)
DAMAGE = damage.FOREIGN_PARTS | damage.THIN_PARTS | damage.INEXACT_IMPULSES
# How far apart two different textures lie, and two patches of one.


def distance(first, second):
    return chi2_distance(describe(first), describe(second))


def touched(bilevel):
    """The 8-bit image, with one white pixel a level darker."""
    image = np.where(bilevel, 255, 0).astype(np.uint8)
    image.flat[np.flatnonzero(image)[300]] = 254
    return image


def grainy(image):
    return image + np.random.default_rng(0).normal(0, 2, image.shape)


def line_art(width):
    picture, rng = Image.new("L", IMAGE.shape[::-1], 240), np.random.default_rng(0)
    for _ in range(16):
        ImageDraw.Draw(picture).line(tuple(rng.integers(0, 140, 4)), fill=10, width=width)
    return np.array(picture)


TEXTURES = {
    "brick": data.brick(),
    "grass": data.grass(),
    "print": data.page(),
    "floats": IMAGE / 255,
    "saturated": IMAGE.clip(90, 160),
    "overexposed": (IMAGE * 2.0).clip(0, 255),
    "Gaussian noise": noise.gaussian_noise(IMAGE, 20, rng=0),
    "uniform noise": samples.make("noise", IMAGE.shape),
    "chequers": (ROWS + COLUMNS) % 2,
    "hatching": touched((ROWS + COLUMNS) % 8),
    "grainy hatching": grainy(touched((ROWS + COLUMNS) % 8)),
    "wave": np.tile(np.array([128, 228, 128, 28], np.uint8), (96, 24)),
    "crossed waves": 128 + 50 * np.sin(ROWS * np.pi / 2) + 50 * np.sin(COLUMNS * np.pi / 2),
    "grainy wave": grainy(100 * np.sin(COLUMNS * np.pi / 2)),
    "halftone": touched(np.array(Image.fromarray(IMAGE).convert("1"))),
    "dot screen": grainy(200.0 * ((ROWS % 6 == 0) & (COLUMNS % 6 == 0))),
    "thresholded": touched(IMAGE > 128),
    "grainy thresholded": grainy(touched(IMAGE > 128)),
    "posterised": IMAGE // 64,
    **{f"{128 / gain} photons": np.random.default_rng(0).poisson(IMAGE / gain) for gain in (16, 64, 128, 1024)},
    "line art": line_art(1),
    "bold line art": line_art(4),
    "grainy line art": grainy(line_art(1)),
    "clipped ink on grainy paper": np.where(line_art(2) < 128, 0, grainy(line_art(2))),
    "blocks": np.kron(IMAGE[:16, :16], np.ones((8, 8), np.uint8)),
    "fluorescent spots": grainy(ndimage.gaussian_filter(2000.0 * (samples.make("noise", IMAGE.shape) == 0), 1.2)),
}


@pytest.mark.parametrize("name", TEXTURES)
def test_a_texture_is_neither_altered_nor_left_out(name):
    image = TEXTURES[name]
    assert_array_equal(restore(image), image)
    standardised = Standardiser.of(image).standardise(image)
    assert repair(standardised, np.ones(image.shape, bool)).left_out is None


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_texture_stays_nearer_than_its_sibling(name):
    assert distance(DAMAGE[name](FAINT, np.random.default_rng(0)), FAINT) < SIBLING_DISTANCE


@given(st.integers(0, 127), st.integers(0, 147), st.sampled_from([0, 255, -9999, 1e30]), st.booleans())
def test_a_line_or_a_cluster_is_filled_wherever_it_lies(row, column, value, is_line):
    where = np.s_[row] if is_line else np.s_[row : row + 3, column : column + 3]
    damaged = damage.with_value(FAINT / 2, where, value * 2 - 200)
    restored = restore(damaged)
    assert np.abs(restored - FAINT / 2)[where].mean() < 1.5 * np.std(FAINT / 2)
    assert_array_equal(restored[damaged == FAINT / 2], damaged[damaged == FAINT / 2])


@pytest.mark.parametrize(
    "is_line", [ROWS % 6 == 0, (ROWS % 16 == 0) | (COLUMNS % 16 == 0), (ROWS % 40 < 3) | (COLUMNS % 40 < 3)]
)
@pytest.mark.parametrize("value", [0, 255, -9999])
def test_whole_lines_of_one_value_are_damage_however_regular(is_line, value):
    assert distance(np.where(is_line, value, FAINT.astype(np.int16)), FAINT) < SIBLING_DISTANCE


@pytest.mark.parametrize("name", ["hairs", "2×2 impulses", "uneven hot clusters"])
def test_restore_fills_whatever_is_thin_and_stands_far_out(name):
    pale = FAINT + 90
    damaged = damage.THIN_PARTS[name](pale, np.random.default_rng(1))
    assert np.std(restore(damaged) - pale.astype(float)) < np.std(damaged - pale.astype(float)) / 3


@pytest.mark.parametrize("widths", [((0, 30), (0, 0)), ((0, 0), (12, 0)), ((9, 9), (20, 20))])
def test_repeated_edges_are_left_out(widths):
    padded = np.pad(IMAGE, widths, mode="edge")
    assert distance(padded, IMAGE) < SIBLING_DISTANCE / 10
    assert_array_equal(restore(padded), padded)


def test_far_values_have_a_bounded_influence():
    spots = ndimage.gaussian_filter(1.0 * (samples.make("noise", IMAGE.shape) == 0), 0.5) > 0.5
    assert distance(FAINT + 1e3 * spots * IMAGE, FAINT + 1e9 * spots * IMAGE) < SIBLING_DISTANCE / 100


def test_a_thick_part_is_left_out_of_the_vector_but_left_in_the_image():
    framed = np.pad(IMAGE, 20)
    assert_array_equal(restore(framed), framed)
    assert distance(framed, IMAGE) < SIBLING_DISTANCE / 20


def test_a_blank_area_larger_than_a_block_is_left_out():
    texture = np.tile(samples.GRAVEL, (1, 2)).astype(np.int16)
    scene = np.pad(texture, ((0, 0), (1500, 30)), constant_values=-9999)
    assert distance(scene, texture) < SIBLING_DISTANCE / 10  # They are measured in different rows.


@pytest.mark.parametrize("name", ["hatching", "halftone", "thresholded"])
def test_one_grey_level_of_one_pixel_hardly_moves_a_bilevel_image(name):
    assert distance(TEXTURES[name], TEXTURES[name] > 0) < 0.001


@given(st.sampled_from(sorted(DAMAGE)), st.integers(0, 99))
def test_one_grey_level_of_one_pixel_hardly_moves_a_damaged_image(name, seed):
    rng = np.random.default_rng(seed)
    image = DAMAGE[name](FAINT, rng).astype(float)
    changed = image.copy()
    changed.flat[rng.integers(image.size)] += rng.choice([-1, 1])
    assert distance(changed, image) < SIBLING_DISTANCE / 10


@pytest.mark.parametrize(
    "degrade",
    [
        lambda image, share: noise.salt_and_pepper(image, share / 50, rng=0),
        lambda image, share: noise.salt_and_pepper(image, 0.5 + share / 5, rng=0),
        lambda image, share: noise.random_impulse(image, share / 50, rng=0),
        lambda image, share: damage.with_value(image * 1.0, np.s_[60:63, 60:63], 100 + 1000 * share),
        lambda image, share: damage.with_value(image, np.s_[:, 60], int(100 * share)),
        lambda image, share: (
            image + (150 * share * np.exp(-((damage.distance_from(image) / 0.1) ** 2))).clip(0, 255 - image)
        ),
    ],
)
def test_no_repair_switches_on_with_a_jump(degrade):
    vectors = describe_many(degrade(FAINT, share) for share in np.linspace(0, 1, 41))
    assert np.diag(chi2_distance(vectors[1:], vectors[:-1])).max() < distance(IMAGE, data.grass()[:128, :150]) / 2


def test_impulses_in_each_channel_of_a_color_file(tmp_path):
    color = np.dstack([FAINT, FAINT // 2 + 50, FAINT + 40])
    noisy = noise.salt_and_pepper(color, 0.5, rng=0)
    assert np.abs(restore(noisy, channel_axis=-1).astype(int) - color).mean() < 2
    assert_array_equal(restore(noisy.transpose(2, 0, 1), channel_axis=0)[1], restore(noisy[..., 1]))
    Image.fromarray(noisy).save(tmp_path / "noisy.png")
    assert chi2_distance(describe_many([tmp_path / "noisy.png"])[0], describe(FAINT)) < SIBLING_DISTANCE / 2


@pytest.mark.parametrize("name", ["robust", "lbp_color"])
def test_galleries_of_format_1_still_match_their_images(name):
    gallery = Gallery.load(Path(__file__).parents[1] / "data" / "galleries_v1" / f"{name}.npz")
    tiles = [
        getattr(data, Path(path).parent.name)()[:128, 128 * int(Path(path).stem) :][:, :128] for path in gallery.paths
    ]
    features = gallery.describe([np.dstack([tile] * 3) for tile in tiles] if gallery.color else tiles)
    assert np.diag(chi2_distance(features, gallery.features)).max() < 1e-6
    assert_array_equal(knn_classify(gallery.features, gallery.labels, features), gallery.labels)


@pytest.mark.parametrize(
    "noisy",
    [
        *(noise.salt_and_pepper(IMAGE, density, rng=0) for density in (0.5, 0.7)),
        noise.random_impulse(IMAGE, 0.3, rng=0),
    ],
)
def test_restore_beats_a_median_filter(noisy):
    def error(image):
        return np.std(image.astype(float) - IMAGE)

    assert error(restore(noisy)) < 0.8 * min(error(ndimage.median_filter(noisy, side)) for side in (3, 5, 7))


def test_restore_keeps_survivors_and_saturated_patches():
    image = IMAGE.copy()
    image[30:80, 30:80] = 255
    noisy = noise.salt_and_pepper(image, 0.3, rng=0)
    restored, survives = restore(noisy), (noisy > 0) & (noisy < 255)
    assert_array_equal(restored[survives], noisy[survives])
    assert restored[34:76, 34:76].min() > 240


@pytest.mark.parametrize(("rows", "density"), [(64, 0.5), (32, 0.8), (100, 0.9)])
def test_restore_repairs_noise_that_covers_only_part_of_the_image(rows, density):
    noisy = IMAGE.copy()
    noisy[:rows] = noise.salt_and_pepper(IMAGE[:rows], density, rng=0)
    assert np.abs(restore(noisy).astype(int) - IMAGE)[:rows].mean() < 20 * density
