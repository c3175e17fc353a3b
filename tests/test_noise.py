import functools

import numpy as np
import pytest
import samples
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter

from texdesc import noise

GREY = np.full((300, 300), 100, np.uint8)
GENERATORS = [
    functools.partial(noise.salt_and_pepper, density=0.3, rng=1),
    functools.partial(noise.random_impulse, density=0.3, rng=1),
    functools.partial(noise.gaussian_noise, sigma=5, rng=1),
    functools.partial(noise.gaussian_blur, sigma=1),
]


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", ">u2", "i8", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("degrade", GENERATORS)
def test_keeps_dtype_input_and_seed(degrade, dtype):
    image = np.asfortranarray(samples.GRAVEL[:30, :40] // 60).astype(dtype)
    image.setflags(write=False)
    assert degrade(image).dtype == image.dtype
    assert_array_equal(degrade(image), degrade(np.ascontiguousarray(image)))
    assert not np.array_equal(degrade(image), image)


@pytest.mark.parametrize("density", [0, 0.015, 0.3, 1])
def test_salt_and_pepper_density(density):
    shares = np.bincount(noise.salt_and_pepper(GREY, density, rng=0).ravel(), minlength=256) / GREY.size
    assert_allclose(
        shares[[0, 100, 255]], [density / 2, 1 - density, density / 2], rtol=0.02, atol=0.001 * (0 < density < 1)
    )


def test_random_impulses_are_uniform_over_the_whole_range():
    counts = np.bincount(noise.random_impulse(GREY, 1, rng=0).ravel())
    assert_allclose(counts, np.full(256, GREY.size / 256), rtol=0.25)


@pytest.mark.parametrize(
    ("image", "ends"),
    [
        (GREY, (0, 255)),
        ([[0.2, 0.4]], (0, 1)),
        ([[-1.0, 0.4]], (-1, 0.4)),
        (np.array([[9, 4095]], np.uint16), (0, 4095)),
    ],
)
def test_default_range(image, ends):
    assert tuple(np.unique(noise.salt_and_pepper(np.tile(image, 20), 1, rng=0))) == ends


def test_gaussian_noise_levels():
    assert noise.gaussian_noise(GREY, 5, rng=0).std() == pytest.approx(5, rel=0.02)
    assert noise.gaussian_noise(GREY, 5, rng=0).mean() == pytest.approx(100, abs=0.1)
    unclipped = noise.gaussian_noise(GREY, snr=4, clip=False, rng=0)
    assert unclipped.std() == pytest.approx(50, rel=0.02)
    assert unclipped.min() < 0
    assert np.ptp(noise.gaussian_noise(GREY, 50, value_range=(90, 110), rng=0)) == 20


def test_blur_rounds_and_keeps_channels_apart():
    image = samples.GRAVEL[:40, :40]
    expected = np.rint(gaussian_filter(image.astype(float), 1.25))
    assert_array_equal(noise.gaussian_blur(image, 1.25), expected)
    assert_array_equal(noise.gaussian_blur(np.dstack([image, image.T]), 1.25, channel_axis=-1)[..., 0], expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: noise.salt_and_pepper(GREY, 30), "density must be from 0 to 1"),
        (lambda: noise.salt_and_pepper(GREY, 0.1, value_range=(0, 4095)), "value_range.*uint8"),
        (lambda: noise.random_impulse(GREY, 0.1, value_range=(9, 3)), "value_range"),
        (lambda: noise.random_impulse(GREY, 0.1, rng=-1), "rng must be"),
        (lambda: noise.gaussian_noise(GREY), "either sigma or snr"),
        (lambda: noise.gaussian_noise(GREY, -1), "sigma must be"),
        (lambda: noise.gaussian_noise([[np.nan]], 1), "image contains NaN"),
        (lambda: noise.gaussian_blur(np.zeros((5, 5, 3)), 1), "channel_axis"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_rotation_is_counter_clockwise_and_leaves_no_corners():
    image = np.random.default_rng(0).integers(100, 200, (41, 41, 3), np.uint8)
    assert np.array_equal(noise.rotate(image, 90, channel_axis=-1), np.rot90(image))
    ramp = np.tile(np.arange(60.0), (40, 1))
    assert np.abs(np.diff(noise.rotate(ramp, 30)) - np.cos(np.pi / 6)).max() < 1e-9


def test_a_streak_runs_at_its_angle_and_keeps_the_light():
    dot = np.pad([[1.0]], 9)
    streak = noise.motion_blur(dot, 9, angle=45)
    assert streak.sum() == pytest.approx(1)
    assert streak[7, 11] > 0 == streak[7, 7]
    assert np.array_equal(noise.motion_blur(dot, 1), dot)


def test_jpeg_and_rescaling_work_alike_at_any_depth():
    image = np.random.default_rng(0).integers(0, 256, (24, 40), np.uint8)
    assert np.array_equal(
        noise.jpeg(image * np.uint16(257), 30, value_range=(0, 65535)), noise.jpeg(image, 30) * np.uint16(257)
    )
    assert np.abs(noise.rescale(image + 1e9, 1.5) - 1e9 - noise.rescale(image, 1.5)).max() < 0.51
