"""The engine's plan, run on the chunks of a Dask array."""

import itertools
import operator
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.graph_manipulation import bind

from .._engine import threads
from .._engine.blocks import Block, Source
from .._engine.boxes import Box, even_shape, round_up
from .._engine.masks import MIRROR_REACH, mirror_outside
from .._engine.pixels import Contents
from .._engine.plan import CellSize, merge
from .._shared.types import Array
from .._shared.validation import check_image, check_mask, refuse_masked
from ..descriptors import Descriptor
from ..descriptors.saving import name_of_function

_LARGEST_CHUNK = 4096  # Of each side, unless a cell is larger. It bounds the memory of one task.


def merged_chunks(sizes: Sequence[int], least: int, step: int, most: int = _LARGEST_CHUNK) -> tuple[int, ...]:
    """Chunks like these along one axis, but of whole steps and no shorter than `least`. The last takes the rest."""
    least, most = round_up(max(least, 1), step), round_up(max(least, min(most, _LARGEST_CHUNK)), step)
    merged, pending = [], 0
    for size in sizes:
        pending += size
        while pending >= least:
            merged.append(min(pending - pending % step, most))
            pending -= merged[-1]
    return (*merged[:-1], sum(merged[-1:]) + pending)


class Crop(NamedTuple):
    """A box of a Dask array. Tasks cut their parts from the array's own chunks."""

    array: Any
    box: Box

    @property
    def shape(self) -> tuple[int, int]:
        return self.box.height, self.box.width

    @property
    def is_one_chunk(self) -> bool:
        return all(len(self.own_chunks(axis)) == 1 for axis in (0, 1)) and max(self.shape) <= _LARGEST_CHUNK

    def spans(self, axis: int, start: int, length: int) -> Iterator[tuple[int, slice]]:
        """Each chunk that holds some of this run of the box, and which part of the chunk that is."""
        start += self.box[axis]
        edges = np.cumsum([0, *self.array.chunks[axis]]).tolist()
        for index, (first, last) in enumerate(itertools.pairwise(edges)):
            if first < start + length and start < last:
                yield index, slice(max(start - first, 0), min(start + length, last) - first)

    def own_chunks(self, axis: int) -> list[int]:
        return [span.stop - span.start for _, span in self.spans(axis, 0, self.shape[axis])]

    def task(self, name: str, area: Box) -> tuple[Any, ...]:
        """The task that gathers an area from the chunks, where the array has this name."""
        rows, columns = list(self.spans(0, area.top, area.height)), list(self.spans(1, area.left, area.width))
        keys = [[(name, i, j, *[0] * (self.array.ndim - 2)) for j, _ in columns] for i, _ in rows]
        return _Gather([span for _, span in rows], [span for _, span in columns]), keys


class _Gather:
    def __init__(self, rows: list[slice], columns: list[slice]) -> None:
        self.rows, self.columns = rows, columns

    def __call__(self, chunks: list[list[Array]]) -> Array:
        for chunk in itertools.chain(*chunks):
            refuse_masked(chunk, "array")
        strips = []
        for row, rows in zip(chunks, self.rows, strict=True):
            pairs = zip(row, self.columns, strict=True)
            strips.append(np.hstack([np.asarray(chunk)[rows, columns] for chunk, columns in pairs]))
        return np.concatenate(strips)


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

    def source(self, pixels: Array, mask: Array | None, knowledge: Knowledge) -> Source:
        pixels = check_image(pixels)
        if mask is not None and not mask.all():
            pixels = mirror_outside(pixels, mask) if mask.any() else np.zeros_like(pixels)
        values, tie = self.descriptor.as_pixels(pixels, knowledge.contents)
        marks = None if mask is None else np.ascontiguousarray(mask).view(np.uint8)[None]
        return Source(values[None], tie, self.area, self.shape, knowledge.known, marks, self.bordered)

    def blocks(self, pixels: Array, mask: Array | None, knowledge: Knowledge, reach: int = 0) -> list[Block]:
        """The blocks that cover the chunk, and so many pixels around it."""
        area = self.box.grown(reach).clipped(self.shape)
        return self.source(pixels, mask, knowledge).split(self.descriptor.block_shape, area)


class ChunkedImage:
    """An image and its mask, in overlapping chunks whose sides are whole steps."""

    def __init__(
        self,
        descriptor: Descriptor,
        image: Crop,
        mask: Crop | None,
        step: CellSize,
        halo: int,
        *,
        bordered: bool = False,
        largest: int = _LARGEST_CHUNK,
    ) -> None:
        self._crops = [image] if mask is None else [image, mask]
        self.sizes = [merged_chunks(image.own_chunks(axis), halo, step[axis], largest) for axis in (0, 1)]
        rows, columns = (zip(itertools.accumulate(sizes, initial=0), sizes, strict=False) for sizes in self.sizes)
        boxes = [Box(top, left, height, width) for (top, height), (left, width) in itertools.product(rows, columns)]
        self._chunks = [
            Chunk(descriptor, box, box.grown(halo).clipped(image.shape), image.shape, bordered) for box in boxes
        ]
        self._graph: dict[Any, Any] = {}
        self._knowledge = self._add("nothing", lambda: Knowledge(None, {}))
        self._n_passes = 0

    @classmethod
    def surveyed(
        cls,
        descriptor: Descriptor,
        image: Crop,
        mask: Crop | None,
        cell_size: CellSize | None,
        reach: int = 0,
        largest: int = _LARGEST_CHUNK,
    ) -> "ChunkedImage":
        """A grey image, with the passes that must come before its fields. Those are wanted `reach` beyond a chunk."""
        # Without cells, the chunks hold the very blocks that the threads would take.
        step = cell_size or even_shape(image.shape, descriptor.block_shape)
        halo = reach + descriptor.halo * (1 if mask is None else 1 + MIRROR_REACH)
        chunked = cls(descriptor, image, mask, step, halo, bordered=mask is None and cell_size is None, largest=largest)
        if image.array.dtype not in (np.uint8, bool):
            chunked._knowledge = chunked._add("contents", _merge_contents, chunked._map(_survey_contents))
        for number in range(len(descriptor.plan.surveys)):
            chunked._knowledge = chunked._add("known", _merge_survey, chunked._knowledge, chunked._map(_survey, number))
        return chunked

    def _add(self, label: str, *task: Any) -> str:
        self._graph[key := f"{label}-{uuid.uuid4().hex}"] = task
        return key

    def _map(self, function: Callable[..., Any], *args: Any) -> list[str]:
        """The keys of `function(chunk, pixels, mask, knowledge, *args)` for each chunk."""
        names = [self._read(crop.array) for crop in self._crops]
        self._n_passes += 1
        keys, label = [], name_of_function(function).strip("_")
        for chunk in self._chunks:
            parts = [crop.task(name, chunk.area) for crop, name in zip(self._crops, names, strict=True)]
            keys.append(self._add(label, _Task(function, chunk, args), self._knowledge, *parts))
        return keys

    def _read(self, array: Any) -> str:
        """Add the array's tasks, and return its name.

        A later pass gets a copy of them that waits for the last. If passes shared chunks, all would stay in memory.
        """
        if self._n_passes:
            array = bind(array, Delayed(self._knowledge, {self._knowledge: self._graph[self._knowledge]}))
        self._graph = {**array.dask, **self._graph}
        return str(array.name)

    def mosaics(
        self, function: Callable[..., Any], dtypes: Sequence[Any], shape_of: Callable[[int, int], int], *tail: int
    ) -> list[Any]:
        """Arrays from the parts that `function` gives for each chunk, one of each dtype.

        `shape_of(axis, length)` is a part's length for that of its chunk, and `tail` its further axes.
        """
        keys, arrays = self._map(function), []
        chunks = [tuple(shape_of(axis, size) for size in sizes) for axis, sizes in enumerate(self.sizes)]
        chunks += [(length,) for length in tail]
        for i, dtype in enumerate(dtypes):
            name, positions = f"mosaic-{uuid.uuid4().hex}", np.ndindex(*map(len, chunks))
            parts = {
                (name, *position): (operator.getitem, key, i) for position, key in zip(positions, keys, strict=True)
            }
            arrays.append(da.Array(self._graph | parts, name, chunks, dtype=dtype))
        return arrays

    def total(self, function: Callable[..., Any], finish: Callable[..., Array], shape: tuple[int, ...]) -> Any:
        """The array `finish(results, knowledge)`, from the result of `function` for each chunk."""
        name, task = f"total-{uuid.uuid4().hex}", (finish, self._map(function), self._knowledge)
        return da.Array(self._graph | {(name, *[0] * len(shape)): task}, name, [(n,) for n in shape], dtype=np.float64)


class _Task:
    def __init__(self, function: Callable[..., Any], chunk: Chunk, args: tuple[Any, ...]) -> None:
        self.function, self.chunk, self.args = function, chunk, args

    def __call__(self, knowledge: Knowledge, pixels: Array, mask: Array | None = None) -> Any:
        selected = None if mask is None else check_mask(mask, mask.shape, may_be_blank=True)
        with threads.limit(1):  # Dask has the threads.
            return self.function(self.chunk, pixels, selected, knowledge, *self.args)


def _survey_contents(_chunk: Chunk, pixels: Array, mask: Array | None, _knowledge: Knowledge) -> Contents | None:
    values = check_image(pixels) if mask is None else pixels[mask][None]
    return Contents.of(values) if values.size else None


def _merge_contents(shares: list[Contents | None]) -> Knowledge:
    present = [share for share in shares if share is not None]
    if not present:
        raise ValueError("mask is empty: it must select at least one pixel.")
    return Knowledge(Contents.merge(present), {})


def _survey(chunk: Chunk, pixels: Array, mask: Array | None, knowledge: Knowledge, number: int) -> list[Any]:
    survey = chunk.descriptor.plan.surveys[number]
    shares = []
    for block in chunk.blocks(pixels, mask, knowledge):
        shares.append((block.box, survey(block)))
        block.forget(everything=True)
    return shares


def _merge_survey(knowledge: Knowledge, shares: list[list[Any]]) -> Knowledge:
    in_order = sorted(itertools.chain(*shares), key=lambda share: share[0])
    return knowledge._replace(known=knowledge.known | merge([share for _, share in in_order]))
