"""The one loop over images. It owns chunks, threads and progress, and lets no bad image cost the others."""

import contextlib
import copy
import functools
import itertools
import math
import operator
import secrets
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Executor
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from .._engine import threads
from .._shared.errors import BAD_INPUT, BadImagesError, blamed
from .._shared.progress import Progress, progress_bar
from .._shared.validation import by_position
from .picture import Picture
from .sources import in_channel, is_path, read_picture, source_name

Result = TypeVar("Result")

#: An image's position in the user's batch, the image as it was given, and its mask or None.
Item: TypeAlias = tuple[int, Any, Any]

# Images travel to the workers in chunks, so that small ones don't drown in the cost of handing them over.
_CHUNK_PIXELS = 2**19
_PIXELS_A_FILE = 2**15
_EXECUTOR_WORKERS = 32


def read_item(item: Item, channel_axis: int | None = None) -> Picture:
    position, source, mask = item
    pixels, selected, is_rgb, _, _, depth = read_picture(source, mask, channel_axis)
    return Picture(pixels, selected, is_rgb, source_name(source, position), position, depth)


class Batch:
    """The items of a user's images and masks. Those of a stream are copied, since it may refill one buffer."""

    def __init__(
        self,
        images: Iterable[Any],
        masks: Iterable[Any] | None,
        channel_axis: int | None = None,
        *,
        channel: int | None = None,
    ) -> None:
        self._images, self._masks, self._channel = by_position(images), by_position(masks), channel
        if is_path(images) or isinstance(images, bytes) or not isinstance(images, Iterable):
            raise TypeError(f"images must be an iterable of arrays or paths, not {images!r}. For one, pass [image].")
        if is_path(masks):
            raise TypeError("masks must be an iterable with a mask for each image, not a single path.")
        _refuse_single_image(self._images, channel_axis)

    def __length_hint__(self) -> Any:
        return len(self._images) if isinstance(self._images, Sized) else NotImplemented

    def __iter__(self) -> Iterator[Item]:
        images = _kept(self._images)
        if self._channel is not None:
            images = (in_channel(image, self._channel) for image in images)
        if self._masks is None:
            return zip(itertools.count(), images, itertools.repeat(None))
        return _paired(images, _kept(self._masks))


def _kept(sources: Iterable[Any]) -> Iterable[Any]:
    return sources if isinstance(sources, Sequence | np.ndarray) else map(_copied, sources)


def _copied(source: Any) -> Any:
    if type(source) is tuple:
        return tuple(map(_copied, source))
    return copy.copy(source) if isinstance(source, np.ndarray) or hasattr(source, "getpalette") else source


def _refuse_single_image(images: Any, channel_axis: int | None) -> None:
    if isinstance(images, np.ndarray) and images.dtype.kind in "buif":
        has_channels = images.ndim == 3 and (channel_axis is not None or images.shape[-1] <= 4)
        if images.ndim < 3 or has_channels:
            raise ValueError(
                f"images has shape {images.shape}, which looks like a single image. Use describe for one image, "
                "or pass [image]. If it really is a stack, pass list(images)."
            )


def _paired(images: Iterable[Any], masks: Iterable[Any]) -> Iterator[Item]:
    missing = object()
    for position, (image, mask) in enumerate(itertools.zip_longest(images, masks, fillvalue=missing)):
        if mask is missing:
            raise ValueError(f"masks has only {position} items, but must have one for each image.")
        if image is missing:
            raise ValueError("masks has more items than images, but must have one for each image.")
        yield position, image, mask


class Outcome(NamedTuple):
    """What became of some images."""

    runs: list[tuple[str, Any]]  # For each run of good images, the name of the first, and a result for each.
    errors: dict[int, Exception]
    n_images: int

    @property
    def results(self) -> list[Any]:
        return [result for _, run in self.runs for result in run]

    def deliver(self, answer: Result) -> Result:
        """The answer for the good images. If there are bad ones, it comes inside a `BadImagesError`."""
        if self.errors:
            raise BadImagesError(self.errors, self.n_images, answer) from self.errors[min(self.errors)]
        return answer

    def all_results(self) -> list[Any]:
        """For images that have been checked before, where one that fails now ends the job."""
        if self.errors:
            raise self.errors[min(self.errors)]
        return self.results


def map_images(
    each: Callable[[Item], Any],
    items: Iterable[Item],
    together: Callable[[list[Picture]], Any] | None = None,
    *,
    shortcut: Callable[[list[Item]], Any] | None = None,
    progress: Progress = False,
    executor: Executor | None = None,
    n_workers: int | None = None,
) -> Outcome:
    """Work on every image, on threads or on so many workers of an executor.

    `each` gives an item's result. With `together` it gives a picture, and that gives the results of several pictures.
    A `shortcut` may give those of a whole chunk of items, or None.
    """
    work = functools.partial(_work_on_chunk, each, together, shortcut)
    if executor is None:
        outcomes = _map_on_threads(work, _even_chunks(items))
    else:
        # Dask takes equal calls for one. A file may have changed since the last, so no two are equal.
        remote_work = functools.partial(_work_in_executor, work, secrets.token_hex(8))
        outcomes = threads.ordered_map(remote_work, _chunks(items), n_workers or _EXECUTOR_WORKERS, executor)
    errors: dict[int, Exception] = {}
    runs, n_images = [], 0
    with progress_bar(operator.length_hint(items) or None, "image", shown=progress) as advance:
        for outcome in outcomes:
            runs += outcome.runs
            errors |= outcome.errors
            n_images += outcome.n_images
            advance(outcome.n_images)
    return Outcome(runs, errors, n_images)


def _even_chunks(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Chunks of which each thread gets as many, if the number of items is known and they are alike."""
    n_items, stream = operator.length_hint(items), iter(items)
    first, most_items = next(_chunks(stream), []), math.inf
    if n_items > len(first) > 0:
        n_threads = threads.count_threads()
        n_rounds = math.ceil(n_items / len(first) / n_threads)
        most_items = math.ceil(n_items / (n_rounds * n_threads))
    return _chunks(itertools.chain(first, stream), most_items)


def _chunks(items: Iterable[Item], most_items: float = math.inf) -> Iterator[list[Item]]:
    chunk, n_pixels = [], 0
    for item in items:
        chunk.append(item)
        source = item[1].pixels if type(item[1]) is Picture else item[1]
        n_pixels += source.size if isinstance(source, np.ndarray) else _PIXELS_A_FILE
        if n_pixels >= _CHUNK_PIXELS or len(chunk) >= most_items:
            yield chunk
            chunk, n_pixels = [], 0
    if chunk:
        yield chunk


def _map_on_threads(work: Callable[[list[Item]], Outcome], chunks: Iterator[list[Item]]) -> Iterator[Outcome]:
    """If there are fewer chunks than threads, each chunk gets several."""
    head = list(itertools.islice(chunks, 2))
    if len(head) > 1:
        head += itertools.islice(chunks, max(threads.count_threads() - 2, 0))
    n_threads = min(threads.count_threads(), len(head)) if len(head) > 1 else 1
    return threads.ordered_map(work, itertools.chain(head, chunks), n_threads)


def _work_in_executor(work: Callable[[list[Item]], Outcome], _call_id: str, chunk: list[Item]) -> Outcome:
    with threads.limit(1):  # The executor has the workers.
        return work(chunk)


def _work_on_chunk(each: Callable[[Item], Any], together: Any, shortcut: Any, chunk: list[Item]) -> Outcome:
    outcome = Outcome([], {}, len(chunk))
    with contextlib.suppress(*BAD_INPUT):  # The long way names the image at fault.
        if shortcut is not None and (results := shortcut(chunk)) is not None:
            return outcome._replace(runs=[(source_name(chunk[0][1], chunk[0][0]), results)])

    def note(error: Exception, name: str, position: int) -> None:
        traceback.clear_frames(error.__traceback__)  # They would keep the image alive.
        outcome.errors[position] = blamed(error, name)

    def finish(pictures: list[Picture]) -> None:
        try:
            outcome.runs.append((pictures[0].name, together(pictures)))
        except BAD_INPUT as error:
            if len(pictures) == 1:
                return note(error, pictures[0].name, pictures[0].position)
            for picture in pictures:
                finish([picture])

    waiting, n_pixels = [], 0
    for item in chunk:
        threads.check_for_stop()
        try:
            result = each(item)
        except BAD_INPUT as error:
            note(error, source_name(item[1], item[0]), item[0])
            continue
        if together is None:
            outcome.runs.append((source_name(item[1], item[0]), [result]))
            continue
        waiting.append(result)
        n_pixels += result.pixels.shape[0] * result.pixels.shape[1]
        if n_pixels >= _CHUNK_PIXELS:  # A file may be far larger than its chunk supposed.
            finish(waiting)
            waiting, n_pixels = [], 0
    if waiting:
        finish(waiting)
    return outcome
