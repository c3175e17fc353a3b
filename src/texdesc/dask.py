"""Images too large for memory, as lazy Dask arrays. This needs the ``dask`` extra."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ._descriptors import make_descriptor
from ._descriptors.lbp import lbp
from ._descriptors.mbp import ambp, mbp
from ._descriptors.rambp import bdnd, rambp
from ._extractor import Extractor, empty_grid, grid_shape, make_extractor
from ._extras import needs_extra
from ._regions import Region
from ._tiles import Block, round_up
from ._validation import Array, check_image

with needs_extra("dask", "dask[array]"):
    import dask.array as da

__all__ = ["describe", "map_codes"]

_LOCAL_FUNCTIONS: dict[Any, str] = {rambp: "rambp", bdnd: "rambp", lbp: "lbp", mbp: "mbp", ambp: "ambp"}


def map_codes(function: Callable[..., Array], array: Any, **params: Any) -> Any:
    """Compute a code map lazily. Every pixel equals the in-memory result, whatever the chunks.

    Parameters
    ----------
    function : {rambp, bdnd, lbp, mbp, ambp}
        The function itself. The other descriptors use means of the whole image, and are refused.
    array : (M, N) dask.array.Array or array_like
        A grey image. Chunks thinner than the function's reach are merged.
    **params
        The function's parameters.

    Returns
    -------
    codes : (M, N) dask.array.Array

    Examples
    --------
    >>> from skimage.data import gravel
    >>> codes = map_codes(rambp, da.from_array(gravel(), chunks=200), radius=6)
    >>> np.array_equal(codes.compute(), rambp(gravel(), radius=6))
    True
    """
    if not callable(function) or function not in _LOCAL_FUNCTIONS:
        raise ValueError(
            "function must be texdesc's rambp, bdnd, lbp, mbp or ambp, "
            f"not {getattr(function, '__name__', function)!r}. "
            "The others use statistics of the whole image, which no chunk has."
        )
    compute = functools.partial(function, **{"workers": 1} | params)  # Dask has the threads.
    sample = compute(np.zeros((1, 1), np.uint8))  # This checks the parameters now, and gives the dtype.
    # Of lbp's parameters only the radius matters, and `describe` would refuse some of the others.
    geometry = {key: params[key] for key in params.keys() & {"radius", "window", "max_window", "variant"}}
    reach = make_descriptor(_LOCAL_FUNCTIONS[function], geometry).reach or 0
    image, depth = _rechunk(_as_image(array), reach, (1, 1))
    return image.map_overlap(compute, depth=depth, boundary="none", meta=sample[:0, :0], dtype=sample.dtype)


def describe(
    array: Any,
    descriptor: str,
    *,
    cell_size: int | tuple[int, int] | None = None,
    channel_axis: int | None = None,
    **params: Any,
) -> Any:
    """Describe an image lazily, chunk by chunk. The result equals that of `texdesc.describe`.

    Parameters
    ----------
    array : (M, N) dask.array.Array or array_like
        A grey image, or a 3-D one with `channel_axis`.
    descriptor : {"rambp", "lbp", "mbp", "ambp", "robust"}
        ``"robust"`` needs `cell_size`. Without it, it uses statistics of the whole image, as the other
        descriptors do, and is refused.
    cell_size, channel_axis, **params : optional
        As in `texdesc.describe`. Masks are not supported.

    Returns
    -------
    features : (n_features,) or (rows, columns, n_features) dask.array.Array

    Examples
    --------
    >>> describe(da.zeros((3000, 3000), dtype=np.uint8, chunks=1000), "lbp", method="uniform").compute()
    array([0., 0., 0., 0., 0., 0., 0., 0., 1., 0.])
    """
    extractor = make_extractor(descriptor, params, cell_size, channel_axis)
    isolated = extractor.descriptor.isolates_cells
    if extractor.descriptor.reach is None and not (isolated and extractor.cell_size):
        raise ValueError(
            f"{descriptor!r} uses statistics of the whole image, which no chunk has. "
            'Use "rambp", "lbp", "mbp" or "ambp", or "robust" with cell_size.'
        )
    if extractor.channel_axis is None:
        return _describe_channel(_as_image(array), extractor)
    stack = da.asanyarray(array)
    if stack.ndim != 3:
        raise ValueError(f"With channel_axis, array must be 3-D, but it has shape {stack.shape}.")
    grey = Extractor(extractor.descriptor, cell_size)
    parts = [_describe_channel(_as_image(channel), grey) for channel in da.moveaxis(stack, channel_axis, 0)]
    return da.concatenate(parts, axis=-1) / len(parts)


def _as_image(array: Any) -> Any:
    image = da.asanyarray(array)
    if np.isnan(image.shape).any():
        raise ValueError("array has chunks of unknown size. Call array.compute_chunk_sizes() first.")
    check_image(np.broadcast_to(np.zeros((), image.dtype), image.shape), "array")
    return image


def _rechunk(image: Any, reach: int, cell_size: tuple[int, int]) -> tuple[Any, dict[int, int]]:
    """The image in chunks that hold whole cells and are no thinner than the reach, and each axis's overlap."""
    chunks = []
    for sizes, cell in zip(image.chunks, cell_size, strict=True):
        least, merged, pending = max(reach, cell), [], 0
        for size in sizes:
            pending += size
            if pending >= round_up(least, cell):
                merged.append(pending - pending % cell)
                pending %= cell
        chunks.append((*merged[:-1], sum(merged[-1:]) + pending))
    return image.rechunk(tuple(chunks)), {axis: reach if len(sizes) > 1 else 0 for axis, sizes in enumerate(chunks)}


def _describe_channel(image: Any, extractor: Extractor) -> Any:
    cell_size = extractor.cell_size
    if cell_size is None:
        extractor.check_interior(image.shape)
    grid_shape(image.shape, cell_size)
    image, depth = _rechunk(image, extractor.descriptor.reach or 0, cell_size or (1, 1))
    grids = tuple(
        tuple(1 if cell_size is None else size // cell_size[axis] for size in sizes)
        for axis, sizes in enumerate(image.chunks)
    )
    layout = {"chunks": (*grids, (extractor.n_bins,)), "new_axis": 2, "meta": np.empty((0, 0, 0)), "dtype": np.float64}
    if extractor.descriptor.reach is None:
        return image.map_blocks(functools.partial(extractor, workers=1), **layout)
    count = functools.partial(_count_chunk, extractor, image.chunks, depth)
    counts = da.overlap.overlap(image, depth, "none").map_blocks(count, **layout)
    counts = counts if cell_size else counts.sum(axis=(0, 1))
    return counts.map_blocks(lambda block: extractor.normalised(block.copy()), meta=counts._meta)


def _count_chunk(
    extractor: Extractor, chunks: Any, depth: dict[int, int], block: Array, block_id: tuple[int, ...] = (0, 0)
) -> Array:
    """The counts of a chunk's own pixels, from the chunk with its overlap."""
    cell_size = extractor.cell_size

    def first_cell(border: int) -> Block:
        # An edge of the block is either overlap, or the image's own edge with the border to leave out.
        border = 0 if cell_size else border
        top, left = (depth[axis] if block_id[axis] > 0 else border for axis in (0, 1))
        below, beyond = (depth[axis] if block_id[axis] < len(chunks[axis]) - 1 else border for axis in (0, 1))
        return Block(top, left, *(cell_size or (block.shape[0] - top - below, block.shape[1] - left - beyond)))

    grid = empty_grid(tuple(chunks[axis][block_id[axis]] for axis in (0, 1)), cell_size, extractor.n_bins)
    extractor.descriptor.count(check_image(block), Region(block.shape), first_cell, grid, 1)
    return grid
