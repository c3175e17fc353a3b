"""The kernels of restoration, against their naive twins."""

import naive
import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from texdesc._engine.filters import count_around
from texdesc._kernels import damage
from texdesc._restoration.evidence import echo
from texdesc._restoration.foreign import Outlines, mark_flat
from texdesc._restoration.levels import Levels
from texdesc._restoration.spectra import keep_above

LEVELS = st.builds(
    lambda *arguments: np.array(samples.make(*arguments)),
    st.sampled_from(["natural", "few levels", "flat areas", "impulses"]),
    st.tuples(st.integers(1, 40), st.integers(1, 140)),
    st.integers(0, 99),
)


@given(LEVELS, st.sampled_from([3, 7, 11]))
def test_counts(levels, side):
    assert_array_equal(count_around(levels > 99, side), naive.windows(levels > 99, side).sum(axis=-1))


@given(LEVELS)
def test_quantising(levels):
    image = levels.astype(np.float32) / 4 - 7
    found = Levels.of(image)
    expected = ((image - found.low) / (found.high - found.low or 1) * 255).clip(0, 255)
    assert np.abs(found.map - expected).max() < 0.501
    assert_array_equal(found.histogram, np.bincount(found.map.ravel(), minlength=256))


@given(LEVELS)
def test_flat_shapes(levels):
    assert_array_equal(mark_flat(levels), naive.flat_shapes(levels, [(1, 17), (17, 1), (5, 5)]))


@given(LEVELS)
def test_outlines(levels):
    assert_allclose(Outlines.of(levels, levels % 3 == 0), naive.outlines(levels, levels % 3 == 0))


@given(LEVELS)
def test_mean_step(levels):
    first, second = levels % 2 == 0, levels > 5
    measured = damage.mean_step(levels, first.view(np.uint8), second.view(np.uint8))
    assert measured == pytest.approx(naive.mean_step(levels, first, second))


@given(LEVELS)
def test_spikes(levels):
    around = np.sort(naive.windows(levels.astype(int), 3))
    distance = np.abs(levels - around[..., 4])
    expected = distance > 2 + around[..., 6] - around[..., 2]
    tile = np.pad(levels, ((1, 1), (1, 1 + -levels.shape[1] % 64)), "symmetric")
    energy = damage.mark_spikes(tile, 2, 1, marks := np.empty_like(levels))
    assert_array_equal(marks, expected)
    assert energy == np.sum(distance[expected] ** 2)


def test_noise_has_no_echo_and_a_pattern_a_full_one():
    background = samples.GRAVEL[:100, :100] // 4
    scattered = np.random.default_rng(0).random(background.shape) < 0.03
    regular = (np.indices(background.shape) % 6 == 0).all(axis=0)
    assert echo(np.where(scattered, 255, background), scattered, scattered) < 0.02
    assert echo(np.where(regular, 255, background), regular, regular) > 0.85


@pytest.mark.parametrize("shape", [(32, 32), (48, 176)])
def test_wiener_filter(shape):
    patch = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal(shape), (1, 2)).astype(np.float32)
    assert_allclose(keep_above(patch[None], np.array([0.05]))[0], naive.wiener(patch, 0.05), atol=1e-5)
