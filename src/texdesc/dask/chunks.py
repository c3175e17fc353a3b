"""The engine's plan, run on the chunks of a Dask array."""

import dataclasses
import itertools
import math
import operator
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import dask.array as da
import numpy as np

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
from .reading import Reader

_CHUNKS_A_TASK = 4  # Along each side, where a task must compute its own chunks and all those around them.
_LARGEST_CHUNK = 4096  # Of each side, unless a cell is larger. It bounds the memory of one task.
# Up to this size, blocks that are costly to prepare go from one pass to the next. They take about 7 bytes a pixel.
_MOST_PIXELS_TO_KEEP = 2**24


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

    def slices(self, area: Box) -> tuple[slice, slice]:
        """Those of the array that hold an area of the box."""
        return area._replace(top=area.top + self.box.top, left=area.left + self.box.left).slices

    def gather(self, area: Box) -> tuple[Any, ...]:
        """The task that gathers an area from the chunks in the graph."""
        rows, columns = list(self.spans(0, area.top, area.height)), list(self.spans(1, area.left, area.width))
        keys = [[(self.array.name, i, j, *[0] * (self.array.ndim - 2)) for j, _ in columns] for i, _ in rows]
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
    covered: Box  # The box, and what else needs fields.
    area: Box  # That with its halo.
    shape: tuple[int, int]
    bordered: bool

    def source(self, pixels: Array, mask: Array | None, knowledge: Knowledge) -> Source:
        pixels = check_image(pixels)
        if mask is not None and not mask.all():
            pixels = mirror_outside(pixels, mask) if mask.any() else np.zeros_like(pixels)
        values, tie = self.descriptor.as_pixels(pixels, knowledge.contents)
        marks = None if mask is None else np.ascontiguousarray(mask).view(np.uint8)[None]
        return Source(values[None], tie, self.area, self.shape, knowledge.known, marks, self.bordered)

    def blocks(self, pixels: Array, mask: Array | None, knowledge: Knowledge) -> list[Block]:
        return self.source(pixels, mask, knowledge).split(self.descriptor.block_shape, self.covered)


class ChunkedImage:
    """An image and its mask, in overlapping chunks whose sides are whole steps."""

    def __init__(self, descriptor: Descriptor, image: Crop, mask: Crop | None, *, bordered: bool = False) -> None:
        self._descriptor, self._image, self._bordered = descriptor, image, bordered
        self._halo = descriptor.halo * (1 if mask is None else 1 + MIRROR_REACH)
        self._graph: dict[Any, Any] = {}
        self._knowledge = self._add("nothing", lambda: Knowledge(None, {}))
        self._keeps_blocks = descriptor.repairs and math.prod(image.shape) <= _MOST_PIXELS_TO_KEEP
        self._kept_blocks: list[str] = []  # The key of each chunk's.
        self._inputs = [self._input(crop) for crop in (image, mask) if crop is not None]
        reader = Reader(image.array)
        self._computes_chunks = reader.store is None and not reader.shares_chunks

    def _input(self, crop: Crop) -> Callable[[Box], tuple[Any, ...]]:
        """A function that gives the task for an area of it."""
        if (reader := Reader(crop.array)).shares_chunks:
            self._graph |= dict(crop.array.dask)
            return crop.gather
        key = self._add("reader", _Constant(reader))
        return lambda area: (_Read(crop.slices(area)), key)

    def divide(self, step: CellSize, reach: int = 0, largest: int = _LARGEST_CHUNK, *, has_halo: bool = True) -> Self:
        """Cut it into chunks for the passes that follow, whose fields are wanted `reach` beyond each."""
        shape, halo = self._image.shape, self._halo if has_halo else 0
        self.sizes = []
        for axis in (0, 1):
            own = self._image.own_chunks(axis)
            least = min(_CHUNKS_A_TASK * max(own), largest) if self._computes_chunks else 1
            self.sizes.append(merged_chunks(own, max(least, reach + halo), step[axis], largest))
        rows, columns = (zip(itertools.accumulate(sizes, initial=0), sizes, strict=False) for sizes in self.sizes)
        self._chunks = []
        for (top, height), (left, width) in itertools.product(rows, columns):
            box = Box(top, left, height, width)
            covered = box.grown(reach).clipped(shape)
            if reach and self._descriptor.repairs:  # Each block is repaired by its own evidence, so none may be cut.
                covered = _in_whole_blocks(covered, self.block_shape).clipped(shape)
            area = covered.grown(halo).clipped(shape)
            self._chunks.append(Chunk(self._descriptor, box, covered, area, shape, self._bordered))
        return self

    @property
    def block_shape(self) -> CellSize:
        """That of the blocks which the threads would take."""
        return even_shape(self._image.shape, self._descriptor.block_shape)

    def surveyed(self) -> Self:
        """With the passes that must come before the fields of a grey image, in chunks of whole blocks."""
        self.divide(self.block_shape)
        if self._image.array.dtype not in (np.uint8, bool):
            self._knowledge = self._add("contents", _merge_contents, self._map(_survey_contents))
        for number in range(len(self._descriptor.plan.surveys)):
            self._knowledge = self._add("known", _merge_survey, self._knowledge, self._map_blocks(_survey, number))
        return self

    def _add(self, label: str, *task: Any) -> str:
        key = f"{label}-{uuid.uuid4().hex}"
        self._graph[key] = task
        return key

    def _map(self, function: Callable[..., Any], *args: Any) -> list[str]:
        """The keys of `function(chunk, pixels, mask, knowledge, *args)` for each chunk."""
        label = name_of_function(function).strip("_")
        return [
            self._add(
                label, _Task(function, chunk, args), self._knowledge, *(task(chunk.area) for task in self._inputs)
            )
            for chunk in self._chunks
        ]

    def _map_blocks(self, function: Callable[..., Any], *args: Any) -> list[str]:
        """For each chunk, the key of a list that has each block's box and `function(descriptor, block, *args)`."""
        work = _OnBlocks(function, self._descriptor, args, self._keeps_blocks)
        if self._kept_blocks:
            keys = [self._add("pass", work.resume, self._knowledge, blocks) for blocks in self._kept_blocks]
        else:
            keys = self._map(work.start)
        if self._keeps_blocks:
            self._kept_blocks = [self._add("blocks", operator.itemgetter(1), key) for key in keys]
        return [self._add("result", operator.itemgetter(0), key) for key in keys]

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
        """The array `finish(results, knowledge)`, from `function(descriptor, block)` for each block."""
        name, task = f"total-{uuid.uuid4().hex}", (finish, self._map_blocks(function), self._knowledge)
        return da.Array(self._graph | {(name, *[0] * len(shape)): task}, name, [(n,) for n in shape], dtype=np.float64)


def _in_whole_blocks(box: Box, shape: CellSize) -> Box:
    above, beside = box.top % shape[0], box.left % shape[1]
    return Box(box.top - above, box.left - beside, box.height + above, box.width + beside).rounded_up(*shape)


# Tasks hold their arguments in objects, which Dask does not search for keys or for collections.


class _Constant:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self) -> Any:
        return self.value


class _Read:
    def __init__(self, part: tuple[slice, ...]) -> None:
        self.part = part

    def __call__(self, reader: Reader) -> Array:
        return reader.read(self.part)


class _Task:
    def __init__(self, function: Callable[..., Any], chunk: Chunk, args: tuple[Any, ...]) -> None:
        self.function, self.chunk, self.args = function, chunk, args

    def __call__(self, knowledge: Knowledge, pixels: Array, mask: Array | None = None) -> Any:
        selected = None if mask is None else check_mask(mask, mask.shape, may_be_blank=True)
        with threads.limit(1):  # Dask has the threads.
            return self.function(self.chunk, pixels, selected, knowledge, *self.args)


@dataclasses.dataclass
class _OnBlocks:
    """One pass over a chunk. It gives its result, and the blocks if it `keeps` them."""

    function: Callable[..., Any]
    descriptor: Descriptor
    args: tuple[Any, ...]
    keeps: bool

    def start(self, chunk: Chunk, pixels: Array, mask: Array | None, knowledge: Knowledge) -> tuple[Any, list[Block]]:
        return self.resume(knowledge, chunk.blocks(pixels, mask, knowledge))

    def resume(self, knowledge: Knowledge, earlier: list[Block]) -> tuple[list[Any], list[Block]]:
        results, blocks = [], [block.continued(knowledge.known) for block in earlier]  # Dask may run a task twice.
        with threads.limit(1):
            for block in blocks:
                results.append((block.box, self.function(self.descriptor, block, *self.args)))
                block.forget(everything=not self.keeps)
        return results, blocks if self.keeps else []


def _survey_contents(_chunk: Chunk, pixels: Array, mask: Array | None, _knowledge: Knowledge) -> Contents | None:
    values = check_image(pixels) if mask is None else pixels[mask][None]
    return Contents.of(values) if values.size else None


def _merge_contents(shares: list[Contents | None]) -> Knowledge:
    present = [share for share in shares if share is not None]
    if not present:
        raise ValueError("mask is empty: it must select at least one pixel.")
    return Knowledge(Contents.merge(present), {})


def _survey(descriptor: Descriptor, block: Block, number: int) -> Any:
    return descriptor.plan.surveys[number](block)


def in_order(results: list[list[tuple[Box, Any]]]) -> list[Any]:
    """The result of each block of each chunk, in the order in which the threads would add them up."""
    return [result for _, result in sorted(itertools.chain(*results), key=operator.itemgetter(0))]


def _merge_survey(knowledge: Knowledge, shares: list[list[Any]]) -> Knowledge:
    return knowledge._replace(known=knowledge.known | merge(in_order(shares)))
