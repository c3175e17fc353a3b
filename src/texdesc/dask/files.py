"""Huge image files as Dask arrays, of which each task reads only its own part."""

from pathlib import Path
from typing import Any

import numpy as np

from .._shared.errors import blaming
from .._shared.types import Array, PathLike
from ..io.stored import RefusalError, explaining
from ..io.tiff import open_scene, read_part
from .arrays import from_store
from .reading import MappedFile, as_ranges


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
    path.stat()  # A missing file is that, and not a damaged one.
    if path.suffix.lower() == ".npy":
        with blaming(str(path)):
            store: Any = MappedFile.of(np.load(path, mmap_mode="r"))
    else:
        store = _open_tiff(path)
    return from_store(store, (*np.broadcast_to(chunks, 2).tolist(), -1)[: store.ndim])


def _open_tiff(path: Path) -> Any:
    with explaining(path), open_scene(path) as scene:
        page, (n_slices, height, width, n_channels) = scene.page, scene.sizes
        if (n_pages := n_slices * n_channels // page.samplesperpixel) > 1:
            raise RefusalError(f"it is a stack of {n_pages} pages, not one image.")
        shape = (height, width, n_channels) if n_channels > 1 else (height, width)
        if not page.is_memmappable:
            return _CompressedPage(path, shape, page.dtype)
        mapped = np.memmap(path, scene.tiff.byteorder + page.dtype.char, "r", page.dataoffsets[0], page.shaped)
        return MappedFile.of(np.moveaxis(mapped[:, 0], 0, -1).reshape(shape))


class _CompressedPage:
    """The image in a TIFF file, of which each read decodes only its own strips or tiles."""

    def __init__(self, path: Path, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.path, self.shape, self.dtype, self.ndim = path, shape, dtype, len(shape)

    def __getitem__(self, part: Any) -> Array:
        (rows, columns, *channels), remainder = as_ranges(part, self.shape)
        with explaining(self.path), open_scene(self.path) as scene:
            samples = np.moveaxis(read_part(scene.page, rows, columns), 0, -1)
        return samples.reshape(*samples.shape[:2], *self.shape[2:])[:, :, *channels][remainder]
