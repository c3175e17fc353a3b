"""Describing many images, from memory, from files or from a stream."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from concurrent.futures import Executor
from typing import Any, TypeAlias

import numpy as np

from ._extractor import Extractor, make_extractor
from ._parallel import count_workers, ordered_map
from ._progress import progress_bar
from ._sources import blaming, is_path, load_image, load_mask, pixel_count, source_name
from ._validation import Array

# Images travel to the workers in chunks, so that small ones don't drown in the cost of handing them over.
_CHUNK_PIXELS = 2**19
_CHUNK_IMAGES = 128
_PIXELS_A_FILE = 2**17
_EXECUTOR_WORKERS = 32


_Item: TypeAlias = tuple[str, Any, Any]  # A name for errors, the image and its mask.


def describe_many(
    images: Iterable[Any],
    descriptor: str = "robust",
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
    images : iterable of array_like or path
        The images, of any sizes. A generator is read a few images at a time, so the images need not fit in
        memory together. Files are read by `read_image`: as grey, or in colour with `channel_axis`.
    descriptor : str, optional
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

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> describe_many([brick(), grass()[:100]], "rambp").shape
    (2, 256)
    """
    extractor = make_extractor(descriptor, params, cell_size, channel_axis)
    _refuse_single_image(images, channel_axis)
    features: list[Array] = []
    with progress_bar(len(images) if isinstance(images, Sized) else None, "image", shown=progress) as advance:
        for results in _describe_chunks(extractor, _chunks(_items(images, masks)), executor, workers):
            for name, result in results:
                if features and result.shape != features[0].shape:
                    raise ValueError(
                        f"{name} gives features of shape {result.shape}, but the first image gives "
                        f"{features[0].shape}. All must have the same number of channels and cells."
                    )
                features.append(result)
            advance(len(results))
    return np.array(features) if features else np.empty((0, extractor.n_bins))


def _refuse_single_image(images: Any, channel_axis: int | None) -> None:
    if is_path(images) or isinstance(images, bytes) or not isinstance(images, Iterable):
        raise TypeError(f"images must be an iterable of arrays or paths, not {images!r}. For one, pass [image].")
    if isinstance(images, np.ndarray) and images.dtype.kind in "buif":
        is_colour = images.ndim == 3 and (channel_axis is not None or images.shape[-1] <= 4)
        if images.ndim < 3 or is_colour:
            raise ValueError(
                f"images has shape {images.shape}, which looks like a single image. Use describe for one image, "
                "or pass list(images) if it really is a stack."
            )


def _items(images: Iterable[Any], masks: Iterable[Any] | None) -> Iterator[_Item]:
    if is_path(masks):
        raise TypeError("masks must be an iterable with a mask for each image, not a single path.")
    missing = object()
    mask_stream = itertools.repeat(None) if masks is None else _snapshots(masks)
    for position, image in enumerate(_snapshots(images)):
        if (mask := next(mask_stream, missing)) is missing:
            raise ValueError(f"masks has only {position} items, but must have one for each image.")
        yield source_name(image, position), image, mask
    if masks is not None and next(mask_stream, missing) is not missing:
        raise ValueError("masks has more items than images, but must have one for each image.")


def _snapshots(items: Iterable[Any]) -> Iterator[Any]:
    """The items. Arrays from a stream are copied, since it may refill one buffer while they wait."""
    if isinstance(items, Sequence | np.ndarray):
        return iter(items)
    return (item.copy() if isinstance(item, np.ndarray) else item for item in items)


def _chunks(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    chunk, pixels = [], 0
    for item in items:
        chunk.append(item)
        pixels += item[1].size if isinstance(item[1], np.ndarray) else _PIXELS_A_FILE
        if pixels >= _CHUNK_PIXELS or len(chunk) == _CHUNK_IMAGES:
            yield chunk
            chunk, pixels = [], 0
    if chunk:
        yield chunk


def _describe_chunks(
    extractor: Extractor, chunks: Iterator[list[_Item]], executor: Executor | None, workers: int | None
) -> Iterator[list[tuple[str, Array]]]:
    if executor is not None:
        n_workers = _EXECUTOR_WORKERS if workers is None else count_workers(workers)
        return ordered_map(functools.partial(_describe_chunk, extractor, 1), chunks, n_workers, executor)
    head = list(itertools.islice(chunks, 2))
    pixels = pixel_count(head[0][0][1]) if len(head) > 1 else 0
    n_workers = extractor.batch_workers(pixels, workers)
    # If the images don't share the threads, each may use them all.
    work = functools.partial(_describe_chunk, extractor, workers if n_workers == 1 else 1)
    return ordered_map(work, itertools.chain(head, chunks), n_workers)


def _describe_chunk(extractor: Extractor, workers: int | None, chunk: list[_Item]) -> list[tuple[str, Array]]:
    results = []
    for name, image_source, mask_source in chunk:
        image = load_image(image_source, extractor.channel_axis, extractor.descriptor.repair_colour)
        mask = load_mask(mask_source)
        with blaming(name):
            results.append((name, extractor(image, mask, workers)))
    return results
