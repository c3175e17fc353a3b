"""Describing many images, from memory, from files or from a stream."""

from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any

from .._shared.types import Array
from ..io.batches import Batch
from .extractor import make_extractor


def describe_many(
    images: Iterable[Any],
    descriptor: Any = "robust",
    *,
    masks: Iterable[Any] | None = None,
    progress: bool = False,
    executor: Executor | None = None,
    cell_size: int | tuple[int, int] | None = None,
    channel_axis: int | None = None,
    workers: int | None = None,
    **params: Any,
) -> Array:
    """Describe each of many images, on every core.

    Parameters
    ----------
    images : iterable of array_like, path or PIL.Image.Image
        Each as in `describe`, and of any size. A generator is read a few images at a time, so the images need not
        fit in memory together.
    descriptor : optional
        As in `describe`.
    masks : iterable of array_like, path or None, optional
        A mask for each image.
    progress : bool, optional
        Show a progress bar on stderr.
    executor : concurrent.futures.Executor, optional
        Run the work there and not on local threads. For a Dask cluster, pass ``client.get_executor()``.
    cell_size, channel_axis, **params : optional
        As in `describe`.
    workers : int, optional
        The most threads to use: by default, one for each core. With `executor`, how many of its workers to
        keep busy: by default, 32.

    Returns
    -------
    features : (n_images, n_features) ndarray of float64
        In the order of `images`. With `cell_size`, the shape is (n_images, rows, columns, n_features).

    Raises
    ------
    BadImagesError
        If some images are bad. It comes once all the others are finished, names each, and holds their features.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> describe_many([brick(), grass()[:100]], "rambp").shape
    (2, 256)
    """
    extractor = make_extractor(descriptor, params, cell_size, channel_axis)
    batch = Batch(images, masks, channel_axis)
    return extractor.describe_batch(batch, progress=progress, executor=executor, workers=workers)
