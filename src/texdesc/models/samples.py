"""Images as the trained models take them: arrays or files, grey or with the channels last."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._engine.masks import bounding_box, mirror_outside
from .._engine.threads import in_turn
from .._shared.errors import BAD_INPUT
from .._shared.progress import progress_bar
from .._shared.types import Array
from .._shared.validation import by_position, finite_range
from ..features.batches import Chunk, chunks_of, map_chunks, refuse_single_image
from ..io.picture import without_alpha
from ..io.sources import blamed, blaming, load, source_name, with_masks
from ..restoration.restore import restore_region

Result = TypeVar("Result")
Errors = dict[int, Exception]

MAX_CHANNELS = 16


class Sample(NamedTuple):
    """An image and the pixels that count. It has channels only if they differ, since grey is often saved as RGB."""

    pixels: Array
    mask: Array | None = None

    def repaired(self) -> "Sample":
        """As `restore` gives it, with frames and other foreign parts taken out of the mask."""
        if self.pixels.ndim == 2:
            return Sample(*restore_region(*self))
        restored = [restore_region(each, self.mask) for each in np.moveaxis(self.pixels, -1, 0)]
        channels, masks = zip(*restored, strict=True)
        # A channel may be saturated where the others still show the texture.
        is_whole = any(mask is None for mask in masks)
        return Sample(np.dstack(channels), None if is_whole else np.any(masks, axis=0))

    def mirrored(self) -> "Sample":
        """With the region's own mirror image outside its mask."""
        return self if self.mask is None else Sample(mirror_outside(self.pixels, self.mask), self.mask)


def repair_all(samples: dict[int, Sample]) -> dict[int, Sample]:
    with in_turn(max((math.prod(each.pixels.shape[:2]) for each in samples.values()), default=0)):
        return {position: sample.repaired() for position, sample in samples.items()}


def as_sample(pixels: Array, mask: Array | None) -> Sample:
    """A checked image, mirrored outside its mask."""
    if pixels.ndim == 3 and pixels.shape[-1] > MAX_CHANNELS:
        raise ValueError(
            f"image has shape {pixels.shape}, but must have its channels last, and at most {MAX_CHANNELS} of them."
        )
    pixels, mask = Sample(pixels, mask).mirrored()
    if pixels.dtype.kind == "f":
        finite_range(pixels, "image")
    if pixels.ndim == 3:
        first, *others = np.moveaxis(pixels := without_alpha(pixels), -1, 0)
        pixels = first if all(np.array_equal(first, other) for other in others) else pixels
    return Sample(pixels, mask)


def read_sample(source: Any, mask: Any = None) -> Sample:
    """The sample in an array or a file, cut to its mask's box."""
    pixels, selected, *_ = load(source, mask)
    if selected is None or selected.all():
        return as_sample(pixels, None)
    box = bounding_box(selected).slices
    return as_sample(pixels[box], selected[box])


def map_samples(
    work: Callable[[dict[int, Sample], Callable[[int], str]], tuple[Result, Errors]],
    images: Iterable[Any],
    masks: Iterable[Any] | None,
    *,
    check: Callable[[Sample], None] = lambda _sample: None,
    progress: bool = False,
) -> tuple[list[Result], Errors, int]:
    """Read images on threads, a chunk at a time. Gives each chunk's result, the errors, and the number of images.

    `work` takes the good samples by their positions, and a function that names a position.
    """

    def read_and_work(chunk: Chunk) -> tuple[Result, Errors, int]:
        def name(position: int) -> str:
            return source_name(chunk.items[position - chunk.start][0], position)

        samples, unread = {}, {}
        for position, item in enumerate(chunk.items, chunk.start):
            try:
                with blaming(name(position)):
                    check(sample := read_sample(*item))
                samples[position] = sample
            except BAD_INPUT as error:
                unread[position] = error.with_traceback(None)
        result, own_errors = work(samples, name)
        return result, unread | own_errors, len(chunk.items)

    refuse_single_image(images := by_position(images), None)
    errors: Errors = {}
    results, n_images = [], 0
    with progress_bar(len(images) if isinstance(images, Sized) else None, "image", shown=progress) as advance:
        for result, own_errors, count in map_chunks(read_and_work, chunks_of(images, masks)):
            results.append(result)
            errors |= own_errors
            n_images += count
            advance(count)
    return results, errors, n_images


def map_each_sample(
    work: Callable[[Sample, int], Result], images: Iterable[Any], masks: Iterable[Any] | None, **options: Any
) -> tuple[dict[int, Result], Errors, int]:
    """As `map_samples`, for `work(sample, position)`. The results are by their positions."""

    def work_on_each(samples: dict[int, Sample], name: Callable[[int], str]) -> tuple[dict[int, Result], Errors]:
        results, errors = {}, {}
        for position, sample in samples.items():
            try:
                results[position] = work(sample, position)
            except BAD_INPUT as error:
                errors[position] = blamed(error, name(position))
        return results, errors

    parts, errors, n_images = map_samples(work_on_each, images, masks, **options)
    return {position: result for part in parts for position, result in part.items()}, errors, n_images


def list_images(images: Iterable[Any], masks: Iterable[Any] | None) -> list[tuple[Any, Any]]:
    """Each image with its mask, in a form that can be read twice."""
    refuse_single_image(by_position(images), None)
    may_refill_a_buffer = isinstance(images, Iterator) or isinstance(masks, Iterator)
    pairs = with_masks(images, masks)
    return [(copy.copy(image), copy.copy(mask)) for image, mask in pairs] if may_refill_a_buffer else list(pairs)
