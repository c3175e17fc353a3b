"""What every code map promises about its input."""

import functools

import numpy as np
import pytest
import samples
from numpy.testing import assert_array_equal
from skimage.util import img_as_float, img_as_float32, img_as_uint

import texdesc
from texdesc._engine.pixels import as_pixels

LOCAL = {
    "rambp": texdesc.rambp,
    "bdnd": texdesc.bdnd,
    "lbp": texdesc.lbp,
    "lbp 16": functools.partial(texdesc.lbp, n_points=16, radius=2),
    "mbp": texdesc.mbp,
    "ambp": texdesc.ambp,
}
FUNCTIONS = LOCAL | {
    "matlab": functools.partial(texdesc.rambp, variant="matlab"),
    "clbp": texdesc.clbp,
    "brint": functools.partial(texdesc.brint, radius=2),
    "mrelbp": functools.partial(texdesc.mrelbp, radius=4),
}
IMAGE = samples.make("natural", (40, 75)) // 2


@pytest.fixture(params=FUNCTIONS.values(), ids=FUNCTIONS)
def function(request):
    return request.param


@pytest.mark.parametrize(
    "dtype", ["i1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "g", ">u2", ">i4", ">f8"]
)
def test_every_dtype_of_8bit_values(function, dtype):
    assert_array_equal(function(IMAGE.astype(dtype)), function(IMAGE))


@pytest.mark.parametrize(
    ("dtype", "kernel_dtype"),
    [
        ("u2", "u2"),
        (">u2", "u2"),
        ("i2", "u2"),
        ("u4", "u2"),
        ("i8", "f8"),
        ("f2", "f4"),
        (">f4", "f4"),
        ("f8", "f8"),
        ("g", "f8"),
    ],
)
@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name != "matlab"])
def test_every_kernel_dtype(name, dtype, kernel_dtype):
    """These values fit no narrower dtype, and are exact in their own."""
    gain = 0.25 if np.dtype(dtype).kind == "f" else {"u2": 3.0, "f8": 2.0**20}[kernel_dtype]
    image = (IMAGE * gain).astype(dtype)
    assert as_pixels(image).values.dtype == kernel_dtype
    same = np.equal(FUNCTIONS[name](image), FUNCTIONS[name](IMAGE))
    assert same.all() if kernel_dtype != "f4" else same.mean() > 0.999  # float32 takes near ties for ties.


def test_booleans(function):
    assert_array_equal(function(IMAGE > 60), function((IMAGE > 60).astype(np.uint8)))


def test_layouts_and_memory_maps(function, tmp_path):
    np.save(tmp_path / "image.npy", IMAGE)
    unaligned = np.ndarray(IMAGE.shape, np.float64, bytearray(IMAGE.size * 8 + 1), offset=1)
    unaligned[:] = IMAGE
    reversed_twice, stepped = IMAGE[::-1, ::-1].copy()[::-1, ::-1], IMAGE.repeat(2, axis=1)[:, ::2]
    mapped = np.load(tmp_path / "image.npy", mmap_mode="r")
    for image in (
        np.asfortranarray(IMAGE),
        reversed_twice,
        stepped,
        mapped,
        unaligned,
        IMAGE.tolist(),
        np.ma.array(IMAGE),
    ):
        assert_array_equal(function(image), function(IMAGE))
        assert_array_equal(image, IMAGE)


@pytest.mark.parametrize("convert", [img_as_float, img_as_float32, img_as_uint])
def test_converted_copies_give_the_same_codes(function, convert):
    assert_array_equal(function(convert(IMAGE)), function(IMAGE))


@pytest.mark.parametrize("convert", [img_as_float, img_as_float32, img_as_uint, lambda image: np.float32(image) / 255])
def test_converted_copies_take_the_8bit_path(convert):
    levels = np.arange(256, dtype=np.uint8)[None]
    assert_array_equal(as_pixels(convert(levels)).values, levels, strict=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image.astype(np.uint16) * 3 + 1000,
        lambda image: image.astype(np.int16) - 100,
        lambda image: image.astype(np.int32) * 70000 - 5,
        lambda image: image.astype(np.int64) + 2**62,
        lambda image: image.astype(np.uint64) << 57,
        lambda image: image * 0.37 + 5.1,
        lambda image: image * 1e-13 + 1e-11,
        lambda image: image * 1e305,
        lambda image: 1 + image * 2.0**-20,
    ],
)
@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name != "matlab"])
def test_gain_and_offset(name, change):
    assert_array_equal(FUNCTIONS[name](change(IMAGE)), FUNCTIONS[name](IMAGE))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", LOCAL)
def test_one_extreme_pixel_changes_only_its_surroundings(name, dtype):
    image = (IMAGE / 255).astype(dtype)
    image[0, 0] = np.finfo(dtype).min
    assert_array_equal(LOCAL[name](image)[:, 25:], LOCAL[name](IMAGE)[:, 25:])


@pytest.mark.parametrize("value", [np.uint8(255), np.uint16(999), np.float32(0.1), -0.7, 1e308, 0.0])
@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name != "matlab"])
def test_flat_image_gives_one_code(name, value):
    assert_array_equal(FUNCTIONS[name](np.full((13, 70), value)), FUNCTIONS[name](np.zeros((13, 70), np.uint8)))
    assert (np.ptp(np.array(FUNCTIONS[name](np.full((13, 70), value)), int), axis=(-2, -1)) == 0).all()


@pytest.mark.parametrize("depth", [1, 3])
def test_blocks_and_threads_leave_no_seams(function, depth):
    image = (
        np.tile(texdesc.noise.salt_and_pepper(samples.GRAVEL[:300], 0.3, rng=0), 3)[:, :1100].astype(np.uint16) * depth
    )
    assert_array_equal(function(image, workers=3), function(image, workers=1))
    if function in LOCAL.values():
        for left in (480, 990):
            part = function(image[200:, left : left + 110])
            assert_array_equal(function(image)[225:, left + 25 : left + 85], part[25:, 25:85])


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (np.zeros((8, 8, 3)), ValueError, "image must be 2-D.*rgb2gray"),
        (np.zeros(8), ValueError, "image must be 2-D"),
        (np.zeros((0, 8)), ValueError, "image is empty"),
        (np.array([[1, np.nan]]), ValueError, "image contains NaN"),
        (np.array([[1, -np.inf]], np.float32), ValueError, "image contains NaN or infinity"),
        (np.zeros((8, 8), complex), TypeError, "image must be an array of.*complex"),
        ("brick.png", TypeError, "image must be an array of.*str"),
        (None, TypeError, "image must be an array"),
        ([[1, 2], [3]], ValueError, "image must be a rectangular"),
        (np.ma.masked_equal([[1, 2]], 2), TypeError, "image is a masked array"),
        (np.array([[0, 2**62, 2**62 + 1]]), ValueError, "too close together"),
    ],
)
def test_bad_images(function, image, error, message):
    with pytest.raises(error, match=message):
        function(image)
