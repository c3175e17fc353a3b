"""The engine's plan, run on the chunks of a Dask array."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.graph_manipulation import bind

from .._engine import threads
from .._engine.blocks import Block, Source
from .._engine.boxes import Box, even_shape, round_up
from .._engine.masks import MIRROR_REACH, mirror_outside
from .._engine.pixels import Contents
from .._engine.plan import CellSize, Survey, merge
from .._shared.types import Array
from .._shared.validation import check_image
from ..descriptors import Descriptor


def rechunked(image: Any, halo: int, step: tuple[int, int]) -> tuple[Any, dict[int, int]]:
    """The image in chunks that hold whole steps and are no thinner than the halo, and each axis's overlap."""
    chunks = []
    for sizes, unit in zip(image.chunks, step, strict=False):
        least, merged, pending = round_up(max(halo, 1), unit), [], 0
        for size in sizes:
            pending += size
            if pending >= least:
                merged.append(pending - pending % unit)
                pending %= unit
        chunks.append((*merged[:-1], sum(merged[-1:]) + pending))
    depth = {axis: halo if len(sizes) > 1 else 0 for axis, sizes in enumerate(chunks)}
    return image.rechunk((*chunks, *[-1] * (image.ndim - 2))), depth


class Knowledge(NamedTuple):
    """What the passes so far have found of the whole image."""

    contents: Contents | None
    known: dict[str, Any]


class Chunk(NamedTuple):
    """What a task needs to know of its chunk, beside its pixels."""

    descriptor: Descriptor
    box: Box
    area: Box  # The box with its overlap.
    shape: tuple[int, int]
    bordered: bool

    def blocks(self, pixels: Array, mask: Array | None, knowledge: Knowledge) -> list[Block]:
        pixels = check_image(pixels)
        if mask is not None and not mask.all():
            pixels = mirror_outside(pixels, mask) if mask.any() else np.zeros_like(pixels)
        values, tie = self.descriptor.as_pixels(pixels, knowledge.contents)
        marks = None if mask is None else np.ascontiguousarray(mask).view(np.uint8)[None]
        source = Source(values[None], tie, self.area, self.shape, knowledge.known, marks, self.bordered)
        return source.split(self.descriptor.block_shape, self.box)


class ChunkedImage:
    """A grey image and its mask, in overlapping chunks that a descriptor has surveyed."""

    def __init__(self, descriptor: Descriptor, image: Any, mask: Any, cell_size: CellSize | None) -> None:
        # Without cells, the chunks hold the very blocks that the threads would take.
        step = cell_size or even_shape(image.shape, descriptor.block_shape)
        image, depth = rechunked(image, descriptor.halo * (1 if mask is None else 1 + MIRROR_REACH), step)
        self._arrays = [
            da.overlap.overlap(each.rechunk(image.chunks), depth, "none") for each in (image, mask) if each is not None
        ]
        self.shape = image.numblocks
        rows, columns = (zip(itertools.accumulate(sizes, initial=0), sizes, strict=False) for sizes in image.chunks)
        self.chunks = []
        for (top, height), (left, width) in itertools.product(rows, columns):
            area = Box(top - depth[0], left - depth[1], height + 2 * depth[0], width + 2 * depth[1]).clipped(
                image.shape
            )
            bordered = mask is None and cell_size is None
            self.chunks.append(Chunk(descriptor, Box(top, left, height, width), area, image.shape, bordered))

        self.knowledge: Any = Knowledge(None, {})
        if image.dtype not in (np.uint8, bool):
            self.knowledge = dask.delayed(_merge_contents)(self.map(_survey_contents))
        for number in range(len(descriptor.plan.surveys)):
            self.knowledge = dask.delayed(_merge_survey)(self.knowledge, self.map(_survey, number))

    def map(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        """A lazy `function(chunk, pixels, mask, knowledge, *args)` for each chunk."""
        arrays = self._arrays
        if dask.is_dask_collection(self.knowledge):
            arrays = [_read_again(array, self.knowledge) for array in arrays]
        pixels, masks = [*(array.to_delayed().ravel() for array in arrays), [None] * len(self.chunks)][:2]
        return [
            dask.delayed(_Task(function, chunk), pure=False)(*parts, self.knowledge, *args)
            for chunk, *parts in zip(self.chunks, pixels, masks, strict=True)
        ]


def _read_again(array: Any, after: Any) -> Any:
    """A copy of the array's tasks that waits for the last pass. If passes shared chunks, all would stay in memory."""
    copy = bind(array, after)
    # Where a chunk is a mere alias, `bind` leaves it pointing at the original task, which must then be there too.
    return da.Array({**array.dask, **copy.dask}, copy.name, copy.chunks, meta=array)


class _Task:
    def __init__(self, function: Callable[..., Any], chunk: Chunk) -> None:
        self.function, self.chunk, self.__name__ = function, chunk, function.__name__.strip("_")

    def __call__(self, *args: Any) -> Any:
        with threads.limit(1):  # Dask has the threads.
            return self.function(self.chunk, *args)


def _survey_contents(_chunk: Chunk, pixels: Array, mask: Array | None, _knowledge: Knowledge) -> Contents | None:
    values = check_image(pixels) if mask is None else pixels[mask][None]
    return Contents.of(values) if values.size else None


def _merge_contents(shares: list[Contents | None]) -> Knowledge:
    present = [share for share in shares if share is not None]
    if not present:
        raise ValueError("mask is empty: it must select at least one pixel.")
    return Knowledge(Contents.merge(present), {})


def _survey(chunk: Chunk, pixels: Array, mask: Array | None, knowledge: Knowledge, number: int) -> list[Any]:
    survey: Survey = chunk.descriptor.plan.surveys[number]
    shares = []
    for block in chunk.blocks(pixels, mask, knowledge):
        shares.append((block.box, survey(block)))
        block.forget(everything=True)
    return shares


def _merge_survey(knowledge: Knowledge, shares: list[list[Any]]) -> Knowledge:
    in_order = sorted(itertools.chain(*shares), key=lambda share: share[0])
    return knowledge._replace(known=knowledge.known | merge([share for _, share in in_order]))
