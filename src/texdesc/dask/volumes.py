"""Feature vectors of volumes that do not fit in memory."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np

from .._engine import threads
from .._engine.voxels import Slab, Stretch, check_spacing, stretched_shape
from .._shared.types import Array
from .._shared.validation import check_mask, check_volume
from ..features.extractor import make_extractor
from ..features.volumes import describe_by, volume_feature_names
from .arrays import as_dask, as_mask, stand_in

_VOXELS_A_SLAB = 2**25
_CHUNK_SIDE = 128  # For an array that has no chunks yet.


def describe_volume(
    array: Any, descriptor: Any = "robust", *, mask: Any = None, spacing: Sequence[float] | None = None, **params: Any
) -> Any:
    """Describe a volume lazily, slab by slab. The result equals that of `texdesc.describe_volume`, up to rounding.

    Each slab reads the chunks that it crosses, and the three planes need slabs across each axis. So cubic chunks are
    the quickest. With both a mask and a `spacing`, the interpolation starts at the volume's corner and not the mask's,
    which changes the result a little.

    Parameters
    ----------
    array, mask : (Z, Y, X) dask.array.Array or array_like
        A memory map is not loaded.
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
    runner = _Lazy(volume, None if mask is None else as_mask(mask, volume.shape, _CHUNK_SIDE))
    vector = describe_by(runner, chosen, stretch)
    return da.from_delayed(vector, (len(volume_feature_names(chosen)),), np.float64)


class _Lazy(NamedTuple):
    values: Any
    mask: Any

    def thickness(self, axis: int, stretch: Stretch) -> int:
        shape = stretched_shape(self.values.shape, stretch)
        return max(_VOXELS_A_SLAB * shape[axis] // math.prod(shape), 1)

    def map(self, function: Callable[..., Any], slabs: Sequence[Slab], *args: Any) -> list[Any]:
        reader, shared = _opaque(_Reader(*self)), list(map(_opaque, args))
        return [dask.delayed(_work_on)(reader, function, _opaque(slab), *shared) for slab in slabs]

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        return dask.delayed(function)(*args)


def _opaque(value: Any) -> Any:
    """Dask would take a dataclass apart and build it anew, without what it has learnt."""
    return dask.delayed(value, traverse=False)


class _Reader:
    """Reads a slab within its task. If slabs shared their chunks in the graph, all of those would stay in memory."""

    def __init__(self, values: Any, mask: Any) -> None:
        self.values, self.mask = values, mask

    def __dask_tokenize__(self) -> Any:
        return self.values.name, getattr(self.mask, "name", None)

    def read(self, slab: Slab) -> tuple[Array, Array | None]:
        values = check_volume(self.values[slab.source].compute(scheduler="sync"), "array")
        if self.mask is None:
            return values, None
        return values, check_mask(self.mask[slab.source].compute(scheduler="sync"), values.shape, may_be_blank=True)


def _work_on(reader: _Reader, function: Callable[..., Any], slab: Slab, *args: Any) -> Any:
    with threads.limit(1):  # Dask has the threads.
        return function(slab, *reader.read(slab), *args)
