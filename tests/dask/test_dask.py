import copy
import types
import weakref

import cloudpickle
import dask
import dask.array as da
import numpy as np
import pytest
import samples
import tifffile
import zarr
from distributed import Client, LocalCluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import texdesc
from texdesc import dask as lazy

IMAGE = texdesc.noise.salt_and_pepper(samples.GRAVEL[:90, :130], 0.3, rng=0)
CHUNKS = st.sampled_from([(7, 9), (45, 64), (89, 129), -1, ((1, 88, 1), (60, 3, 67))])
CALLS = [
    (texdesc.rambp, {}),
    (texdesc.rambp, {"variant": "matlab"}),
    (texdesc.rambp, {"window": 9, "max_window": 7}),
    (texdesc.rambp, {"radius": 100}),
    (texdesc.bdnd, {"window": 31}),
    (texdesc.lbp, {"n_points": 24, "radius": 2.5}),
    (texdesc.lbp, {"method": "var", "mode": "constant"}),
    (texdesc.mbp, {"mapping": "riu2"}),
    (texdesc.ambp, {"max_window": 9}),
]


@pytest.mark.parametrize(("function", "params"), CALLS)
@given(
    chunks=CHUNKS,
    convert=st.sampled_from(
        [np.array, lambda image: np.float32(image / 255), lambda image: image * np.int32(99) - 9999]
    ),
)
def test_codes_are_identical_whatever_the_chunks(function, params, chunks, convert):
    image = convert(IMAGE)
    image[0, 0] = image.mean()  # One chunk may now take another path than the rest.
    codes = lazy.map_codes(function, da.from_array(image, chunks), **params)
    assert codes.dtype == function(image, **params).dtype
    assert_array_equal(codes.compute(scheduler="sync"), function(image, **params))


@given(
    CHUNKS,
    st.sampled_from([None, 8, (50, 20)]),
    st.sampled_from([("rambp", {}), ("lbp", {"radii": (1, 3.5)}), ("ambp", {})]),
)
def test_features_are_identical_whatever_the_chunks(chunks, cell_size, descriptor):
    name, params = descriptor
    features = lazy.describe(da.from_array(IMAGE, chunks), name, cell_size=cell_size, **params)
    expected = texdesc.describe(IMAGE, name, cell_size=cell_size, **params)
    assert features.shape == expected.shape
    assert_array_equal(features.compute(scheduler="sync"), expected)


@pytest.mark.parametrize("name", samples.DESCRIPTORS)
@pytest.mark.parametrize("cell_size", [None, 40])
@pytest.mark.parametrize("dtype", ["u1", "masked f4"])
def test_every_descriptor_equals_its_result_in_memory(name, cell_size, dtype):
    descriptor = copy.copy(samples.DESCRIPTORS[name])
    descriptor.block_shape = (64, 64)
    image, mask = samples.GRAVEL[:150, :330], None
    if dtype != "u1":
        mask = (ndimage.gaussian_filter(image * 1.0, 6) > 122) & (np.indices(image.shape).sum(axis=0) > 90)
        image = np.where(mask, image, np.nan).astype(np.float32)
        image[140, 320], mask[140, 320] = 0.5, True  # Only one chunk is truly of floats.
    features = lazy.describe(da.from_array(image, 70), descriptor, mask=mask, cell_size=cell_size)
    expected = texdesc.describe(image, descriptor, mask=mask, cell_size=cell_size)
    assert features.shape == expected.shape
    assert_allclose(features.compute(scheduler="sync"), expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    ("function", "params"), [(texdesc.clbp, {"radius": 2}), (texdesc.brint, {}), (texdesc.mrelbp, {"radius": 4})]
)
def test_codes_that_need_the_whole_image(function, params):
    image = np.tile(samples.GRAVEL, (2, 5))[:600, :2200].astype(np.int32) - 99
    codes = lazy.map_codes(function, da.from_array(image, (300, 1000)), **params)
    assert_array_equal(dask.compute(*codes), function(image, **params))


@pytest.mark.parametrize("mask", [None, np.pad(np.tri(60, 100), 15)])
def test_a_lone_chunk_is_read_once(mask):
    reads = []
    image = da.from_array(IMAGE, -1).map_blocks(lambda chunk: reads.append(1) or chunk, meta=IMAGE[:0, :0], dtype="u1")
    assert_array_equal(lazy.describe(image, mask=mask).compute(), texdesc.describe(IMAGE, mask=mask))
    assert len(reads) == 1


@pytest.mark.parametrize("cell_size", [None, 40])
def test_joined_descriptors_and_functions(cell_size):
    joined = ["clbp", lambda image: [image.mean(), -image.std()]]
    expected = texdesc.describe(IMAGE, joined, cell_size=cell_size, mask=IMAGE > 0)
    assert_array_equal(lazy.describe(da.from_array(IMAGE, 50), joined, cell_size=cell_size, mask=IMAGE > 0), expected)


@pytest.mark.parametrize(
    "options",
    [
        None,
        {},
        {"byteorder": ">"},
        {"compression": "zlib", "rowsperstrip": 7},
        {"tile": (32, 48), "planarconfig": "separate"},
    ],
)
@pytest.mark.parametrize("image", [IMAGE * np.uint16(99), np.dstack([IMAGE, IMAGE[::-1], ~IMAGE])], ids=["grey", "rgb"])
def test_reading_a_file_in_chunks(tmp_path, options, image):
    if options is None:
        np.save(path := tmp_path / "a.npy", image)
    elif image.ndim == 3 and "planarconfig" in options:
        tifffile.imwrite(path := tmp_path / "a.tif", np.moveaxis(image, -1, 0), photometric="rgb", **options)
    else:
        tifffile.imwrite(path := tmp_path / "a.tif", image, **options | {"planarconfig": None})
    assert_array_equal(lazy.from_file(path, (40, 50)).compute(), image, strict=True)


def test_a_memory_map_is_not_copied(tmp_path):
    np.save(tmp_path / "a.npy", IMAGE)
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r+")
    features = lazy.describe(mapped, "lbp")
    mapped[:] = 0
    assert features.compute()[255] == 1


def test_robust_cells_in_color():
    color, options = np.dstack([IMAGE, IMAGE[::-1]]), {"cell_size": 40, "channel_axis": -1}
    assert_array_equal(lazy.describe(da.from_array(color, 50), "robust", **options), texdesc.describe(color, **options))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lazy.map_codes(texdesc.restore, IMAGE), "not 'restore'"),
        (lambda: lazy.describe(IMAGE, "vz_patch"), "must be fitted"),
        (lambda: lazy.map_codes(texdesc.rambp, IMAGE, window=4), "window must be odd"),
        (lambda: lazy.map_codes(texdesc.lbp, da.zeros((9, 9, 3))), "array must be 2-D"),
        (lambda: lazy.describe(IMAGE, "lbp", mask=IMAGE * 0), "mask is empty"),
        (lambda: lazy.describe(IMAGE, "lbp", mask=IMAGE.T), "mask has shape"),
        (lambda: lazy.describe(da.ma.masked_equal(da.from_array(IMAGE, 50), 0), "lbp").compute(), "masked array"),
        (lambda: lazy.map_codes(texdesc.lbp, np.ma.masked_equal(IMAGE, 0)).compute(), "masked array"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_on_a_cluster(tmp_path):
    array, images = da.from_array(IMAGE, 50), [samples.GRAVEL[i:] for i in range(9)]
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        assert_array_equal(lazy.map_codes(texdesc.rambp, array).compute(), texdesc.rambp(IMAGE))
        assert_array_equal(lazy.describe(array, "rambp").compute(), texdesc.describe(IMAGE, "rambp"))
        assert_allclose(lazy.describe(array).compute(), texdesc.describe(IMAGE))
        held = []  # While the cluster holds a result, it would reuse it for an equal call.
        executor = types.SimpleNamespace(submit=lambda *call: held.append(client.submit(*call)) or held[-1])
        for image in (IMAGE, ~IMAGE):
            tifffile.imwrite(path := tmp_path / "a.tif", image)
            assert_array_equal(
                texdesc.describe_many([path], "lbp", executor=executor)[0], texdesc.describe(image, "lbp")
            )
        remote = texdesc.describe_many(images, "rambp", executor=client.get_executor())
    assert_array_equal(remote, texdesc.describe_many(images, "rambp"))


class CountingStore:
    """What Zarr and h5py arrays offer."""

    def __init__(self, shape, chunks):
        self.shape, self.chunks, self.ndim, self.dtype, self.reads = shape, chunks, len(shape), np.dtype("u1"), []

    def __getitem__(self, part):
        self.reads.append((values := np.broadcast_to(np.uint8(7), self.shape)[part]).size)
        return values.copy()


@pytest.mark.parametrize("wrap", [lambda store: store, lambda store: da.from_array(store, 1024, name=False)])
@pytest.mark.parametrize("chunks", [(500, 500), None])
def test_a_store_is_read_in_parts_and_about_once(wrap, chunks):
    store = CountingStore((6000, 6000), chunks)
    assert lazy.describe(wrap(store), "lbp").compute(scheduler="sync")[255] == 1
    assert max(store.reads) < 3100**2
    assert sum(store.reads) < 1.01 * 6000**2


ALIVE = {"now": 0, "most": 0}


def counted_chunk(block_id=None):
    weakref.finalize(chunk := np.zeros((128, 1024), np.uint8), lambda: ALIVE.update(now=ALIVE["now"] - 1))
    ALIVE.update(now=ALIVE["now"] + 1, most=max(ALIVE["most"], ALIVE["now"] + 1))
    return chunk


@pytest.mark.parametrize("n_columns", [12, 36])
def test_the_chunks_in_memory_do_not_grow_with_the_image(n_columns):
    ALIVE["most"] = 0
    image = da.map_blocks(counted_chunk, chunks=((128,) * 12, (1024,) * n_columns), meta=np.empty((0, 0), "u1"))
    lazy.describe(image, "lbp").compute(scheduler="sync")
    assert 0 < ALIVE["most"] <= 36


@pytest.mark.parametrize("view", [np.s_[:], np.s_[7:, 5:80], np.s_[::-2, ::3]])
def test_a_cluster_gets_a_memory_map_as_its_path(tmp_path, view):
    np.save(tmp_path / "a.npy", np.asfortranarray(image := np.tile(IMAGE, (9, 9)).astype(">u2")))
    features = lazy.describe(np.load(tmp_path / "a.npy", mmap_mode="r")[view], "lbp")
    assert len(cloudpickle.dumps(dict(features.dask))) < 20_000
    assert_array_equal(features.compute(), texdesc.describe(image[view], "lbp"))


@pytest.mark.parametrize(("descriptor", "spacing"), [("glcm", (3, 0.7, 0.7)), ("lbp", (2, 1, 1))])
def test_a_volume_with_a_mask_and_a_spacing(descriptor, spacing):
    volume = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(20, 32, 32)), 0.6)
    options = {"mask": np.pad(np.ones((5, 20, 20)), ((3, 12), (6, 6), (7, 5))), "spacing": spacing}
    features = lazy.describe_volume(da.from_array(volume, (1, 32, 32)), descriptor, **options)
    assert_allclose(features.compute(), texdesc.describe_volume(volume, descriptor, **options), rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize("has_mask", [False, True])
def test_dense_robust_repairs_as_in_memory(has_mask):
    image = np.tile(samples.GRAVEL, (1, 3))[:200]
    image = texdesc.noise.salt_and_pepper(texdesc.noise.gaussian_noise(image, 15, rng=0), 0.3, rng=0)
    options = {"step": 16, "mask": np.hypot(*np.ogrid[-100:100, -700:836]) > 60 if has_mask else None}
    features = lazy.dense_features(da.from_array(image, 300), **options)
    assert_allclose(features.compute(), texdesc.dense_features(image, **options), atol=1e-6)


def test_stores_and_persisted_arrays_on_a_cluster_of_processes(tmp_path):
    image, volume = np.tile(samples.GRAVEL, (2, 9)), samples.GRAVEL.reshape(64, 64, 64)
    stored = zarr.open_array(str(tmp_path / "a.zarr"), mode="w", shape=image.shape, chunks=(300, 300), dtype="u1")
    stored[:] = image
    np.save(tmp_path / "a.npy", image)
    tifffile.imwrite(tmp_path / "a.tif", image, tile=(256, 256), compression="zlib")
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster),
    ):
        sources = [stored, da.from_zarr(stored), da.from_zarr(stored) + 0, da.from_array(image, 300).persist()]
        for source in (*sources, np.load(tmp_path / "a.npy", mmap_mode="r"), lazy.from_file(tmp_path / "a.tif")):
            assert_array_equal(lazy.describe(source, "clbp").compute(), texdesc.describe(image, "clbp"))
        for name in ("glcm", "lbp"):
            features = lazy.describe_volume(da.from_array(volume, 20).persist(), name)
            assert_allclose(features.compute(), texdesc.describe_volume(volume, name))


def test_chunks_agree_on_which_pixels_are_too_far_to_set_the_levels_of_glcm():
    image = np.random.default_rng(0).integers(100, 900, (200, 240)).astype(np.uint16)
    image[::70, ::90] = 65535
    lazy = texdesc.dask.dense_features(da.from_array(image, 64), "glcm").compute()
    np.testing.assert_allclose(lazy, texdesc.dense_features(image, "glcm"), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("most_pixels", [0, 2**24])
def test_a_modest_image_is_repaired_once_for_all_passes(most_pixels, monkeypatch):
    repaired = []

    class Counting(texdesc.descriptors.Robust):
        block_shape = (64, 64)

        def repair(self, blank, image, inside):
            repaired.append(1)
            return super().repair(blank, image, inside)

    monkeypatch.setattr("texdesc.dask.chunks._MOST_PIXELS_TO_KEEP", most_pixels)
    image = texdesc.noise.gaussian_noise(samples.GRAVEL[:128, :128], 20, rng=0)
    features = lazy.describe(da.from_array(image, 64), Counting()).compute(scheduler="sync")
    assert len(repaired) == (4 if most_pixels else 16)
    assert_array_equal(features, texdesc.describe(image, Counting()))
