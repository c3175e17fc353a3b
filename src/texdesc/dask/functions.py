"""Code maps and feature vectors of Dask arrays."""

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._engine import threads
from .._engine.blocks import assemble
from .._engine.boxes import Box
from .._engine.masks import box_of_lines
from .._engine.plan import CellSize, count_cells
from .._shared.types import Array
from .._shared.validation import check_image, check_mask, check_numbers
from ..descriptors import AMBP, BRINT, MBP, MRELBP, RAMBP, Descriptor, Function
from ..descriptors.brint import brint
from ..descriptors.clbp import CLBPMaps, clbp
from ..descriptors.lbp import LBPMap, lbp
from ..descriptors.mbp import ambp, mbp
from ..descriptors.mrelbp import mrelbp
from ..descriptors.rambp.descriptor import Classification
from ..descriptors.rambp.functions import bdnd, rambp
from ..features.extractor import Extractor, make_extractor
from .chunks import Chunk, ChunkedImage, Knowledge, rechunked

_CODERS: dict[Any, Any] = {
    rambp: RAMBP,
    bdnd: Classification,
    lbp: LBPMap,
    mbp: MBP,
    ambp: AMBP,
    clbp: CLBPMaps,
    brint: BRINT,
    mrelbp: MRELBP,
}
_CHUNK_SIDE = 2048  # For an array that has no chunks yet.


def map_codes(function: Callable[..., Any], array: Any, **params: Any) -> Any:
    """Compute a code map lazily. Every pixel equals the in-memory result, whatever the chunks.

    Parameters
    ----------
    function : {rambp, bdnd, lbp, mbp, ambp, clbp, brint, mrelbp}
        The function itself. The last three read the whole image for its means, even if you compute only a part.
    array : (M, N) dask.array.Array or array_like
        A grey image. Chunks thinner than the function's reach are merged.
    **params
        The function's parameters.

    Returns
    -------
    codes : (M, N) dask.array.Array
        Or a tuple of them, as the function gives.

    Examples
    --------
    >>> from skimage.data import gravel
    >>> codes = map_codes(rambp, da.from_array(gravel(), chunks=200), radius=6)
    >>> np.array_equal(codes.compute(), rambp(gravel(), radius=6))
    True
    """
    if not callable(function) or function not in _CODERS:
        names = ", ".join(each.__name__ for each in _CODERS)
        raise ValueError(f"function must be one of texdesc's {names}, not {getattr(function, '__name__', function)!r}.")
    compute = functools.partial(function, **{"workers": 1} | params)  # Dask has the threads.
    sample = compute(np.zeros((1, 1), np.uint8))  # This checks the parameters now, and gives the dtypes.
    arguments = inspect.signature(function).bind(None, **params)
    arguments.apply_defaults()
    coder = _CODERS[function](
        **{key: value for key, value in arguments.arguments.items() if key not in ("image", "workers")}
    )
    if not coder.plan.surveys:
        image, depth = rechunked(_as_image(array), coder.halo, (1, 1))
        return image.map_overlap(compute, depth=depth, boundary="none", meta=sample[:0, :0], dtype=sample.dtype)

    chunked = ChunkedImage(coder, _as_image(array), None, None)
    maps, shapes = chunked.map(_code_maps), [chunk.box[2:] for chunk in chunked.chunks]
    return type(sample)(
        *(_mosaic([each[i] for each in maps], shapes, chunked.shape, part.dtype) for i, part in enumerate(sample))
    )


def _code_maps(chunk: Chunk, pixels: Array, mask: None, knowledge: Knowledge) -> list[Array]:
    coder: Any = chunk.descriptor
    blocks = {block.box.relative_to(chunk.box): block for block in chunk.blocks(pixels, mask, knowledge)}
    return [codes[0] for codes in assemble(lambda box: coder.code_maps(blocks.pop(box)), list(blocks), 0)]


def describe(
    array: Any,
    descriptor: Any = "robust",
    *,
    mask: Any = None,
    cell_size: int | tuple[int, int] | None = None,
    channel_axis: int | None = None,
    **params: Any,
) -> Any:
    """Describe an image lazily, chunk by chunk. The result equals that of `texdesc.describe`.

    That is exact for the binary patterns, and holds up to rounding for the others.

    Parameters
    ----------
    array : (M, N) dask.array.Array or array_like
        A grey image, or a 3-D one with `channel_axis`. A memory map is not loaded.
    descriptor : str, Descriptor or callable, optional
        As in `texdesc.describe`. Each of its surveys reads the image once more. A plain function cannot work in
        parts, so without `cell_size` it gets the whole image.
    mask : (M, N) dask.array.Array or array_like, optional
        As in `texdesc.describe`. Without `cell_size` it is read at once, to find its bounding box.
    cell_size, channel_axis, **params : optional
        As in `texdesc.describe`.

    Returns
    -------
    features : (n_features,) or (rows, columns, n_features) dask.array.Array

    Examples
    --------
    >>> describe(da.zeros((3000, 3000), dtype=np.uint8, chunks=1000), "lbp", method="uniform").compute()
    array([0., 0., 0., 0., 0., 0., 0., 0., 1., 0.])
    """
    extractor = make_extractor(descriptor, params, cell_size, channel_axis)
    extractor.descriptor.check_fitted()
    image = _as_image(array, extractor.channel_axis)
    count_cells(image.shape, extractor.cell_size)
    if mask is not None:
        mask = _as_mask(mask, image.shape[:2])
        if extractor.cell_size is None:
            has_row, has_column = dask.compute(mask.any(axis=1), mask.any(axis=0))
            check_mask(has_row, has_row.shape)
            box = box_of_lines(has_row, has_column).slices
            image, mask = image[box], mask[box]
    grids = [_describe_member(member, image, mask, extractor.cell_size) for member in extractor.members]
    grid = extractor.join(grids, extractor.descriptor)
    return grid if extractor.cell_size else grid[0, 0]


class _Uncopied:
    """An array that Dask can only slice. Given the array itself, it would copy it, and so load a memory map."""

    def __init__(self, array: Array) -> None:
        self._array, self.shape, self.dtype, self.ndim = array, array.shape, array.dtype, array.ndim

    def __getitem__(self, part: Any) -> Array:
        return np.asarray(self._array[part])


def _as_dask(array: Any, name: str) -> Any:
    if not isinstance(array, da.Array):
        is_lazy = hasattr(array, "chunks") and not isinstance(array, np.ndarray)
        array = (
            da.asanyarray(array)
            if is_lazy
            else da.from_array(_Uncopied(check_numbers(array, name)), _CHUNK_SIDE, name=False)
        )
    if np.isnan(array.shape).any():
        raise ValueError(f"{name} has chunks of unknown size. Call {name}.compute_chunk_sizes() first.")
    return array


def _as_image(array: Any, channel_axis: int | None = None) -> Any:
    """A grey image, or one with its channels last."""
    image = _as_dask(array, "array")
    if channel_axis is not None:
        if image.ndim != 3:
            raise ValueError(f"With channel_axis, array must be 3-D, but it has shape {image.shape}.")
        image = da.moveaxis(image, channel_axis, -1)
    check_image(
        np.broadcast_to(np.zeros((), image.dtype), image.shape[: 2 if channel_axis is not None else None]), "array"
    )
    return image


def _as_mask(mask: Any, shape: tuple[int, ...]) -> Any:
    mask = _as_dask(mask, "mask")
    if mask.shape != shape:
        raise ValueError(f"mask has shape {mask.shape}, but must have the image's shape, {shape}.")
    return mask.map_blocks(lambda part: check_mask(part, part.shape, may_be_blank=True), meta=np.empty((0, 0), bool))


def _describe_member(descriptor: Descriptor, image: Any, mask: Any, cell_size: CellSize | None) -> Any:
    """The features, with axes (row of cells, column of cells, feature)."""
    is_function = isinstance(descriptor, Function)
    if image.ndim == 3 and not is_function:
        channels = [_describe_member(descriptor, image[..., k], mask, cell_size) for k in range(image.shape[-1])]
        return Extractor.join(channels, descriptor)
    if is_function or (cell_size and descriptor.isolates_cells):
        return _describe_isolated(descriptor, image, mask, cell_size)

    if mask is None and cell_size is None:
        descriptor.plan.check_interior(image.shape)
    chunked, n_features = ChunkedImage(descriptor, image, mask, cell_size), len(descriptor.feature_names())
    if cell_size is None:
        features = dask.delayed(functools.partial(_features_of_total, descriptor))(
            chunked.map(_pool, None), chunked.knowledge
        )
        return da.from_delayed(features, (1, 1, n_features), np.float64)
    shapes = [(*_cells_of(chunk.box, cell_size)[2:], n_features) for chunk in chunked.chunks]
    return _mosaic(chunked.map(_describe_cells, cell_size), shapes, chunked.shape, np.float64)


def _cells_of(box: Box, cell_size: CellSize) -> Box:
    return Box(*(length // side for length, side in zip(box, cell_size * 2, strict=True)))


def _pool(chunk: Chunk, pixels: Array, mask: Array | None, knowledge: Knowledge, cell_size: CellSize | None) -> Array:
    cells = Box(0, 0, 1, 1) if cell_size is None else _cells_of(chunk.box, cell_size)
    return chunk.descriptor.plan.pool(chunk.blocks(pixels, mask, knowledge), cell_size, cells)


def _features_of_total(descriptor: Descriptor, sums: list[Array], knowledge: Knowledge) -> Array:
    return descriptor.features(functools.reduce(operator.add, sums).copy(), knowledge.known)[0]


def _describe_cells(
    chunk: Chunk, pixels: Array, mask: Array | None, knowledge: Knowledge, cell_size: CellSize
) -> Array:
    return chunk.descriptor.features(_pool(chunk, pixels, mask, knowledge, cell_size), knowledge.known)[0]


def _describe_isolated(descriptor: Descriptor, image: Any, mask: Any, cell_size: CellSize | None) -> Any:
    """Each cell, or else the whole image, is described by itself."""
    extractor = Extractor(descriptor, cell_size)

    def describe_chunk(pixels: Array, marks: Array | None) -> Array:
        with threads.limit(1):
            return extractor.of_stack(check_numbers(pixels, "array")[None], None if marks is None else [marks])[0]

    step = cell_size or image.shape[:2]
    image, _ = rechunked(image, 0, step)
    if isinstance(descriptor, Function):  # Only a call tells its length.
        rng = np.random.default_rng(0)
        n_features = len(
            descriptor.apply(
                (rng.random((*(cell_size or (128, 128)), *image.shape[2:])) * 100).astype(image.dtype), None
            )
        )
    else:
        n_features = len(descriptor.feature_names())
    masks = [None] * image.npartitions if mask is None else mask.rechunk(image.chunks[:2]).to_delayed().ravel()
    parts = [dask.delayed(describe_chunk)(*pair) for pair in zip(image.to_delayed().ravel(), masks, strict=True)]
    shapes = [
        (height // step[0], width // step[1], n_features) for height in image.chunks[0] for width in image.chunks[1]
    ]
    return _mosaic(
        [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)],
        shapes,
        image.numblocks[:2],
        np.float64,
    )


def _mosaic(parts: list[Any], shapes: list[Any], grid: tuple[int, ...], dtype: Any) -> Any:
    """One array from a lazy part for each chunk, row by row."""
    arrays = [da.from_delayed(part, shape, dtype) for part, shape in zip(parts, shapes, strict=True)]
    return da.concatenate(
        [da.concatenate(arrays[row * grid[1] :][: grid[1]], axis=1) for row in range(grid[0])], axis=0
    )
