import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import samples
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage.color import rgb2gray

from texdesc.io import find_images, read_image, read_mask

GREY = samples.GRAVEL[:40, :56]
DEEP = samples.make("16-bit", (40, 56))
RGB = np.dstack([GREY, GREY[::-1], 255 - GREY])
DEEP_RGB = np.dstack([DEEP, DEEP[::-1], DEEP[:, ::-1]])


def grey_of(rgb):
    return np.rint(rgb2gray(rgb.astype(float))).astype(rgb.dtype)


def with_alpha(image):
    return np.dstack([image, np.full_like(GREY, 77, image.dtype)])


@pytest.mark.parametrize("suffix", ["png", "BMP", "pgm", "TIF", "gif"])
def test_8bit_grey(tmp_path, suffix):
    Image.fromarray(GREY).save(path := tmp_path / f"砂利 1.{suffix}")
    assert_array_equal(read_image(path), GREY, strict=True)
    assert_array_equal(read_image(path, channel_axis=0), [GREY] * 3)


def write_png(path, pixels):
    path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels)))


def write_tiff(path, pixels):
    n_samples = np.atleast_3d(pixels).shape[-1]
    extra = {"extrasamples": ["unassalpha"], "planarconfig": "contig"} if n_samples in (2, 4) else {}
    tifffile.imwrite(
        path, pixels, compression="lzw", byteorder=">", photometric="rgb" if n_samples > 2 else "minisblack", **extra
    )


@pytest.mark.parametrize("write", [write_png, write_tiff])
@pytest.mark.parametrize(("grey", "rgb"), [(GREY, RGB), (DEEP, DEEP_RGB)])
def test_full_depth_in_grey_and_colour(tmp_path, write, grey, rgb):
    path = tmp_path / "image"
    for pixels in (grey, with_alpha(grey), np.dstack([grey] * 3)):
        write(path, pixels)
        assert_array_equal(read_image(path), grey, strict=True)
    for pixels in (rgb, with_alpha(rgb)):
        write(path, pixels)
        assert_array_equal(read_image(path), grey_of(rgb), strict=True)
        assert_array_equal(read_image(path, channel_axis=-1), rgb, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_tiff(tmp_path, dtype):
    image = (DEEP / 7 - 99).astype(dtype)
    for pixels in (image, np.dstack([image] * 3)):
        write_tiff(tmp_path / "a.tif", pixels)
        assert_array_equal(read_image(tmp_path / "a.tif"), image, strict=True)


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif"])
def test_palette(tmp_path, suffix):
    image = Image.fromarray(RGB).quantize(16)
    image.save(tmp_path / f"a.{suffix}")
    assert_array_equal(read_image(tmp_path / f"a.{suffix}"), grey_of(np.array(image.convert("RGB"))), strict=True)


@pytest.mark.parametrize("white", [100, 255, 4095, 65535])
def test_pgm_keeps_its_own_grey_levels(tmp_path, white):
    image = (DEEP % np.uint32(white + 1)).astype(np.min_scalar_type(white))
    for body in (
        b"P5 56 40 %d\n" % white + image.astype(image.dtype.newbyteorder(">")).tobytes(),
        b"P2\n# scan\n56 40 %d\n" % white + " ".join(map(str, image.flat)).encode(),
    ):
        (tmp_path / "a.pgm").write_bytes(body)
        assert_array_equal(read_image(tmp_path / "a.pgm"), image, strict=True)


def test_sun_raster(tmp_path):
    (tmp_path / "a.ras").write_bytes(struct.pack(">8I", 0x59A66A95, 56, 40, 8, GREY.size, 1, 0, 0) + GREY.tobytes())
    assert_array_equal(read_image(tmp_path / "a.ras"), GREY, strict=True)


def test_jpeg_is_turned_upright_whatever_its_name(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(GREY).save(tmp_path / "a.png", "JPEG", quality=100, exif=exif)
    assert_allclose(read_image(tmp_path / "a.png").astype(int), np.rot90(GREY, -1), atol=2)


def test_tiff_layouts(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", np.moveaxis(RGB, -1, 0), photometric="rgb", planarconfig="separate")
    assert_array_equal(read_image(path, channel_axis=-1), RGB)
    tifffile.imwrite(path, 255 - GREY, photometric="miniswhite")
    assert_array_equal(read_image(path), GREY)
    tifffile.imwrite(path, np.dstack([GREY] * 5), photometric="minisblack", planarconfig="contig")
    assert read_image(path, channel_axis=-1).shape == (40, 56, 5)
    with pytest.raises(ValueError, match="5 bands"):
        read_image(path)


@pytest.mark.parametrize("metadata", [None, {}])
@pytest.mark.parametrize("layout", ["marked", "unmarked", "thumbnail first", "pyramid"])
def test_thumbnails_and_pyramids_are_not_stacks(tmp_path, layout, metadata):
    pages = {
        "marked": [(GREY, {}), (RGB[:9, :9], {"subfiletype": 1})],
        "unmarked": [(GREY, {}), (GREY[::4, ::4], {})],
        "thumbnail first": [(GREY[::4, ::4], {"subfiletype": 1}), (GREY, {})],
        "pyramid": [(GREY, {"subifds": 2}), (GREY[::2, ::2], {"subfiletype": 1}), (GREY[::4, ::4], {"subfiletype": 1})],
    }[layout]
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for pixels, options in pages:
            tiff.write(pixels, metadata=metadata, **options)
    assert_array_equal(read_image(tmp_path / "a.tif"), GREY)


@pytest.mark.parametrize("options", [{}, {"metadata": None}, {"imagej": True}, {"ome": True}, {"truncate": True}])
def test_tiff_stacks_are_refused(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([GREY] * 3), photometric="minisblack", **options)
    with pytest.raises(ValueError, match=r"a\.tif: it is a stack of 3 pages"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize(("suffix", "second"), [("tif", GREY[:30]), ("png", GREY[::-1])])
def test_other_stacks_are_refused(tmp_path, suffix, second):
    Image.fromarray(GREY).save(path := tmp_path / f"a.{suffix}", save_all=True, append_images=[Image.fromarray(second)])
    with pytest.raises(ValueError, match="stack of 2 pages"):
        read_image(path)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "pgm"])
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_damaged_files_are_named(tmp_path, suffix, share):
    Image.fromarray(GREY).save(path := tmp_path / f"broken.{suffix}")
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(ValueError, match=f"broken.{suffix}: "):
        read_image(path)


def test_huge_images_are_refused_from_their_headers(tmp_path):
    write_png(path := tmp_path / "a.png", GREY)
    png = bytearray(path.read_bytes())
    png[16:24] = struct.pack(">2I", 50000, 50000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    path.write_bytes(png)
    tifffile.imwrite(tmp_path / "a.tif", shape=(14000, 14000), dtype=np.uint8)
    for name in ("a.png", "a.tif"):
        with pytest.raises(ValueError, match=f"{name}.*more pixels than the limit"):
            read_image(tmp_path / name)


def test_a_mask_is_anything_but_black(tmp_path):
    write_png(tmp_path / "a.png", (RGB > 128).astype(np.uint8) * np.uint8([0, 0, 1]))
    assert_array_equal(read_mask(tmp_path / "a.png"), RGB[..., 2] > 128)


def test_finding_images_skips_strays_and_survives_link_loops(tmp_path):
    names = [
        "a/1.PNG",
        "a/2.heic",
        "b/c/3.jpeg",
        ".DS_Store",
        "a/._1.PNG",
        "a/Thumbs.db",
        ".git/4.png",
        "__MACOSX/a/5.png",
    ]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert find_images(tmp_path) == [tmp_path / name for name in names[:3]]
