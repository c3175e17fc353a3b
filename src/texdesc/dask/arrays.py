"""Users' arrays as checked Dask arrays."""

import functools
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._engine import threads
from .._engine.boxes import Box, round_up
from .._engine.masks import box_of_lines
from .._engine.plan import CellSize
from .._features.extractor import Extractor
from .._features.views import View, repair_block_shape, repaired_grey, views_of
from .._shared.types import Array
from .._shared.validation import check_image, check_mask, check_numbers, refuse_masked
from ..descriptors import Descriptor
from ..io.picture import Picture
from ..io.sources import is_encoded, picture_of_array, read_if_mask_file, read_picture
from .reading import MappedFile, Store

_CHUNK_SIDE = 2048  # For an array that has no chunks yet.


def as_dask(array: Any, name: str, side: int = _CHUNK_SIDE) -> Any:
    if hasattr(array, "__dask_graph__") and array.__dask_graph__() is not None:
        array = da.asanyarray(array)
    elif hasattr(array, "chunks"):  # As Zarr and HDF5 arrays have.
        sides = [round_up(side, own) for own in array.chunks or [1] * array.ndim]
        array = from_store(Store(array), sides)
    else:
        checked = check_numbers(array, name)
        array = from_store(MappedFile.of(checked) or Store(checked), side)
    if np.isnan(array.shape).any():
        raise ValueError(f"{name} has chunks of unknown size. Call {name}.compute_chunk_sizes() first.")
    return array


def from_store(store: Any, sides: Any) -> Any:
    meta = np.empty((0,) * store.ndim, store.dtype.newbyteorder("="))
    return da.from_array(store, sides, name=False, fancy=False, meta=meta)


def as_image(array: Any) -> Any:
    """A grey image."""
    image = as_dask(array, "array")
    check_image(stand_in(image), "array")
    return image


def as_lazy_picture(source: Any, mask: Any, channel_axis: int | None) -> Picture:
    """As `read_picture`, with Dask arrays for its pixels and its mask."""
    if is_encoded(source):
        picture = read_picture(source)
        picture = picture._replace(pixels=as_dask(picture.pixels, "array"))
    else:
        array = as_dask(source, "array")
        check_numbers(stand_in(array), "array")
        picture = picture_of_array(array, channel_axis)
    shape, masks = picture.pixels.shape[:2], (read_if_mask_file(mask), picture.mask)
    given = [as_mask(each, shape) for each in masks if each is not None]
    selected = da.logical_and(*given) if len(given) > 1 else next(iter(given), None)
    return picture._replace(
        pixels=picture.pixels.rechunk(dict.fromkeys(range(2, picture.pixels.ndim), -1)), mask=selected
    )


def find_bounding_box(picture: Picture) -> Box:
    """That of its mask, which is read for this."""
    if picture.mask is None:
        return Box(0, 0, *picture.pixels.shape[:2])
    has_row, has_column = dask.compute(picture.mask.any(axis=1), picture.mask.any(axis=0))
    return box_of_lines(check_mask(has_row, has_row.shape), has_column)


def lazy_views(picture: Picture, extractor: Extractor) -> list[View]:
    return views_of(picture, extractor.descriptor, extractor.by_channel, _lazy_grey)


def _lazy_grey(picture: Picture, is_repaired: bool) -> Any:
    """As `grey_of`, from the same blocks."""
    picture.check_has_grey()
    pixels, mask, template = picture.pixels, picture.mask, picture.with_depth()._replace(pixels=None, mask=None)
    if is_repaired:
        region, chunks = find_bounding_box(picture), []
        for span, step, side in zip(region.slices, repair_block_shape(region), pixels.shape, strict=False):
            edges = {*range(0, span.start, step), *range(span.start, span.stop, step), *range(span.stop, side, step)}
            chunks.append(tuple(np.diff([*sorted(edges), side]).tolist()))
        pixels = pixels.rechunk((*chunks, -1))
    masks = [mask.rechunk(pixels.chunks[:2])[..., None]] if is_repaired and mask is not None else []
    convert = functools.partial(_grey_of_chunk, template, is_repaired)
    return da.map_blocks(convert, pixels, *masks, drop_axis=2, dtype=pixels.dtype, meta=np.empty((0, 0), pixels.dtype))


def _grey_of_chunk(template: Picture, is_repaired: bool, pixels: Array, mask: Array | None = None) -> Array:
    refuse_masked(pixels, "array")
    chunk = template._replace(pixels=pixels, mask=None if mask is None else mask[..., 0] != 0)
    with threads.limit(1):  # Dask has the threads.
        return repaired_grey(chunk) if is_repaired else chunk.in_grey().pixels


def stand_in(array: Any) -> Array:
    """An array of the same shape and dtype, for checks that must read nothing."""
    return np.broadcast_to(np.zeros((), array.dtype), array.shape)


def as_mask(mask: Any, shape: tuple[int, ...], side: int = _CHUNK_SIDE) -> Any:
    if (mask := as_dask(mask, "mask", side)).shape != shape:
        raise ValueError(f"mask has shape {mask.shape}, but must have the image's shape, {shape}.")
    return mask


def count_features(descriptor: Descriptor, image: Any, cell_size: CellSize | None) -> int:
    if descriptor.has_fixed_length:
        return descriptor.n_features
    # Only a call tells a function's length.
    sample = np.random.default_rng(0).integers(0, 100, (*(cell_size or (128, 128)), *image.shape[2:]))
    return len(descriptor.apply(sample.astype(image.dtype), None))
