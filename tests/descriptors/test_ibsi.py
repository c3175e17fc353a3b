import csv
import json
from pathlib import Path

import dask.array as da
import naive
import numpy as np
import pandas as pd
import pytest
import samples
import SimpleITK
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import texdesc
from texdesc import dense_features, describe, describe_volume, feature_names, read_volume, regions_table
from texdesc.cli import main
from texdesc.descriptors import GLCM

DATA = Path(__file__).parents[1] / "data"
PREFIXES = {"glcm": "cm", "glrlm": "rlm", "glszm": "szm", "gldzm": "dzm", "ngtdm": "ngt", "ngldm": "ngl"}
SCAN = np.rint(ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(12, 20, 22)), 1) * 500).astype(np.int16)
BALL = np.linalg.norm(np.indices(SCAN.shape).T - [6, 9, 10], axis=-1).T < 5


def reference_values(path, dimensions, merge):
    """Each feature's value and tolerance."""
    with path.open() as file:
        rows = {row["tag"]: row for row in csv.DictReader(file, delimiter=";")}
    for name in feature_names("ibsi"):
        family, feature = name.split("_", 1)
        aggregation = ("_comb" if merge else "_avg") if family in ("glcm", "glrlm") else ""
        row = rows[f"{PREFIXES[family]}_{feature}_{dimensions}{aggregation}"]
        yield float(row["reference value"]), float(row["tolerance"])


def run(*args):
    result = CliRunner().invoke(main, ["describe", *map(str, args), "-o", "out.csv"], catch_exceptions=False)
    return result.stderr, pd.read_csv("out.csv") if result.exit_code == 0 else None


def write_scan(name, values, spacing, origin=(0, 0, 0)):
    image = SimpleITK.GetImageFromArray(values)
    image.SetSpacing(spacing[::-1])
    image.SetOrigin(origin)
    Path(name).parent.mkdir(exist_ok=True)
    SimpleITK.WriteImage(image, name)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch, request):
    if "data_folder" not in request.fixturenames:
        monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("merge", [False, True])
@pytest.mark.parametrize("dimensions", ["2D", "3D"])
def test_the_digital_phantom(dimensions, merge):
    phantom, options = np.load(DATA / "ibsi_phantom.npz"), {"bin_width": 1, "merge": merge}
    expected = [value for value, _ in reference_values(DATA / "ibsi_reference.csv", dimensions, merge)]
    for descriptor, wanted in (("ibsi", expected), ("glcm", expected[:25])):
        if dimensions == "3D":
            features = describe_volume(phantom["image"], descriptor, mask=phantom["mask"], **options)
        else:
            slices = zip(phantom["image"], phantom["mask"], strict=True)
            features = np.mean([describe(image, descriptor, mask=mask, **options) for image, mask in slices], axis=0)
        assert [float(f"{each:.3g}") for each in features] == wanted


def test_configuration_c_in_one_command(data_folder, tmp_path, monkeypatch):
    folder = data_folder.resolve() / "ibsi"
    monkeypatch.chdir(tmp_path)
    settings = "--descriptor ibsi --voxel-size 2 --param value_range=-1000,400 --param bin_width=25".split()
    _, table = run(folder / "ct.nii.gz", "--labels", folder / "ct_mask.nii.gz", *settings)
    expected, tolerances = np.transpose(list(reference_values(folder / "ct_configuration_c.csv", "3D", False)))
    rounded = np.array([float(f"{each:.3g}") for each in table.loc[0, feature_names("ibsi")]])
    assert (np.abs(rounded - expected) <= tolerances).all()


@given(
    st.lists(st.integers(1, 7), min_size=2, max_size=3), st.sampled_from([1, 3, 9]), st.booleans(), st.integers(0, 99)
)
def test_the_families_match_naive(shape, n_values, merge, seed):
    rng = np.random.default_rng(seed)
    values, mask = rng.integers(0, n_values + 1, shape), rng.random(shape) < 0.9
    values.flat[0] = mask.flat[0] = 1
    options = {"mask": mask, "bin_width": 1, "value_range": (1, 20)}
    describe_any = describe if len(shape) == 2 else describe_volume
    features = describe_any(values, "ibsi", merge=merge, **options)
    assert_allclose(features[25:], naive.ibsi_families(values * mask, mask, merge), rtol=1e-9, atol=1e-9)
    counted = mask & (values > 0)
    assert_allclose(features[:25], naive.glcm(values - 1, values[counted].max(), counted, 1, merge), atol=1e-6)
    assert_allclose(describe_any(values, "glcm", merge=merge, **options), features[:25], atol=1e-6)


def test_each_family_is_its_part_of_the_whole():
    parts = [describe_volume(SCAN, family, mask=BALL, levels=8) for family in PREFIXES]
    assert_allclose(np.concatenate(parts), describe_volume(SCAN, "ibsi", mask=BALL, levels=8), rtol=1e-12)
    assert [name for family in PREFIXES for name in feature_names(family)] == feature_names("ibsi", volume=True)


@pytest.mark.parametrize("bins", [{"levels": 10}, {"bin_width": 30}])
@pytest.mark.parametrize("step", [4, 32])
def test_a_value_range_gives_every_window_the_same_levels(bins, step):
    image, options = samples.GRAVEL[:96, :96] - 1000.0, {"value_range": (-1050, -750)} | bins
    image[40, 40] = 1e6
    windows = dense_features(image.astype(int), "glcm", window=32, step=step, **options)
    lazy = texdesc.dask.dense_features(da.from_array(image, 50), "glcm", window=32, step=step, **options)
    assert_allclose(lazy.compute(), windows, rtol=1e-5)
    top = 32 // step * step + step // 2 - 16
    own = describe(image[top : top + 32, top : top + 32], "glcm", **options)
    assert_allclose(windows[32 // step, 32 // step, :12], own[:12], rtol=0.1)


def test_resampling_is_that_of_the_whole_scan():
    spacing, size = np.array([3, 0.9, 0.9]), 2
    axes = [
        (side - 1) / 2 + (np.arange(count) - (count - 1) / 2) * size / step
        for side, step, count in zip(SCAN.shape, spacing, (18, 9, 10), strict=True)
    ]
    values, mask = (
        ndimage.map_coordinates(each * 1.0, np.meshgrid(*axes, indexing="ij"), order=1, mode="nearest")
        for each in (SCAN + 0.25, BALL)
    )
    options = {"spacing": spacing, "voxel_size": size}
    expected = describe_volume(values, "ibsi", mask=mask >= 0.5)
    assert_allclose(describe_volume(SCAN + 0.25, "ibsi", mask=BALL, **options), expected, rtol=1e-9)
    table = regions_table(SCAN + 0.25, BALL * 7.0, "ibsi", **options)
    assert_allclose([table[name][0] for name in feature_names("ibsi")], expected, rtol=1e-9)
    assert np.isfinite(describe_volume(np.where(BALL, SCAN, np.nan), "ibsi", mask=BALL, **options)).all()


def test_nearly_cubic_voxels_are_left_alone():
    assert_array_equal(describe_volume(SCAN, "glcm", spacing=(1.03, 1, 1)), describe_volume(SCAN, "glcm"))


def test_undefined_features_are_nan_in_a_table():
    labels = BALL * 3
    labels[0, 0, 0] = 1
    table = pd.DataFrame(regions_table(SCAN, labels, "ibsi")).set_index("label")
    assert {name.split("_")[0] for name in table.columns[table.loc[1].isna()]} == {"glcm", "ngtdm"}
    assert table.loc[3].notna().all()
    for options in ({"value_range": (5000, 6000)}, {"spacing": (1, 1, 1), "voxel_size": 4}):
        assert np.isnan(
            [column[0] for column in list(regions_table(SCAN, labels, "ibsi", **options).values())[2:]]
        ).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levels": 32, "bin_width": 25}, "Give only one"),
        ({"value_range": (4, 1)}, "must rise"),
        ({"value_range": 5}, "must be a pair"),
        ({"voxel_size": 2}, "needs the scan's own spacing"),
        ({"voxel_size": 0, "spacing": (1, 1, 1)}, "voxel_size must be"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(ValueError, match=message):
        describe_volume(SCAN, "ibsi", **options)


def test_a_stored_glcm_with_both_levels_and_a_width_opens():
    GLCM(bin_width=25).save("glcm.npz")
    np.savez("glcm.npz", **dict(np.load("glcm.npz")) | {"params": json.dumps({"levels": 32, "bin_width": 25})})
    assert texdesc.load_model("glcm.npz") == GLCM(bin_width=25)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.mha"])
def test_scans_are_read_with_their_spacing_and_labels_must_share_their_grid(name):
    write_scan(name, SCAN, (3, 1, 0.5))
    assert_array_equal(read_volume(name).values, SCAN)
    assert read_volume(name).spacing == (3, 1, 0.5)
    write_scan("labels.nii", BALL * np.float32(2), (3, 1, 0.5))
    assert regions_table(name, "labels.nii")["area"].tolist() == [BALL.sum()]
    write_scan("labels.nii", BALL * np.uint8(2), (3, 1, 0.5), origin=(5, 0, 0))
    with pytest.raises(ValueError, match=rf"labels\.nii is on another grid than {name}"):
        describe_volume(name, mask="labels.nii")


def test_a_folder_of_dicom_files_is_one_volume():
    Path("series").mkdir()
    for z, layer in enumerate(SCAN):
        image = SimpleITK.GetImageFromArray(layer)
        tags = {"0008|0060": "CT", "0020|000e": "1.2.3", "0020|0032": f"0\\0\\{2 * z}", "0020|0037": "1\\0\\0\\0\\1\\0"}
        for tag, value in tags.items():
            image.SetMetaData(tag, value)
        (writer := SimpleITK.ImageFileWriter()).KeepOriginalImageUIDOn()
        writer.SetFileName(f"series/{7 * z % 12}.dcm")
        writer.Execute(image)
    assert_array_equal(read_volume("series").values, SCAN)
    assert run("series", "--volumes", "--descriptor", "glcm")[1]["spacing"].tolist() == ["2 1 1"]
    Path("series/7.dcm").unlink()
    with pytest.raises(ValueError, match="unevenly spaced"):
        read_volume("series")


def test_one_run_has_one_voxel_size_and_records_its_settings():
    for name, spacing in (("a", (2, 0.5, 0.5)), ("b", (1.02, 1, 1)), ("c", (3, 1.3, 1.3))):
        write_scan(f"scans/{name}.nii.gz", SCAN, spacing)
        write_scan(f"labels/{name}_mask.nii.gz", BALL.astype(np.uint8), spacing)
    said, table = run("scans", "--labels", "labels")
    assert "The voxel size is 1." in said
    assert_array_equal(table["resampled_to"], [1, np.nan, 1])
    assert_allclose(table["physical_size"], BALL.sum() * np.array([0.5, 1.02, 5.07]), rtol=1e-6)
    assert table["settings"][0].startswith("glcm(levels=32, bin_width=None")
    assert table["version"][0] == f"texdesc {texdesc.__version__}"
    expected = describe_volume(SCAN, "glcm", mask=BALL, spacing=(2, 0.5, 0.5), voxel_size=1)
    assert_allclose(table.loc[0, feature_names("glcm")].astype(float), expected)
    ignoring = run("scans", "--labels", "labels", "--spacing", "none")[1]
    assert_allclose(ignoring["glcm_contrast"], describe_volume(SCAN, "glcm", mask=BALL)[11])
