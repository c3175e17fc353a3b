"""The TIFF files of microscopes and of GDAL."""

import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import texdesc
from texdesc import describe, describe_volume, read_image, read_volume, regions_table
from texdesc.io import decoding, read_labels

STACK = np.random.default_rng(0).integers(0, 4096, (6, 20, 24)).astype(np.uint16)
OBJECTS = np.zeros(STACK.shape, np.uint16)
OBJECTS[:, 2:9, 2:9], OBJECTS[1:, 10:18, 10:20] = 1, 2
SIZES = {"PhysicalSizeZ": 2.0, "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.5}


def no_data(text):
    return [(42113, "s", 0, text, True)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.ome.tif"


@pytest.mark.parametrize("left_out", [(), (259,), (262,), (277,), (278,), (279,), (259, 262, 277, 278)])
def test_optional_tags_may_be_left_out(path, left_out):
    data = STACK[0].astype(">u2").tobytes()
    tags = {256: 24, 257: 20, 258: 16, 259: 1, 262: 1, 273: 8, 277: 1, 278: 20, 279: len(data)}
    entries = [struct.pack(">HHIHH", code, 3, 1, value, 0) for code, value in tags.items() if code not in left_out]
    directory = struct.pack(">H", len(entries)) + b"".join(entries) + bytes(4)
    path.write_bytes(b"MM\0*" + struct.pack(">I", 8 + len(data)) + data + directory)
    for read in (read_image, read_labels, lambda path: read_volume(path).values[0], texdesc.dask.from_file):
        assert_array_equal(read(path), STACK[0])


def test_a_fault_of_ours_is_not_called_damage(path, monkeypatch):
    tifffile.imwrite(path, STACK[0])
    monkeypatch.setattr(decoding, "_interpret", None)
    with pytest.raises(ValueError, match=r"a\.ome\.tif: texdesc failed on it, through a fault of its own"):
        read_image(path)


def test_ome_and_imagej_descriptions_together_as_micro_manager_writes_them(path):
    values, xml = np.stack([STACK // 2, STACK], axis=1), tifffile.OmeXml()
    xml.addimage(values.dtype, values.shape, (12, 1, 1, 20, 24, 1), axes="ZCYX", **SIZES)
    second = (271, "s", 0, tifffile.imagej_description(values.shape, "ZCYX", spacing=2.0, unit="um"), True)
    options = {"photometric": "minisblack", "metadata": None, "byteorder": "<"}
    tifffile.imwrite(path, values, description=xml.tostring(), extratags=[second], **options)
    with tifffile.TiffFile(path, mode="r+") as tiff:  # tifffile writes no second description.
        tiff.filehandle.seek(tiff.pages.first.tags[271].offset)
        tiff.filehandle.write(struct.pack("<H", 270))
    assert_array_equal(read_volume(path, channel=1).values, STACK)
    assert read_volume(path, channel=1).spacing == (2, 0.5, 0.5)


def test_metadata_in_a_companion(path):
    start = '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{}">'
    pointer = start.format(1) + '<BinaryOnly MetadataFile="a.companion.ome" UUID="urn:uuid:0"/></OME>'
    tifffile.imwrite(path, STACK, description=pointer, metadata=None)
    assert_array_equal(read_volume(path).values, STACK)
    path.with_name("a.companion.ome").write_text(
        start.format(0) + '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint16" SizeX="24" '
        'SizeY="20" SizeZ="3" SizeC="2" SizeT="1" PhysicalSizeX="1" PhysicalSizeY="1" PhysicalSizeZ="4">'
        '<TiffData PlaneCount="6"><UUID FileName="a.ome.tif">urn:uuid:1</UUID></TiffData></Pixels></Image></OME>'
    )
    assert_array_equal(read_volume(path, channel=1).values, STACK[1::2])
    assert read_volume(path, channel=1).spacing == (4, 1, 1)


@pytest.mark.parametrize("first", [STACK[::-1], STACK[:, ::2, ::2], STACK[0, :8, :8]])
def test_a_scene_is_chosen_or_refused(path, first):
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(first, metadata={"axes": "ZYX"[-first.ndim :], "PhysicalSizeZ": 9, "PhysicalSizeX": 9})
        tiff.write(STACK, metadata={"axes": "ZYX"} | SIZES)
    for read in (read_volume, read_image, read_labels):
        with pytest.raises(ValueError, match=r"a\.ome\.tif: it holds 2 separate series"):
            read(path)
    assert_array_equal(read_volume(path, series=1).values, STACK)
    assert read_volume(path, series=1).spacing == (2, 0.5, 0.5)


def test_positions_are_no_slices(path):
    with tifffile.TiffWriter(path) as tiff:
        for position in STACK:
            tiff.write(position, metadata={"axes": "YX"})
    with pytest.raises(ValueError, match="6 separate series"):
        read_volume(path)
    assert_array_equal(read_image(path, series=4), STACK[4])


@pytest.mark.parametrize("options", [{}, {"metadata": None}, {"imagej": True, "metadata": {"axes": "ZYX"}}])
@pytest.mark.parametrize("further", [STACK[0, :18], STACK[0].astype(np.uint8), STACK[:5, :, :20]])
def test_no_page_is_dropped(tmp_path, options, further):
    tifffile.imwrite(path := tmp_path / "a.tif", STACK, **options)
    tifffile.imwrite(path, further, append="force", metadata={} if not options else None)
    with pytest.raises(ValueError, match=r"separate series|metadata describe only 6"):
        read_volume(path)


@pytest.mark.parametrize("depth", [3, 4])
def test_a_thin_stack_that_tifffile_saved_as_rgb(tmp_path, depth):
    image, labels = tmp_path / "image.tif", tmp_path / "labels.tif"
    for path, values in ((image, STACK), (labels, OBJECTS)):
        tifffile.imwrite(path, values[:depth], photometric="rgb", planarconfig="separate")
    assert_array_equal(read_volume(image).values, STACK[:depth])
    assert regions_table(image, labels, "glcm")["area"].tolist() == [49 * depth, 80 * (depth - 1)]
    with pytest.raises(ValueError, match="For a volume, use describe_volume"):
        describe(image)


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {}])
def test_a_flat_image_with_a_page_for_each_channel(tmp_path, options):
    tifffile.imwrite(path := tmp_path / "a.tif", STACK[:2], metadata={"axes": "CYX"}, **options)
    assert_array_equal(read_image(path, channel_axis=0), STACK[:2])


@pytest.mark.parametrize("unit", ["\\u03BCm", "\\u00b5m", "micrometer", "Microns", "micrometres", "um"])
def test_spellings_of_micrometres(tmp_path, unit):
    metadata = {"axes": "ZYX", "unit": "nm", "zunit": unit, "spacing": 0.5}
    tifffile.imwrite(path := tmp_path / "a.tif", STACK, imagej=True, resolution=(0.01, 0.01), metadata=metadata)
    assert read_volume(path).spacing == pytest.approx((0.5, 0.1, 0.1))


@pytest.mark.parametrize(("unit", "micrometres"), [("dm", 1e5), ("Å", 1e-4), ("in", 25400), ("pm", 1e-6)])
def test_the_units_of_ome(path, unit, micrometres):
    tifffile.imwrite(path, STACK, metadata={"axes": "ZYX", "PhysicalSizeZUnit": unit} | SIZES)
    assert read_volume(path).spacing == pytest.approx((2 * micrometres, 0.5, 0.5))


@pytest.mark.parametrize(
    ("unit", "pixel", "spacing"),
    [("nm", 200, None), ("nm", 8, None), ("cm", 0.002, None), ("um", 0.004, None), ("um", 0.25, (1, 0.25, 0.25))],
)
def test_imagejs_default_depth_counts_only_where_it_is_likely(tmp_path, unit, pixel, spacing):
    metadata = {"axes": "ZYX", "unit": unit}
    tifffile.imwrite(path := tmp_path / "a.tif", STACK, imagej=True, resolution=(1 / pixel,) * 2, metadata=metadata)
    assert read_volume(path).spacing == spacing


@pytest.mark.parametrize(("dtype", "text"), [("f4", "-9999"), ("u2", "65535"), ("i2", "-9999.0")])
def test_no_data_in_a_stack(tmp_path, dtype, text):
    values = STACK.astype(dtype)
    values[..., :5] = float(text)
    tifffile.imwrite(path := tmp_path / "a.tif", values, extratags=no_data(text))
    assert_allclose(describe_volume(path, "glcm"), describe_volume(STACK[..., 5:], "glcm"))
    assert regions_table(path, OBJECTS, "glcm")["area"].tolist() == [6 * 7 * 4, 5 * 80]


SCENE = np.random.default_rng(0).integers(500, 600, (64, 64))
HAS_DATA = np.pad(np.zeros((32, 32), bool), (32, 0), constant_values=True)


def assert_leaves_out_the_corner(path):
    assert_allclose(describe(path, "glcm"), describe(SCENE, "glcm", mask=HAS_DATA))


@pytest.mark.parametrize("text", ["-3.40282e+38", "-3.402823e+38", "-3.4028235e+38", "-1.79769313486231571e+308"])
def test_a_rounded_no_data_tag(tmp_path, text):
    image = np.where(HAS_DATA, SCENE, np.finfo("f4").min).astype("f4")
    tifffile.imwrite(path := tmp_path / "a.tif", image, extratags=no_data(text))
    assert_leaves_out_the_corner(path)


def test_nan_in_lerc(tmp_path):
    strip = imagecodecs.lerc_encode(SCENE.astype("f4"), masks=HAS_DATA, version=4)
    options = {"shape": (64, 64), "dtype": "f4", "compression": "lerc", "rowsperstrip": 64}
    tifffile.imwrite(path := tmp_path / "a.tif", iter([strip]), extratags=no_data("nan"), **options)
    assert_leaves_out_the_corner(path)
    assert_array_equal(np.isnan(texdesc.dask.from_file(path, 40)), ~HAS_DATA)


@pytest.mark.parametrize(("dtype", "text"), [("i2", "-9999"), ("i2", "32767"), ("u2", "9.0"), ("f4", "nan")])
def test_sparse_tiles(tmp_path, dtype, text):
    tiles = iter([*(SCENE[y:, x:][:32, :32].astype(dtype) for y, x in ((0, 0), (0, 32), (32, 0))), None])
    options = {"shape": (64, 64), "dtype": dtype, "tile": (32, 32), "compression": "zlib"}
    tifffile.imwrite(path := tmp_path / "a.tif", tiles, extratags=no_data(text), **options)
    assert_leaves_out_the_corner(path)
    assert_array_equal(texdesc.dask.from_file(path, 40), read_image(path))


def test_a_mask_page(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as tiff:
        tiff.write(SCENE.astype("u2"), metadata=None)
        tiff.write(HAS_DATA, subfiletype=4, photometric="mask", metadata=None)
    assert_leaves_out_the_corner(path)
