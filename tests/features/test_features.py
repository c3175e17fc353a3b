import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import distance_transform_edt, gaussian_filter, label, maximum_filter
from skimage import data

from texdesc import (
    describe,
    describe_many,
    describe_regions,
    feature_names,
    histogram,
    knn_classify,
    lbp,
    n_features,
    noise,
    rambp,
)
from texdesc._engine.boxes import Box
from texdesc._engine.masks import cut_region, mirror_outside

IMAGE = samples.GRAVEL[:70, :90]
DISC = np.hypot(*np.ogrid[-35:35, -50:40]) < 28


@pytest.fixture(params=samples.DESCRIPTORS)
def descriptor(request):
    return samples.DESCRIPTORS[request.param]


@given(
    st.integers(1, 40), st.integers(1, 600), st.sampled_from([1, 7, 256, 70000]), st.sampled_from(["i8", "u4", ">i4"])
)
def test_histogram_matches_bincount(height, width, n_bins, dtype):
    rng = np.random.default_rng(0)
    codes, mask = rng.integers(0, n_bins, (height, width)), rng.random((height, width)) < 0.5
    mask[0, 0] = True
    assert_allclose(histogram(codes.astype(dtype), n_bins), np.bincount(codes.ravel(), minlength=n_bins) / codes.size)
    hidden = np.where(mask, codes, -1)
    assert_allclose(histogram(hidden, n_bins, mask=mask), np.bincount(codes[mask], minlength=n_bins) / mask.sum())


def test_cells_start_at_the_top_left_and_drop_the_remainder():
    codes = rambp(IMAGE)
    grid = histogram(codes, 256, cell_size=(20, 25))
    assert grid.shape == (3, 3, 256)
    assert_array_equal(grid[2, 1], histogram(codes[40:60, 25:50], 256))
    assert_array_equal(describe(IMAGE, "rambp", cell_size=(20, 25)), grid)
    assert_array_equal(describe(IMAGE, "lbp", cell_size=10), histogram(lbp(IMAGE), 256, cell_size=10))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: histogram([[0, 4]], 4), "codes must lie from 0 to n_bins - 1 = 3, but one is 4"),
        (lambda: histogram([[-1, 2]], 4), "one is -1"),
        (lambda: histogram([[2**32]], 4), "codes must lie"),
        (lambda: histogram([[0.5]], 4), "codes must be integers"),
        (lambda: histogram([[0]], 2**40), "n_bins must be"),
        (lambda: describe(IMAGE, "lpb"), "descriptor must be one of .*'rambp', 'lbp'"),
        (lambda: describe(IMAGE, "rambp", P=8), "no parameter 'P'. It takes window, max_window"),
        (lambda: describe(np.zeros((3, 30, 30)), "lbp"), "not RGB.*channel_axis.*describe_volume"),
        (lambda: describe(IMAGE, "lbp", channel_axis=-1), "must be 3-D"),
        (lambda: describe(IMAGE[:18], "brint"), "at least 19×19"),
        (lambda: describe(IMAGE, "lbp", mask=DISC.T), "mask has shape"),
        (lambda: describe(IMAGE, "lbp", mask=DISC * 0), "mask is empty"),
        (lambda: describe(np.where(DISC, np.nan, IMAGE), "lbp", mask=DISC), "image contains NaN"),
        (lambda: describe(np.ma.array(IMAGE, mask=DISC), "lbp"), "masked array"),
        (lambda: describe(IMAGE, "lbp", cell_size=80), "cell_size .* is larger than the image"),
        (lambda: describe(IMAGE, "lbp", cell_size=0), "cell_size must be"),
        (lambda: describe(samples.GRAVEL, "lbp", n_points=16, cell_size=1), "cell_size gives 512×512 vectors"),
        (lambda: describe_regions(IMAGE, DISC * 0.5, "lbp"), "label_image must hold integers"),
        (lambda: describe_regions(IMAGE, DISC * -1, "lbp"), "label_image must not be negative"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_vectors_have_a_name_for_each_feature_and_histograms_sum_to_one(descriptor):
    assert len(set(feature_names(descriptor))) == n_features(descriptor)
    for options in ({}, {"mask": DISC}, {"cell_size": 35}):
        features = describe(IMAGE, descriptor, **options)
        assert features.shape[-1] == n_features(descriptor)
        if descriptor.name not in samples.NOT_NORMALISED:
            assert features.min() >= 0
            assert_allclose(features.sum(axis=-1), 1)


@pytest.mark.parametrize("cell_size", [None, 20])
def test_values_outside_the_mask_never_matter(descriptor, cell_size):
    expected = describe(IMAGE, descriptor, mask=DISC, cell_size=cell_size)
    for outside, mask in ((np.nan, DISC * 255), (1e30, DISC * 1.0), (0, np.asfortranarray(DISC))):
        assert_allclose(
            describe(np.where(DISC, IMAGE, outside), descriptor, mask=mask, cell_size=cell_size), expected, atol=1e-4
        )


def test_a_rectangular_region_is_its_crop_and_one_pixel_is_enough(descriptor):
    mask = np.zeros(IMAGE.shape, bool)
    mask[10, 20] = True
    features = describe(IMAGE, descriptor, mask=mask)
    assert (
        np.isfinite(features).all() if descriptor.name in samples.NOT_NORMALISED else features.sum() == pytest.approx(1)
    )
    mask[10:50, 20:70] = True
    assert_array_equal(
        describe(IMAGE, descriptor, mask=mask), describe(IMAGE[10:50, 20:70], descriptor, mask=np.ones((40, 50)))
    )


def test_a_cell_outside_the_mask_is_zeros():
    assert not describe(IMAGE, "lbp", mask=DISC, cell_size=10)[0, 0].any()


def test_mirroring_a_rectangle_is_symmetric_padding():
    inside = IMAGE[:30, :40]
    mask = np.pad(np.ones(inside.shape, np.uint8), 9)
    mirrored, padded = mirror_outside(np.pad(inside, 9), mask), np.pad(inside, 9, mode="symmetric")
    assert_array_equal(mirrored[9:-9], padded[9:-9])
    assert_array_equal(mirrored[:, 9:-9], padded[:, 9:-9])


@given(st.integers(0, 99), st.floats(0.001, 0.9))
def test_mirroring_takes_only_nearby_pixels_of_the_region(seed, density):
    mask = np.random.default_rng(seed).random((25, 31)) < density
    mask[seed % 25, seed % 31] = True
    sources = mirror_outside(np.arange(mask.size).reshape(mask.shape), mask.view(np.uint8))
    assert mask.ravel()[sources].all()
    moved = np.hypot(*(np.unravel_index(sources, mask.shape) - np.indices(mask.shape)))
    assert (moved <= 3 * distance_transform_edt(~mask)).all()


def test_regions_of_a_mosaic_classify_like_crops_of_the_same_area(descriptor):
    if descriptor.name in ("vz_mr8", "color"):
        pytest.skip("these crops are too small for its filters, or have no colour")
    if descriptor.name == "gldzm":
        pytest.skip("it measures the region's shape too")
    # Nine textures: three photographs at three magnifications.
    photographs = [
        load()[::step, ::step][:170, :170] for load in (data.brick, data.grass, data.gravel) for step in (1, 2, 3)
    ]
    rng, disc = np.random.default_rng(0), np.hypot(*np.ogrid[-27:27, -27:27]) < 27  # The area of 48×48.

    def patches(side, rows):
        corners = zip(rng.integers(*rows, 20), rng.integers(0, 170 - side, 20), strict=True)
        return [[photo[y : y + side, x : x + side] for photo in photographs] for y, x in corners]

    train = describe_many([patch for row in patches(48, (0, 37)) for patch in row], descriptor)
    tests, labels = patches(54, (85, 116)), np.tile(np.arange(9), 20)
    label_image = np.block([[disc * (9 * i + j + 1) for j in range(9)] for i in range(20)])
    mosaic = np.where(label_image > 0, np.block(tests), 255)
    regions = describe_regions(mosaic, label_image, descriptor)[1]
    crops = describe_many([patch[3:51, 3:51] for row in tests for patch in row], descriptor)
    region_score, crop_score = (
        (knn_classify(train, labels, queries, metric=descriptor.metric) == labels).mean()
        for queries in (regions, crops)
    )
    assert crop_score > 0.45
    assert region_score > crop_score - 0.06


@pytest.mark.parametrize("labels", [(1, 2), (7, 300), (5, 2**40)])
def test_regions_equal_masks(labels):
    label_image = np.where(DISC, labels[1], 0)
    label_image[:5, :9] = label_image[-3:, -3:] = labels[0]
    found, features = describe_regions(IMAGE, label_image, "clbp")
    assert found.tolist() == list(labels)
    assert_array_equal(features, [describe(IMAGE, "clbp", mask=label_image == each) for each in labels])


def test_no_regions_and_a_boolean_region():
    assert describe_regions(IMAGE, DISC * 0, "lbp")[1].shape == (0, 256)
    assert_array_equal(describe_regions(IMAGE, DISC, "lbp")[1], [describe(IMAGE, "lbp", mask=DISC)])


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_channels_are_described_apart_and_joined(descriptor, axis):
    if descriptor.sees_color:
        pytest.skip("it takes the channels together")
    channels = [IMAGE, IMAGE[::-1], 255 - IMAGE]
    expected = np.concatenate([describe(channel, descriptor, mask=DISC) for channel in channels])
    expected /= 3 if descriptor.metric == "chi2" else 1
    assert_array_equal(describe(np.stack(channels, axis), descriptor, mask=DISC, channel_axis=axis), expected)
    assert_array_equal(describe_regions(np.stack(channels, axis), DISC, descriptor, channel_axis=axis)[1], [expected])


@pytest.mark.parametrize("name", samples.DESCRIPTORS)
@pytest.mark.parametrize("gain", [1, 1.37])
def test_regions_of_many_sizes_equal_their_masks(name, gain):
    descriptor, image = samples.DESCRIPTORS[name], (IMAGE * gain).astype("u1" if gain == 1 else "f8")
    label_image = label(gaussian_filter(samples.GRAVEL[100:170, :90], 1) > 135)[0]
    labels, features = describe_regions(image, label_image, descriptor)
    assert len(labels) > 20
    assert_allclose(features, [describe(image, descriptor, mask=label_image == each) for each in labels], atol=1e-9)


@given(st.integers(0, 999), st.floats(0.3, 0.8), st.integers(1, 9))
def test_mirroring_only_the_halo_changes_nothing_that_it_sees(seed, share, halo):
    field = gaussian_filter(np.random.default_rng(seed).random((50, 70)), seed % 4)
    mask, image = field > np.quantile(field, share), np.arange(3500).reshape(50, 70)
    seen = maximum_filter(mask, 2 * halo + 1)
    assert_array_equal(cut_region(image, mask, Box(0, 0, 50, 70), halo)[0][0][seen], mirror_outside(image, mask)[seen])


@pytest.mark.parametrize("descriptor", ["robust+color", "lbp+color"])
def test_colors_outside_a_region_have_no_effect(descriptor):
    image = noise.salt_and_pepper(data.astronaut()[:70, :90], 0.2, rng=0) / 255
    expected = describe(image, descriptor, mask=DISC)
    for outside in (0.5, np.nan):
        changed = np.where(DISC[..., None], image, outside)
        assert_array_equal(describe(changed, descriptor, mask=DISC), expected)
        assert_allclose(describe_regions(changed, DISC, descriptor)[1], [expected])


def test_the_limit_on_a_grid_counts_features_and_all_channels():
    assert describe(np.tile(IMAGE, (2, 2))[:100, :100], "glcm", levels=256, cell_size=2).shape == (50, 50, 25)
    with pytest.raises(ValueError, match="1000×1000 vectors of 768 features"):
        describe(np.zeros((1000, 1000, 3), np.uint8), "lbp", cell_size=1, channel_axis=-1)


def test_a_function_that_takes_the_mask_sees_all_of_a_color_picture():
    rgb = data.astronaut()[:70, :90]
    grey = describe(Image.fromarray(rgb), np.ravel)
    assert_array_equal(describe(Image.fromarray(rgb), lambda image, mask: image.ravel(), mask=DISC), grey)
