"""Users' arrays as checked Dask arrays."""

from typing import Any

import dask.array as da
import numpy as np

from .._engine.plan import CellSize
from .._shared.types import Array
from .._shared.validation import check_image, check_numbers
from ..descriptors import Descriptor, Function

_CHUNK_SIDE = 2048  # For an array that has no chunks yet.


class _Uncopied:
    """An array that Dask can only slice. Given the array itself, it would copy it, and so load a memory map."""

    def __init__(self, array: Array) -> None:
        self._array, self.shape, self.dtype, self.ndim = array, array.shape, array.dtype, array.ndim

    def __getitem__(self, part: Any) -> Array:
        return np.asarray(self._array[part])


def as_dask(array: Any, name: str, side: int = _CHUNK_SIDE) -> Any:
    if not isinstance(array, da.Array):
        is_lazy = hasattr(array, "chunks") and not isinstance(array, np.ndarray)
        array = (
            da.asanyarray(array) if is_lazy else da.from_array(_Uncopied(check_numbers(array, name)), side, name=False)
        )
    if np.isnan(array.shape).any():
        raise ValueError(f"{name} has chunks of unknown size. Call {name}.compute_chunk_sizes() first.")
    return array


def as_image(array: Any, channel_axis: int | None = None) -> Any:
    """A grey image, or one with its channels last."""
    image = as_dask(array, "array")
    if channel_axis is not None:
        if image.ndim != 3:
            raise ValueError(f"With channel_axis, array must be 3-D, but it has shape {image.shape}.")
        image = da.moveaxis(image, channel_axis, -1).rechunk({2: -1})
    check_image(stand_in(image if channel_axis is None else image[..., 0]), "array")
    return image


def stand_in(array: Any) -> Array:
    """An array of the same shape and dtype, for checks that must read nothing."""
    return np.broadcast_to(np.zeros((), array.dtype), array.shape)


def as_mask(mask: Any, shape: tuple[int, ...], side: int = _CHUNK_SIDE) -> Any:
    if (mask := as_dask(mask, "mask", side)).shape != shape:
        raise ValueError(f"mask has shape {mask.shape}, but must have the image's shape, {shape}.")
    return mask


def count_features(descriptor: Descriptor, image: Any, cell_size: CellSize | None) -> int:
    if not isinstance(descriptor, Function):
        return len(descriptor.feature_names())
    # Only a call tells a function's length.
    sample = np.random.default_rng(0).integers(0, 100, (*(cell_size or (128, 128)), *image.shape[2:]))
    return len(descriptor.apply(sample.astype(image.dtype), None))
