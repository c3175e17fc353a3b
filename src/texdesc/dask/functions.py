"""Code maps and feature vectors of Dask arrays."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from .._engine.blocks import Block, assemble
from .._engine.boxes import Box
from .._engine.plan import CellSize, shape_of_grid
from .._features.extractor import make_extractor
from .._features.stacks import describe_stack
from .._features.views import join
from .._shared.types import Array
from ..descriptors import AMBP, BRINT, MBP, MRELBP, RAMBP, Descriptor
from ..descriptors.brint import brint
from ..descriptors.clbp import CLBPMaps, clbp
from ..descriptors.lbp import LBPMap, lbp
from ..descriptors.mbp import ambp, mbp
from ..descriptors.mrelbp import mrelbp
from ..descriptors.rambp.descriptor import Classification
from ..descriptors.rambp.functions import bdnd, rambp
from .arrays import as_image, as_lazy_picture, count_features, find_bounding_box, lazy_views
from .chunks import Chunk, ChunkedImage, Crop, Knowledge, in_order, merged_chunks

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
    >>> import dask.array as da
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
    own_params = {key: value for key, value in arguments.arguments.items() if key not in ("image", "workers")}
    coder = _CODERS[function](**own_params)
    image = as_image(array)
    if not coder.plan.surveys:  # Then a part of the result costs only that part.
        chunks = tuple(merged_chunks(sizes, coder.halo, 1) for sizes in image.chunks)
        depth = {axis: coder.halo if len(sizes) > 1 else 0 for axis, sizes in enumerate(chunks)}
        return image.rechunk(chunks).map_overlap(
            compute, depth=depth, boundary="none", meta=sample[:0, :0], dtype=sample.dtype
        )
    chunked = ChunkedImage(coder, Crop(image, Box(0, 0, *image.shape)), None, bordered=True).surveyed()
    return type(sample)(*chunked.mosaics(_code_maps, [part.dtype for part in sample], lambda _axis, length: length))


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
    array : dask.array.Array, array_like, path or PIL.Image.Image
        As in `texdesc.describe`. A memory map is not loaded, but a path is: open a huge file with `from_file`. Colour
        of more than 8 bits is sampled at once, to find its depth.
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
    >>> import dask.array as da
    >>> describe(da.zeros((3000, 3000), dtype=np.uint8, chunks=1000), "lbp", method="uniform").compute()
    array([0., 0., 0., 0., 0., 0., 0., 0., 1., 0.])
    """
    extractor = make_extractor(descriptor, params, cell_size, channel_axis)
    picture, cell_size = as_lazy_picture(array, mask, extractor.channel_axis), extractor.cell_size
    shape_of_grid(picture.pixels.shape, cell_size)
    box = Box(0, 0, *picture.pixels.shape[:2]) if cell_size else find_bounding_box(picture)
    views, region = lazy_views(picture, extractor), None if picture.mask is None else Crop(picture.mask, box)
    runs = [_describe_member(view.member, Crop(view.pixels, box), region, cell_size) for view in views]
    grid = join(runs, [view.divisor for view in views])
    return grid if cell_size else grid[0, 0]


def _describe_member(descriptor: Descriptor, image: Crop, mask: Crop | None, cell_size: CellSize | None) -> Any:
    """The features, with axes (row of cells, column of cells, feature)."""
    n_features, step = count_features(descriptor, image.array, cell_size), cell_size or image.shape
    # A lone chunk needs no passes, each of which would prepare its pixels anew.
    is_apart = descriptor.isolates_cells if cell_size else not descriptor.has_fields or image.is_one_chunk
    if cell_size is None and mask is None and descriptor.border:
        descriptor.plan.check_interior(image.shape)
    chunked = ChunkedImage(descriptor, image, mask, bordered=mask is None and cell_size is None)
    if is_apart:
        chunked, describe_chunk = chunked.divide(step, has_halo=False), _describe_apart
    elif cell_size:
        chunked, describe_chunk = chunked.surveyed().divide(step), _describe_cells
    else:
        finish = functools.partial(_features_of_total, descriptor)
        return chunked.surveyed().total(_pool, finish, (1, 1, n_features))
    function = functools.partial(describe_chunk, cell_size=cell_size)
    return chunked.mosaics(function, [np.float64], lambda axis, length: length // step[axis], n_features)[0]


def _pool(descriptor: Descriptor, block: Block) -> Array:
    return descriptor.plan.pool([block], None, Box(0, 0, 1, 1))


def _features_of_total(descriptor: Descriptor, sums: list[Any], knowledge: Knowledge) -> Array:
    return descriptor.features(np.sum(in_order(sums), axis=0), knowledge.known)[0]


def _describe_cells(chunk: Chunk, pixels: Array, mask: Array | None, knowledge: Knowledge, cell_size: Any) -> Array:
    cells = Box(*(length // side for length, side in zip(chunk.box, cell_size * 2, strict=True)))
    return chunk.descriptor.plan.describe_cells(chunk.source(pixels, mask, knowledge), cell_size, cells)


def _describe_apart(chunk: Chunk, pixels: Array, mask: Array | None, knowledge: Knowledge, cell_size: Any) -> Array:
    """Describe each cell, or else the whole image, by itself."""
    features = describe_stack(chunk.descriptor, pixels[None], [mask], cell_size)
    return features if cell_size else features[None, None]
