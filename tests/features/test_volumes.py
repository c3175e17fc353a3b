from pathlib import Path

import dask.array as da
import naive
import numpy as np
import pandas as pd
import pytest
import samples
import tifffile
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from synthetic import volumes as synthetic

import texdesc
from texdesc import describe, describe_volume, feature_names, read_volume, regions_table
from texdesc._features import stacks
from texdesc.cli import main
from texdesc.io.overlays import write_labels
from texdesc.io.writing import write_columns

DATA = Path(__file__).parents[1] / "data"
VOLUME = samples.GRAVEL[:234, :220].reshape(18, 52, 55)
BALL = np.linalg.norm(np.indices(VOLUME.shape).T - [8, 25, 30], axis=-1).T < 11


@given(st.tuples(*[st.integers(1, 7)] * 3), st.integers(1, 2), st.sampled_from(["u1", "i2", "f4"]), st.integers(0, 99))
def test_glcm_counts_the_pairs_of_all_26_neighbours(shape, distance, dtype, seed):
    rng = np.random.default_rng(seed)
    volume, mask = rng.integers(0, 6, shape).astype(dtype), rng.random(shape) < 0.8
    mask.flat[0] = True
    for merge in (False, True):
        features = describe_volume(volume, "glcm", mask=mask, levels=5, distance=distance, merge=merge)
        assert_allclose(features, naive.glcm(*naive.glcm_levels(volume, mask, 5), mask, distance, merge), atol=1e-6)


def test_lbp_is_lbp_top():
    volume, angles = VOLUME[:7, :9, :11].astype(float), np.pi * np.arange(8) / 4
    sine, cosine, zero = np.sin(angles).round(15), np.cos(angles).round(15), 0 * angles
    inner, expected = np.indices(volume.shape)[:, 1:-1, 1:-1, 1:-1].reshape(3, -1), []
    for offsets in ((zero, -sine, cosine), (sine, zero, cosine), (cosine, -sine, zero)):
        ring = np.array(
            [ndimage.map_coordinates(volume, inner + each[:, None], order=1) for each in np.transpose(offsets)]
        )
        codes = 2 ** np.arange(8) @ naive.at_least(ring, volume[*inner])[0]
        expected += list(np.bincount(codes, minlength=256) / len(codes) / 3)
    assert_allclose(describe_volume(volume, "lbp"), expected)


@pytest.mark.parametrize("name", samples.DESCRIPTORS)
def test_every_descriptor_and_values_outside_the_mask_never_matter(name):
    descriptor, options = samples.DESCRIPTORS[name], {"mask": BALL[4:10], "spacing": (2, 1, 1)}
    features = describe_volume(np.where(BALL, VOLUME, np.nan)[4:10], descriptor, **options)
    assert len(set(feature_names(descriptor, volume=True))) == len(features)
    assert_array_equal(describe_volume(np.where(BALL, VOLUME, 1e30)[4:10], descriptor, **options), features)
    assert name in samples.NOT_NORMALISED or features.sum() == pytest.approx(1)


@pytest.mark.parametrize("descriptor", ["glcm", "lbp", "robust", "clbp+glcm", np.std, "lbp_var"])
@pytest.mark.parametrize("options", [{}, {"mask": BALL}, {"spacing": (1.5, 1, 2)}])
def test_slabs_threads_and_dask_leave_no_trace(descriptor, options, monkeypatch):
    descriptor = samples.DESCRIPTORS.get(descriptor, descriptor)
    monkeypatch.setattr("texdesc._features.volumes._FEW_VOXELS", 2**18)
    expected = describe_volume(VOLUME, descriptor, **options)
    monkeypatch.setattr("texdesc._features.volumes._FEW_VOXELS", 1)
    monkeypatch.setattr("texdesc.dask.volumes._VOXELS_A_SLAB", 20_000)
    assert_allclose(describe_volume(VOLUME, descriptor, workers=2, **options), expected, rtol=1e-7, atol=1e-9)
    lazy = texdesc.dask.describe_volume(da.from_array(VOLUME, 20), descriptor, **options)
    assert lazy.shape == expected.shape
    assert_allclose(lazy.compute(scheduler="sync"), expected, rtol=1e-7, atol=1e-9)


def test_spacing_makes_thick_slices_look_like_thin_ones():
    fine = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(97, 48, 48)), 3)
    for descriptor, feature in (("glcm", feature_names("glcm").index("glcm_contrast")), ("lbp", slice(None))):
        truth, ignored, heeded = (
            describe_volume(volume, descriptor, spacing=spacing)[feature]
            for volume, spacing in ((fine, (5, 5, 5)), (fine[::3], None), (fine[::3], (0.6, 0.2, 0.2)))
        )
        assert np.abs(heeded - truth).sum() < 0.5 * np.abs(ignored - truth).sum()


def test_volumes_that_differ_only_along_z_are_told_apart_under_noise():
    assert synthetic.accuracy(synthetic.of_volume("lbp"), "noise 10", count=5) == 100
    assert synthetic.accuracy(synthetic.of_slices("lbp"), "noise 10", count=5) < 70


@pytest.mark.parametrize("descriptor", ["lbp", "glcm", ["clbp", np.mean]])
def test_a_row_of_the_table_is_that_objects_mask(descriptor):
    labels = BALL * np.int64(2**40)
    labels[:3, :4, :5], labels[8, 0, -1] = 5, 9
    for image, label_image, function in ((VOLUME, labels, describe_volume), (VOLUME[8], labels[8], describe)):
        table = pd.DataFrame(regions_table(image, label_image, descriptor)).set_index("label")
        assert table.index.tolist() == np.unique(label_image)[1:].tolist()
        for label, (area, *features) in table.iterrows():
            expected = function(image, descriptor, mask=label_image == label)
            assert area == np.sum(label_image == label)
            assert_allclose(features, expected * np.nan if (descriptor, area) == ("glcm", 1) else expected)
        assert list(regions_table(image, 0 * label_image, descriptor)) == ["label", *table.columns]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: describe(VOLUME), "For a volume, use describe_volume.$"),
        (lambda: describe_volume(VOLUME[0]), "For an image, use describe"),
        (lambda: describe_volume(VOLUME[:2], "lbp"), "leaves out a border of 1"),
        (lambda: describe_volume(VOLUME, spacing=(1, 0, 1)), "spacing must be three positive"),
        (lambda: describe_volume(VOLUME * np.nan, "glcm"), "volume contains NaN"),
        (lambda: regions_table(VOLUME, BALL[1:]), "label_image has shape"),
        (lambda: regions_table(VOLUME[0], BALL[0], spacing=(1, 1, 1)), "spacing is for volumes"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def write_imagej(path, values, axes):
    metadata = {"axes": axes, "spacing": 2, "unit": "um"}
    tifffile.imwrite(path, values, imagej=True, resolution=(2, 4), metadata=metadata)


def test_stacks_are_read_with_their_axes_and_spacing(tmp_path):
    path, both = tmp_path / "stack.tif", np.stack([255 - VOLUME, VOLUME])
    write_imagej(path, both.swapaxes(0, 1), "ZCYX")
    assert_array_equal(read_volume(path, channel=1).values, VOLUME)
    assert read_volume(path, channel=1).spacing == (2, 0.25, 0.5)
    for channel, message in ((None, "it has 2 channels"), (2, "it has no channel 2")):
        with pytest.raises(ValueError, match=rf"stack\.tif: {message}"):
            read_volume(path, channel=channel)

    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 1500, "PhysicalSizeZUnit": "nm"}
    tifffile.imwrite(path, both, ome=True, metadata={"axes": "CZYX"} | sizes)
    assert_array_equal(read_volume(path, channel=1).values, VOLUME)
    assert read_volume(path, channel=1).spacing == (1.5, 0.5, 0.5)

    first, *others = map(Image.fromarray, VOLUME)
    first.save(path, save_all=True, append_images=others)
    for page in VOLUME:
        tifffile.imwrite(tmp_path / "appended.tif", page, append=True)
    for each in (path, tmp_path / "appended.tif"):
        assert_array_equal(read_volume(each).values, VOLUME)
        assert read_volume(each).spacing is None


def test_what_is_no_single_volume_is_refused_by_name(tmp_path):
    write_imagej(path := tmp_path / "a.tif", np.stack([VOLUME] * 2), "TZYX")
    with pytest.raises(ValueError, match=r"a\.tif: it holds several volumes"):
        read_volume(path)
    write_imagej(path, VOLUME, "ZYX")
    path.write_bytes(path.read_bytes()[:30_000])
    with pytest.raises(ValueError, match=r"a\.tif: the image is damaged"):
        read_volume(path)
    Image.fromarray(VOLUME[0]).save(tmp_path / "a.png")
    with pytest.raises(ValueError, match=r"a\.png: it is no TIFF file"):
        read_volume(tmp_path / "a.png")
    for name, read, cause in (
        ("scan.nii.gz", read_volume, "damaged, or no scan"),
        ("scan.nii.gz", texdesc.read_image, "it is a scan"),
        ("scan.DCM", read_volume, "a single DICOM file"),
    ):
        (tmp_path / name).write_bytes(b"anything")
        with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
            read(tmp_path / name)


def test_the_command_writes_objects_and_volumes(tmp_path, monkeypatch):
    def run(*args):
        result = CliRunner().invoke(
            main, ["describe", *args, "--descriptor", "glcm", "-o", "t.csv"], catch_exceptions=False
        )
        return result, pd.read_csv("t.csv")

    monkeypatch.chdir(tmp_path)
    Path("labels").mkdir()
    flat = BALL[8] * 200
    flat[:9, :9] = 3
    Image.fromarray(VOLUME[8]).save("=flat.png")
    write_labels(Path("labels/=flat.png"), flat)
    write_imagej("stack.tif", np.stack([255 - VOLUME, VOLUME], axis=1), "ZCYX")
    tifffile.imwrite("labels/stack.tif", BALL * np.uint16(300))

    resampling = {"spacing": (8, 1, 2), "voxel_size": 1}
    table = run("=flat.png", "--labels", "labels")[1]
    assert table.iloc[:, :3].to_numpy().tolist() == [["'=flat.png", 3, 81], ["'=flat.png", 200, BALL[8].sum()]]
    table = run("stack.tif", "--labels", "labels", "--channel", "1")[1]
    assert_allclose(table.iloc[0, 3:28].astype(float), describe_volume(VOLUME, "glcm", mask=BALL, **resampling))
    table = run("stack.tif", "--volumes", "--channel", "1")[1]
    assert_allclose(table.iloc[0, 1:26].astype(float), describe_volume(VOLUME, "glcm", **resampling))
    result = run("=flat.png", "stack.tif", "--labels", "labels")[0]
    assert (result.exit_code, len(pd.read_csv("t.partial.csv"))) == (1, 2)
    assert "stack.tif: it has 2 channels" in result.stderr


def test_a_long_table_is_written_whole(tmp_path):
    table = {"path": np.full(700, "=a", object), "label": np.arange(700), "feature": np.arange(700) / 8}
    write_columns(tmp_path / "t.csv", table)
    written = pd.read_csv(tmp_path / "t.csv")
    assert written.to_numpy().tolist() == [["'=a", i, i / 8] for i in range(700)]


@pytest.mark.parametrize("options", [{}, {"mask": BALL}, {"mask": BALL, "spacing": (2, 1, 1.5)}])
def test_the_slices_in_a_stack_do_not_matter(options, monkeypatch):
    expected = describe_volume(VOLUME, "clbp", **options)
    monkeypatch.setattr(stacks, "_MOST_IN_A_STACK", 2)
    assert_allclose(describe_volume(np.asfortranarray(VOLUME), "clbp", **options), expected, rtol=1e-12)
