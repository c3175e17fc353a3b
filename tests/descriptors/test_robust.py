from pathlib import Path

import naive
import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import SIBLING_DISTANCE
from scipy import ndimage
from skimage import data

from texdesc import chi2_distance, describe, n_features, noise, restore
from texdesc._engine.boxes import Box
from texdesc._engine.fields import Part
from texdesc._engine.statistics import Mean
from texdesc.descriptors import Robust
from texdesc.descriptors.robust import measures
from texdesc.descriptors.robust.canvas import Canvas

IMAGE = samples.GRAVEL[:128, :150]
SHAPES = st.tuples(st.integers(20, 60), st.integers(20, 140))
DEGRADED = {
    "clean": IMAGE,
    "salt and pepper": noise.salt_and_pepper(IMAGE, 0.5, rng=0),
    "sparse": noise.salt_and_pepper(IMAGE, 0.7, rng=0),
    "random impulses": noise.random_impulse(IMAGE, 0.3, rng=0),
    "noise": noise.gaussian_noise(IMAGE, 20, rng=0),
    "blur": noise.gaussian_blur(IMAGE, 1.25),
}


def on_canvas(shape):
    image = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal(shape), (1, 2)).astype(np.float32)
    canvas = Canvas((1, *shape), Box(0, 0, *shape), np.ones((1, *shape), bool))
    return image, canvas, canvas.fill(image[None], canvas.new_planes(1)[0])


@given(SHAPES, st.sampled_from([0.7, 1.5, 4]))
def test_filters_and_moments_match_naive(shape, sigma):
    image, canvas, plane = on_canvas(shape)
    smoothed, combined = canvas.new_planes(2)
    assert_allclose(
        canvas.smooth(plane, sigma, smoothed)[0], ndimage.gaussian_filter(plane[0], sigma, truncate=3), atol=1e-6
    )
    assert_allclose(
        canvas.combine((plane, smoothed), np.array([[2], [-3]]), combined), 2 * plane - 3 * smoothed, atol=1e-6
    )
    rest = image - smoothed[0, 8:, 8:][: shape[0], : shape[1]]
    moments = Mean.merge([canvas.moments([(plane, smoothed)])])[0, :, 0]
    assert_allclose(moments, [rest.mean(), abs(rest).mean(), (rest**2).mean()], atol=1e-6)


@given(SHAPES)
def test_measurements_match_naive(shape):
    image, canvas, plane = on_canvas(shape)
    (typical,) = measures.PlaneStatistics.of(Mean.merge([canvas.jet_means([(plane, True)])]))
    # Only values within the dead zone of a threshold may differ.
    assert np.mean(measures.strength(canvas, plane, 1.5, typical).maps == naive.strength_codes(image, 1.5)) > 0.99
    assert np.mean(measures.structure(canvas, plane, 1.5, typical).maps == naive.structure_codes(image, 1.5)) > 0.99
    rings = np.concatenate(measures.rings(canvas, plane, 2.0, typical).maps[1:])
    assert np.mean(rings == naive.extended_lbp(image, image, 6, 3)[0]) > 0.995
    gradient, curvature, _ = naive.derivatives(image)
    for of_curvature, field in ((False, gradient**2), (True, curvature)):
        sums = np.zeros((1, 1, 1, 14))
        measures.Directions(canvas, plane, of_curvature).pool(Part("", {}), None, (0, 0, 0, 0, *shape), 0, sums)
        assert_allclose(measures.harmonic_strengths(sums)[0, 0, 0, :6], naive.harmonics(field), atol=1e-5)


@pytest.mark.parametrize("period", [None, 4, 8, 16])
def test_some_rows_of_a_large_image_stand_for_all(period):
    image = np.tile(samples.GRAVEL, (3, 2))[:1100, :700] * 1.0
    if period:
        image += 150 * np.sin(2 * np.pi * np.arange(1100) / period)[:, None]
    # Of its two blocks, the lower has a small part of the region, and so skips fewer rows.
    mask = np.ones(image.shape, bool)
    mask[600:, 300:], image[600:] = False, ndimage.gaussian_filter(image[600:], (0, 2))
    in_some, in_all = describe(image, mask=mask), describe(image, Robust().for_windows(), mask=mask)
    # Stripes have few phases in so few rows, but evenly spaced rows would see only one or two.
    assert 0 < chi2_distance(in_some, in_all) < SIBLING_DISTANCE / (2 if period else 10)


def test_two_patches_of_one_texture_lie_as_far_apart_as_the_manual_says():
    distance = chi2_distance(describe(IMAGE), describe(samples.GRAVEL[300:428, 200:350]))
    assert distance == pytest.approx(SIBLING_DISTANCE, rel=0.02)


def test_stored_vectors_stay_valid():
    """If this fails, the output has changed: raise `Robust.revision`, and pin the new vectors in a new file."""
    with np.load(Path(__file__).parents[1] / "data" / f"robust_revision_{Robust.revision}.npz") as pinned:
        for image, vector in zip(pinned["images"], pinned["features"], strict=True):
            # Other FFT builds round differently, which may move a pixel or two across a threshold. And the
            # repair of an image may improve, as long as that moves it far less than another patch of it lies.
            assert np.abs(describe(image) - vector).sum() < (3e-4 if np.array_equal(restore(image), image) else 5e-3)
            assert chi2_distance(describe(image), vector) < SIBLING_DISTANCE / 100
    assert n_features() == 1216


@pytest.mark.parametrize("name", DEGRADED)
def test_depth_gain_and_offset_do_not_matter(name):
    image = DEGRADED[name]
    for copy in (
        image / 255,
        np.float32(image * 0.37 - 500),
        image.astype(np.uint16) * 16,
        image * 1e-200,
        image + np.int64(2**40),
    ):
        assert chi2_distance(describe(copy), describe(image)) < SIBLING_DISTANCE / 200


@pytest.mark.parametrize("name", DEGRADED)
def test_a_degraded_or_turned_copy_stays_far_nearer_than_another_texture(name):
    other = chi2_distance(describe(IMAGE), describe(data.brick()[:128, :150]))
    assert chi2_distance(describe(DEGRADED[name]), describe(IMAGE)) < min(other / 10, 2 * SIBLING_DISTANCE)
    assert chi2_distance(describe(DEGRADED[name]), describe(np.rot90(DEGRADED[name]))) < SIBLING_DISTANCE / 10


@pytest.mark.parametrize("value", [1e4, 1e12, np.finfo(np.float64).min])
@pytest.mark.parametrize("share", [0.0002, 0.05])
def test_hot_and_dead_pixels_do_not_matter(value, share):
    image = np.where(np.random.default_rng(0).random(IMAGE.shape) < share, value, IMAGE)
    assert chi2_distance(describe(image), describe(IMAGE)) < SIBLING_DISTANCE / 5


def test_awkward_images_give_finite_vectors(awkward_images):
    for image in [*awkward_images, *(image > image.mean() for image in awkward_images)]:
        for variant in (image, noise.salt_and_pepper(image, 0.95, rng=0)):
            features = describe(variant)
            assert features.min() >= 0
            assert features.sum() == pytest.approx(1)
            assert restore(variant).dtype == variant.dtype


def test_flat_images_are_all_alike():
    assert_array_equal(describe(np.full((40, 40), 0.123)), describe(np.zeros((9, 70), np.uint8)))


def test_a_cell_is_its_crop_and_threads_change_nothing():
    assert_array_equal(describe(DEGRADED["sparse"], cell_size=64)[1, 1], describe(DEGRADED["sparse"][64:, 64:128]))
    large = noise.random_impulse(np.tile(samples.GRAVEL, (3, 3)), 0.1, rng=0)
    assert_array_equal(describe(large, workers=3), describe(large, workers=1))


@pytest.mark.parametrize("name", DEGRADED)
def test_an_irregular_region_is_repaired_as_a_whole_image_is(name):
    ring = abs(np.hypot(*np.ogrid[-64:64, -75:75]) - 45) < 18
    distance = chi2_distance(describe(DEGRADED[name], mask=ring), describe(IMAGE, mask=ring))
    assert distance < 4 * SIBLING_DISTANCE
