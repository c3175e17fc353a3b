"""Feature vectors of volumes that do not fit in memory."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from .._engine import threads
from .._engine.voxels import Slab, Stretch, check_spacing, stretched_shape
from .._features.extractor import make_extractor
from .._features.volumes import describe_by, volume_feature_names
from .._shared.types import Array
from .._shared.validation import check_mask, check_volume
from .arrays import as_dask, as_mask, stand_in
from .reading import Reader

_VOXELS_A_SLAB = 2**25
_CHUNK_SIDE = 128  # For an array that has no chunks yet.


def describe_volume(
    array: Any, descriptor: Any = "robust", *, mask: Any = None, spacing: Sequence[float] | None = None, **params: Any
) -> Any:
    """Describe a volume lazily, slab by slab. The result equals that of `texdesc.describe_volume`, up to rounding.

    Each slab reads the chunks that it crosses, and the three planes need slabs across each axis. So cubic chunks are
    the quickest.

    Parameters
    ----------
    array, mask : (Z, Y, X) dask.array.Array or array_like
        A memory map is not loaded. The mask is read at once, to find its bounding box.
    descriptor, spacing, **params : optional
        As in `texdesc.describe_volume`.

    Returns
    -------
    features : (n_features,) dask.array.Array

    Examples
    --------
    >>> describe_volume(da.zeros((2000, 2000, 2000), dtype=np.uint8, chunks=250), "glcm").shape
    (25,)
    """
    chosen, stretch = make_extractor(descriptor, params).descriptor, check_spacing(spacing)
    volume = as_dask(array, "array", _CHUNK_SIDE)
    check_volume(stand_in(volume), "array")
    runner = _Lazy(volume, None)
    if mask is not None:
        region = as_mask(mask, volume.shape, _CHUNK_SIDE)
        layers = dask.compute(*(region.any(axis=others) for others in ((1, 2), (0, 2), (0, 1))))
        box = tuple(
            slice(found[0], found[-1] + 1)
            for found in (np.flatnonzero(check_mask(each, each.shape)) for each in layers)
        )
        runner = _Lazy(volume[box], region[box])
    vector = describe_by(runner, chosen, stretch)
    features = da.from_delayed(vector, (len(volume_feature_names(chosen)),), np.float64)
    # Delayed calls keep only the keys of persisted chunks, and a cluster drops those that nothing else holds.
    graph = HighLevelGraph.merge(features.dask, *(each.dask for each in runner if each is not None))
    return da.Array(graph, features.name, features.chunks, meta=features)


class _Lazy(NamedTuple):
    values: Any
    mask: Any

    def thickness(self, axis: int, stretch: Stretch) -> int:
        shape = stretched_shape(self.values.shape, stretch)
        return max(_VOXELS_A_SLAB * shape[axis] // math.prod(shape), 1)

    def map(self, function: Callable[..., Any], slabs: Sequence[Slab], *args: Any) -> list[Any]:
        parts, shared = [_parts_of(each, slabs) for each in self], list(map(_opaque, args))
        return [
            dask.delayed(_work_on)(function, _opaque(slab), *own, *shared)
            for slab, *own in zip(slabs, *parts, strict=True)
        ]

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        return dask.delayed(function)(*args)


def _opaque(value: Any) -> Any:
    """Dask would take a dataclass apart and build it anew, without what it has learnt."""
    return dask.delayed(value, traverse=False)


def _parts_of(array: Any, slabs: Sequence[Slab]) -> list[Any]:
    if array is None:
        return [None] * len(slabs)
    if (reader := Reader(array)).shares_chunks:
        return [array[slab.source].rechunk(-1).to_delayed(optimize_graph=False).item() for slab in slabs]
    shared = _opaque(reader)
    return [dask.delayed(Reader.read)(shared, slab.source) for slab in slabs]


def _work_on(function: Callable[..., Any], slab: Slab, values: Array, mask: Array | None, *args: Any) -> Any:
    values = check_volume(values, "array")
    with threads.limit(1):  # Dask has the threads.
        return function(
            slab, values, None if mask is None else check_mask(mask, values.shape, may_be_blank=True), *args
        )
