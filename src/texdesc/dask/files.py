"""Huge image files as Dask arrays, of which each task reads only its own part."""

import functools
import itertools
import math
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np

from .._shared.errors import blaming
from .._shared.types import Array, PathLike
from ..io.decoding import main_page, open_tiff


def from_file(path: PathLike, chunks: int | tuple[int, int] = 2048) -> Any:
    """Open a TIFF or ``.npy`` file of any size, without reading it.

    The array holds the stored values, with any channels last. No palette, orientation or no-data tag is applied.

    Parameters
    ----------
    path : path
        A ``.npy`` file, or a TIFF with one image. A compressed TIFF is quickest in tiles.
    chunks : int or (int, int), optional
        The rows and columns of a chunk.

    Returns
    -------
    image : (M, N) or (M, N, channels) dask.array.Array
    """
    path = Path(path).absolute()
    with blaming(str(path)):
        if path.suffix.lower() == ".npy":
            read, mapped = _read_npy, np.load(path, mmap_mode="r")
            shape, dtype = mapped.shape, mapped.dtype
        else:
            with open_tiff(path) as tiff:
                page, n_images = main_page(tiff)
            if n_images > 1:
                raise ValueError(f"it is a stack of {n_images} pages, not one image.")
            channels = (page.samplesperpixel,) if page.samplesperpixel > 1 else ()
            read, shape, dtype = _read_tiff, (page.imagelength, page.imagewidth, *channels), page.dtype
    sides = (*np.broadcast_to(chunks, 2).tolist(), -1)[: len(shape)]
    # The time is part of the array's name, so that no cluster mistakes a rewritten file for the old one.
    version = path.stat().st_mtime_ns
    layout = da.core.normalize_chunks(sides, shape)
    return da.map_blocks(
        functools.partial(_read_chunk, read, path, version),
        chunks=layout,
        meta=np.empty((0,) * len(shape), dtype),
        dtype=dtype,
    )


def _read_chunk(read: Any, path: Path, _version: int, block_info: Any = None) -> Array:
    part = read(path, tuple(itertools.starmap(slice, block_info[None]["array-location"])))
    return part.reshape(block_info[None]["chunk-shape"])


def _read_npy(path: Path, part: tuple[slice, ...]) -> Array:
    return np.array(np.load(path, mmap_mode="r")[part])


def _read_tiff(path: Path, part: tuple[slice, ...]) -> Array:
    rows, columns = part[:2]
    with open_tiff(path) as tiff:
        page, _ = main_page(tiff)
        n_planes, _, _, _, n_interleaved = page.shaped
        if page.is_memmappable:
            mapped = np.memmap(path, tiff.byteorder + page.dtype.char, "r", page.dataoffsets[0], page.shaped)
            return np.moveaxis(mapped[:, 0, rows, columns], 0, -1).astype(page.dtype)
        out = np.zeros((n_planes, rows.stop - rows.start, columns.stop - columns.start, n_interleaved), page.dtype)
        height, width = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)
        segments = np.arange(len(page.dataoffsets)).reshape(n_planes, -1, math.ceil(page.imagewidth / width))
        needed = segments[:, rows.start // height : math.ceil(rows.stop / height)]
        needed = needed[..., columns.start // width : math.ceil(columns.stop / width)]
        for index in needed.ravel().tolist():
            tiff.filehandle.seek(page.dataoffsets[index])
            data = tiff.filehandle.read(page.databytecounts[index]) or None
            segment, (plane, _, top, left, _), _ = page.decode(data, index, jpegtables=page.jpegtables)
            if segment is not None:  # A sparse file leaves empty tiles out.
                own = segment[0, max(rows.start - top, 0) : rows.stop - top]
                own = own[:, max(columns.start - left, 0) : columns.stop - left]
                corner = out[plane, max(top - rows.start, 0) :, max(left - columns.start, 0) :]
                corner[: own.shape[0], : own.shape[1]] = own
        return np.moveaxis(out, 0, -1)
