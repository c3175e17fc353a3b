"""Describing many images, from memory, from files or from a stream."""

import functools
import itertools
import secrets
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Executor
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._engine import threads
from .._shared.errors import BAD_INPUT, BadImagesError
from .._shared.progress import progress_bar
from .._shared.types import Array
from .._shared.validation import by_position
from ..descriptors import Function
from ..io.picture import Picture
from ..io.sources import blamed, load, source_name, with_masks
from .extractor import Extractor, count_in_stack, make_extractor

Result = TypeVar("Result")

# Images travel to the workers in chunks, so that small ones don't drown in the cost of handing them over.
_CHUNK_PIXELS = 2**19
_PIXELS_A_FILE = 2**15
_EXECUTOR_WORKERS = 32


class Chunk(NamedTuple):
    start: int  # The position of its first image in the batch.
    items: list[tuple[Any, Any]]  # Each image with its mask.


class Outcome(NamedTuple):
    features: list[tuple[int, Array]]  # Runs of good images: the position of the first, and a row for each.
    errors: dict[int, Exception]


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
    images : iterable of array_like or path
        The images, of any sizes. A generator is read a few images at a time, so the images need not fit in
        memory together. Files are read by `read_image`: as grey, or in colour with `channel_axis`. A file's
        declared no-data value is masked.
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
    extractor.descriptor.check_fitted()
    refuse_single_image(images := by_position(images), channel_axis)
    # Dask takes equal calls for one. A file may have changed since the last, so no two are equal.
    work = functools.partial(_describe_chunk, extractor, executor is not None and secrets.token_hex(8))
    runs: list[Array] = []
    errors: dict[int, Exception] = {}
    n_images = 0
    with (
        threads.limit(workers),
        progress_bar(len(images) if isinstance(images, Sized) else None, "image", shown=progress) as advance,
    ):
        if executor is None:
            results = map_chunks(work, chunks_of(images, masks))
        else:
            n_workers = _EXECUTOR_WORKERS if workers is None else threads.count_threads()
            results = threads.ordered_map(work, chunks_of(images, masks), n_workers, executor)
        for chunk_size, names, outcome in results:
            for name, (_, run) in zip(names, outcome.features, strict=True):
                if runs and run.shape[1:] != runs[0].shape[1:]:
                    raise ValueError(
                        f"{name} gives features of shape {run.shape[1:]}, but the first image gives "
                        f"{runs[0].shape[1:]}. All must have the same number of channels and cells."
                    )
                runs.append(run)
            errors |= outcome.errors
            n_images += chunk_size
            advance(chunk_size)
    if not n_images:
        return np.empty((0, len(extractor.descriptor.feature_names())))
    features = np.concatenate(runs or [np.empty((0, 0))])
    if errors:
        raise BadImagesError(errors, n_images, features) from errors[min(errors)]
    return features


def refuse_single_image(images: Any, channel_axis: int | None) -> None:
    if isinstance(images, np.ndarray) and images.dtype.kind in "buif":
        is_colour = images.ndim == 3 and (channel_axis is not None or images.shape[-1] <= 4)
        if images.ndim < 3 or is_colour:
            raise ValueError(
                f"images has shape {images.shape}, which looks like a single image. Use describe for one image, "
                "or pass [image]. If it really is a stack, pass list(images)."
            )


def chunks_of(images: Iterable[Any], masks: Iterable[Any] | None) -> Iterator[Chunk]:
    # Arrays from a stream are copied, since it may refill one buffer while they wait.
    is_stream = not all(isinstance(by_position(each), Sequence | np.ndarray | None) for each in (images, masks))
    chunk, n_pixels = Chunk(0, []), 0
    for item in with_masks(images, masks):
        if is_stream:
            image, mask = (each.copy() if isinstance(each, np.ndarray) else each for each in item)
            item = image, mask
        chunk.items.append(item)
        n_pixels += item[0].size if isinstance(item[0], np.ndarray) else _PIXELS_A_FILE
        if n_pixels >= _CHUNK_PIXELS:
            yield chunk
            chunk, n_pixels = Chunk(chunk.start + len(chunk.items), []), 0
    if chunk.items:
        yield chunk


def map_chunks(work: Callable[[Chunk], Result], chunks: Iterator[Chunk]) -> Iterator[Result]:
    """`map` on threads. If there are fewer chunks than threads, each chunk gets several."""
    head = list(itertools.islice(chunks, 2))
    if len(head) > 1:
        head += itertools.islice(chunks, max(threads.count_threads() - 2, 0))
    n_threads = min(threads.count_threads(), len(head)) if len(head) > 1 else 1
    return threads.ordered_map(work, itertools.chain(head, chunks), n_threads)


def _describe_chunk(extractor: Extractor, token: str | bool, chunk: Chunk) -> tuple[int, list[str], Outcome]:
    def name(position: int) -> str:
        return source_name(chunk.items[position - chunk.start][0], position)

    def picture(position: int) -> Picture:
        return load(*chunk.items[position - chunk.start], extractor.channel_axis)

    with threads.limit(1 if token else None):  # An executor has the workers.
        if (features := _describe_alike(extractor, chunk.items)) is not None:
            return len(chunk.items), [name(chunk.start)], Outcome([(chunk.start, features)], {})
        outcome = describe_each(extractor, range(chunk.start, chunk.start + len(chunk.items)), picture, name)
    return len(chunk.items), [name(position) for position, _ in outcome.features], outcome


def _describe_alike(extractor: Extractor, items: list[tuple[Any, Any]]) -> Array | None:
    """The short way for many small 8-bit arrays of one shape, which need no checks. None if they are not."""
    first = items[0][0]
    is_grey_array = type(first) is np.ndarray and first.ndim == 2 and first.size > 0 and extractor.channel_axis is None
    if not is_grey_array or (step := count_in_stack(first.shape)) == 1:
        return None
    shape, dtype = first.shape, np.dtype(np.uint8)
    images = [
        image
        for image, mask in items
        if mask is None and type(image) is np.ndarray and image.shape == shape and image.dtype is dtype
    ]
    if len(images) < len(items) or any(isinstance(member, Function) for member in extractor.members):
        return None
    try:
        return np.concatenate([extractor.of_stack(np.array(images[i : i + step])) for i in range(0, len(images), step)])
    except BAD_INPUT:  # The long way names each.
        return None


def describe_each(
    extractor: Extractor, positions: Iterable[int], picture: Callable[[int], Picture], name: Callable[[int], str]
) -> Outcome:
    """Describe the picture at each position. Neighbours of one size and dtype go together, and a bad one harms none."""
    outcome, run = Outcome([], {}), _Run([], [], [])
    for position in positions:
        try:
            loaded = picture(position)
            image = extractor.pixels_of(loaded)
        except BAD_INPUT as error:
            outcome.errors[position] = _blamed(error, name(position))
            continue
        if run.images and not _can_join(run.images, image):
            _describe_run(extractor, run, name, outcome)
            run = _Run([], [], [])
        run.positions.append(position)
        run.images.append(image)
        run.masks.append(loaded.mask)
    if run.images:
        _describe_run(extractor, run, name, outcome)
    return outcome


class _Run(NamedTuple):
    positions: list[int]
    images: list[Array]
    masks: list[Array | None]


def _can_join(images: list[Array], image: Array) -> bool:
    is_alike = image.shape == images[0].shape and image.dtype == images[0].dtype
    return is_alike and len(images) < count_in_stack(image.shape)


def _describe_run(extractor: Extractor, run: _Run, name: Callable[[int], str], outcome: Outcome) -> None:
    threads.check_for_stop()
    stack = run.images[0][None] if len(run.images) == 1 else np.array(run.images)
    try:
        features = extractor.of_stack(stack, run.masks if any(mask is not None for mask in run.masks) else None)
    except BAD_INPUT as error:
        if len(run.images) == 1:
            outcome.errors[run.positions[0]] = _blamed(error, name(run.positions[0]))
        else:
            for position, image, mask in zip(*run, strict=True):
                _describe_run(extractor, _Run([position], [image], [mask]), name, outcome)
    else:
        outcome.features.append((run.positions[0], features))


def _blamed(error: Exception, name: str) -> Exception:
    traceback.clear_frames(error.__traceback__)  # They would keep the image alive.
    return blamed(error, name)
