import dask.array as da
import numpy as np
import pytest
import samples
from distributed import Client, LocalCluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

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


def test_robust_cells_in_colour():
    colour, options = np.dstack([IMAGE, IMAGE[::-1]]), {"cell_size": 40, "channel_axis": -1}
    assert_array_equal(
        lazy.describe(da.from_array(colour, 50), "robust", **options), texdesc.describe(colour, **options)
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        *[
            (lambda name=name: lazy.describe(IMAGE, name), "whole image")
            for name in ("robust", "clbp", "brint", "mrelbp")
        ],
        (lambda: lazy.map_codes(texdesc.clbp, IMAGE), "not 'clbp'"),
        (lambda: lazy.map_codes(texdesc.rambp, IMAGE, window=4), "window must be odd"),
        (lambda: lazy.map_codes(texdesc.lbp, da.zeros((9, 9, 3))), "array must be 2-D"),
        (lambda: lazy.describe(IMAGE, "lbp", mask=IMAGE), "no parameter 'mask'"),
        (lambda: lazy.describe(da.ma.masked_equal(da.from_array(IMAGE, 50), 0), "lbp").compute(), "masked array"),
        (lambda: lazy.map_codes(texdesc.lbp, np.ma.masked_equal(IMAGE, 0)).compute(), "masked array"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_on_a_cluster():
    array, images = da.from_array(IMAGE, 50), [samples.GRAVEL[i:] for i in range(9)]
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        assert_array_equal(lazy.map_codes(texdesc.rambp, array).compute(), texdesc.rambp(IMAGE))
        assert_array_equal(lazy.describe(array, "rambp").compute(), texdesc.describe(IMAGE, "rambp"))
        remote = texdesc.describe_many(images, "rambp", executor=client.get_executor())
    assert_array_equal(remote, texdesc.describe_many(images, "rambp"))
