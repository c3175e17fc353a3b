import struct
import zlib

import imagecodecs
import matplotlib
import numpy as np
import pytest
import samples
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage.color import rgb2gray

from texdesc import describe, describe_many, lbp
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
def test_full_depth_in_grey_and_color(tmp_path, write, grey, rgb):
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


Z = {"metadata": {"axes": "ZYX"}}


@pytest.mark.parametrize(
    "options", [{}, {"metadata": None}, {"imagej": True} | Z, {"ome": True} | Z, {"truncate": True}]
)
def test_tiff_stacks_are_refused(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([GREY] * 3), photometric="minisblack", **options)
    with pytest.raises(ValueError, match=r"a\.tif: it is a stack of 3 pages"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize(("suffix", "second"), [("tif", GREY[:30]), ("png", GREY[::-1])])
def test_other_stacks_are_refused(tmp_path, suffix, second):
    Image.fromarray(GREY).save(path := tmp_path / f"a.{suffix}", save_all=True, append_images=[Image.fromarray(second)])
    with pytest.raises(ValueError, match=r"stack of 2 pages|2 separate series"):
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


UPRIGHT = {2: np.fliplr, 3: lambda a: np.rot90(a, 2), 4: np.flipud, 5: lambda a: a.swapaxes(0, 1)}
UPRIGHT |= {6: lambda a: np.rot90(a, -1), 7: lambda a: np.rot90(a, 2).swapaxes(0, 1), 8: np.rot90}


def png_chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


@pytest.mark.parametrize("orientation", UPRIGHT)
def test_orientation_in_every_format(tmp_path, orientation):
    path, tag, turn = tmp_path / "image", [(274, "H", 1, orientation, True)], UPRIGHT[orientation]
    tifffile.imwrite(path, DEEP, extratags=tag)
    assert_array_equal(read_image(path), turn(DEEP))
    assert_array_equal(read_mask(path), turn(DEEP) != 0)
    ycbcr = np.moveaxis(np.array(Image.fromarray(RGB).convert("YCbCr")), -1, 0)
    tifffile.imwrite(path, ycbcr, photometric="ycbcr", planarconfig="separate", subsampling=(1, 1), extratags=tag)
    assert_allclose(read_image(path, channel_axis=-1).astype(int), turn(RGB), atol=4)
    (exif := Image.Exif())[274] = orientation
    png = imagecodecs.png_encode(DEEP_RGB)
    path.write_bytes(png[:33] + png_chunk(b"eXIf", exif.tobytes()[6:]) + png[33:])
    assert_array_equal(read_image(path, channel_axis=-1), turn(DEEP_RGB))
    Image.fromarray(GREY).save(path, "AVIF", quality=100, exif=exif)
    assert_allclose(read_image(path).astype(int), turn(GREY), atol=3)


@pytest.mark.parametrize("mode", ["CMYK", "YCbCr", "LAB"])
def test_other_color_spaces_of_tiff(tmp_path, mode):
    tinted = np.dstack([GREY, GREY, GREY // 8 * 7])
    Image.fromarray(tinted).convert(mode).save(tmp_path / "a.tif")
    assert_allclose(read_image(tmp_path / "a.tif", channel_axis=-1).astype(int), tinted, atol=7)


def test_a_palette_of_one_bit(tmp_path):
    color_map = (320, "H", 6, [200 * 257, 50 * 257] * 3, True)
    tifffile.imwrite(tmp_path / "a.tif", GREY > 99, extratags=[(65000, *color_map[1:])])
    # Older versions of tifffile write no such file, so the tags are put right afterwards.
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        tiff.pages[0].tags["PhotometricInterpretation"].overwrite(tifffile.PHOTOMETRIC.PALETTE)
        tiff.filehandle.seek(tiff.pages[0].tags[65000].offset)
        tiff.filehandle.write(np.uint16(color_map[0]).tobytes())
    assert_array_equal(read_image(tmp_path / "a.tif"), np.where(GREY > 99, 50, 200))


@pytest.mark.parametrize("table", ["Blues_r", "viridis", "jet", "hot"])
def test_a_display_table_only_colors_the_values(tmp_path, table):
    colors = matplotlib.colormaps[table](np.arange(256), bytes=True)[:, :3]
    for metadata in ({"imagej": True}, {}):
        tifffile.imwrite(tmp_path / "a.tif", GREY, colormap=colors.T * np.uint16(256), **metadata)
        assert_array_equal(read_image(tmp_path / "a.tif"), GREY)
    (image := Image.fromarray(GREY)).putpalette(colors.tobytes())
    image.save(tmp_path / "a.png")
    assert_array_equal(read_image(tmp_path / "a.png"), GREY)


def test_a_pillow_image_is_read_as_its_file(tmp_path):
    for image in (
        Image.fromarray(GREY).quantize(64),
        Image.fromarray(RGB).quantize(64),
        Image.fromarray(RGB).convert("CMYK"),
    ):
        image.save(tmp_path / "a.tif")
        assert_array_equal(describe(image, "lbp"), describe(read_image(tmp_path / "a.tif"), "lbp"))
    image = Image.fromarray(GREY).quantize(64)
    assert_array_equal(lbp(image), lbp(np.array(image.convert("L"))))


def test_an_infrared_band_is_kept(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", bands := np.dstack([RGB, GREY[:, ::-1]]), photometric="rgb", extrasamples=[0])
    assert_array_equal(read_image(tmp_path / "a.tif", channel_axis=-1), bands)
    assert_array_equal(read_image(tmp_path / "a.tif"), grey_of(RGB))


@pytest.mark.parametrize(
    ("dtype", "text"), [("f4", "-9999"), ("f4", "nan"), ("f4", "-3.40282346e+38"), ("u2", "0"), ("i2", "-32768")]
)
@pytest.mark.parametrize("bands", [GREY + 1, RGB // 2 + 1], ids=["grey", "colour"])
def test_a_declared_no_data_value_is_a_mask(tmp_path, dtype, text, bands):
    image, has_data = bands.astype(dtype), np.tri(40, 56, 9, bool)
    image[~has_data] = float(text)
    photometric = "rgb" if image.ndim == 3 else "minisblack"
    tifffile.imwrite(
        path := tmp_path / "a.tif", image, photometric=photometric, extratags=[(42113, "s", 0, text, True)]
    )
    for name in ("lbp", "robust"):
        assert_allclose(describe_many([path], name)[0], describe(read_image(path), name, mask=has_data), atol=1e-9)
    upper = np.indices(has_data.shape)[0] < 30
    assert_array_equal(
        describe_many([path], "lbp", masks=[upper])[0], describe(read_image(path), "lbp", mask=has_data & upper)
    )


@pytest.mark.parametrize("suffix", ["jp2", "j2k"])
def test_jpeg_2000_at_full_depth(tmp_path, suffix):
    for pixels in (GREY, DEEP_RGB):
        (path := tmp_path / f"a.{suffix}").write_bytes(imagecodecs.jpeg2k_encode(pixels, codecformat=suffix))
        assert_array_equal(read_image(path, channel_axis=-1 if pixels.ndim == 3 else None), pixels, strict=True)


def test_odd_metadata_harms_nothing(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.png", icc_profile=np.random.default_rng(0).bytes(1_300_000))
    assert_array_equal(read_image(tmp_path / "a.png"), GREY)
    # An orientation, and a resolution that is mistyped as text.
    tags = struct.pack("<HHIHH", 274, 3, 1, 3, 0) + struct.pack("<HHI4s", 282, 2, 3, b"72")
    Image.fromarray(GREY).save(tmp_path / "a.jpg", quality=100, exif=b"Exif\0\0II*\0\x08\0\0\0\x02\0" + tags + bytes(4))
    assert_allclose(read_image(tmp_path / "a.jpg").astype(int), np.rot90(GREY, 2), atol=2)


def test_one_plane_of_an_ome_set(tmp_path):
    plane = '<TiffData FirstZ="{0}" IFD="0" PlaneCount="1"><UUID FileName="z{0}.ome.tif">urn:uuid:{0}</UUID></TiffData>'
    for z in (0, 1):
        xml = (
            f'<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{z}">'
            '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint8" SizeX="56" SizeY="40" '
            f'SizeZ="2" SizeC="1" SizeT="1"><Channel ID="Channel:0:0"/>'
            f"{plane.format(0)}{plane.format(1)}</Pixels></Image></OME>"
        )
        tifffile.imwrite(tmp_path / f"z{z}.ome.tif", GREY // (z + 1), description=xml, metadata=None)
    assert_array_equal(read_image(tmp_path / "z1.ome.tif"), GREY // 2)


@pytest.mark.parametrize("compression", ["jpeg", "zlib", "packbits"])
def test_a_truncated_tiff_is_never_read_as_good(tmp_path, compression):
    tifffile.imwrite(path := tmp_path / "cut.tif", samples.GRAVEL, compression=compression, rowsperstrip=512)
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(ValueError, match=r"cut\.tif.*cut short"):
        read_image(path)


def test_finding_images_skips_strays_and_survives_link_loops(tmp_path):
    names = [
        "B/0.jpe",
        "B/1.j2k",
        "B/2.btf",
        "a/1.PNG",
        "a/2.heic",
        "b2/c/3.jpeg",
        ".DS_Store",
        "a/._1.PNG",
        "a/Thumbs.db",
        ".git/4.png",
        "__MACOSX/a/5.png",
    ]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "B" / "loop").symlink_to(tmp_path)
    assert find_images(tmp_path) == [tmp_path / name for name in names[:6]]
