"""Describing a stack of images of one size by one descriptor, with their masks and cells."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._engine.blocks import Source
from .._engine.boxes import Box, split
from .._engine.plan import CellSize, check_grid, shape_of_grid
from .._engine.threads import run_all
from .._shared.types import Array
from .._shared.validation import check_integer, one_or_more
from ..descriptors import Descriptor

Masks = Sequence[Array | None] | None

# Images of one size are described together, which spreads the cost of each call.
_STACK_PIXELS = 2**18
_MOST_IN_A_STACK = 128  # Each has its halo and its sums, which may be far larger than it is.


def check_cell_size(cell_size: Any) -> CellSize | None:
    if cell_size is None:
        return None
    sides = [check_integer(side, "cell_size", 1) for side in one_or_more(cell_size, "cell_size", 2)]
    return sides[0], sides[-1]


def describe_stack(member: Descriptor, images: Array, masks: Masks = None, cell_size: CellSize | None = None) -> Array:
    """The features of each image, which is as the member sees it. With cells, each image has a grid of them."""
    if cell_size is None:
        return _pooled(member, images, masks, None)[:, 0, 0]
    if member.isolates_cells:
        return concatenated([_isolated_cells(member, *pair, cell_size) for pair in _paired(images, masks)])
    return _pooled(member, images, masks, cell_size)


def _paired(images: Array, masks: Masks) -> Iterator[tuple[Array, Array | None]]:
    return zip(images, masks or [None] * len(images), strict=True)


def _pooled(descriptor: Descriptor, images: Array, masks: Masks, cell_size: CellSize | None) -> Array:
    if not descriptor.has_fields:
        return stacked([descriptor.apply(*pair) for pair in _paired(images, masks)], descriptor.name)[:, None, None]
    sources = _sources(descriptor, images, masks, cell_size)
    return concatenated([descriptor.plan.describe(source, cell_size) for source in sources])


def concatenated(stacks: list[Array]) -> Array:
    return stacks[0] if len(stacks) == 1 else np.concatenate(stacks)


def _sources(descriptor: Descriptor, images: Array, masks: Masks, cell_size: CellSize | None) -> Iterator[Source]:
    """The images as blocks are cut from them: in one stack if they can be, and otherwise one by one."""
    if masks is not None and any(mask is not None for mask in masks):
        for image, mask in zip(images, masks, strict=True):
            if mask is None:
                yield from _sources(descriptor, image[None], None, cell_size)
            else:
                yield descriptor.source_of(image, mask, is_cropped=cell_size is None)
        return
    if cell_size is None:
        descriptor.plan.check_interior(images.shape[1:])
    yield from as_sources(descriptor, images, bordered=cell_size is None)


def as_sources(
    descriptor: Descriptor, images: Array, masks: Array | None = None, *, bordered: bool = False
) -> list[Source]:
    """A stack in the descriptor's pixels, or its images one by one if they narrow to different dtypes."""
    if images.dtype == np.uint8:
        return [Source.whole(*descriptor.as_pixels(images), masks, bordered=bordered)]
    converted = [descriptor.as_pixels(image) for image in images]
    if len(converted) > 1 and len({(values.dtype, tie) for values, tie in converted}) == 1:
        return [Source.whole(np.stack([values for values, _ in converted]), converted[0].tie, masks, bordered=bordered)]
    return [
        Source.whole(values[None], tie, None if masks is None else masks[i : i + 1], bordered=bordered)
        for i, (values, tie) in enumerate(converted)
    ]


def stacked(vectors: list[Array], name: str) -> Array:
    _check_lengths({len(vector) for vector in vectors}, name)
    return np.stack(vectors)


def _check_lengths(lengths: set[int], name: str) -> None:
    if len(lengths) > 1:
        raise ValueError(f"{name} gives {min(lengths)} features for one image, and {max(lengths)} for another.")


def _isolated_cells(descriptor: Descriptor, image: Array, mask: Array | None, cell_size: CellSize) -> Array:
    """Describe each cell as an image of its own, into a stack of one grid. A cell outside the mask is all zeros."""
    n_rows, n_columns = shape_of_grid(image.shape, cell_size)
    if mask is None and descriptor.border:
        mask = np.ones(image.shape[:2], bool)  # Cells leave out no border.
    cells = split(Box(0, 0, n_rows * cell_size[0], n_columns * cell_size[1]), cell_size)
    positions = [i for i, cell in enumerate(cells) if mask is None or mask[cell.slices].any()]
    a_stack = count_in_stack(cell_size)

    def describe_cells(start: int) -> Array:
        chosen = [cells[i].slices for i in positions[start : start + a_stack]]
        regions = None if mask is None else [mask[cell] for cell in chosen]
        return _pooled(descriptor, np.stack([image[cell] for cell in chosen]), regions, None)[:, 0, 0]

    # The first stack tells a function's length.
    head = describe_cells(0) if positions else np.empty((0, descriptor.n_features))
    check_grid((n_rows, n_columns), head.shape[1], "cell_size", "describe")
    grid = np.zeros((len(cells), head.shape[1]))
    grid[positions[:a_stack]] = head

    def fill(start: int) -> None:
        vectors = describe_cells(start)
        _check_lengths({head.shape[1], vectors.shape[1]}, descriptor.name)
        grid[positions[start : start + a_stack]] = vectors

    run_all(fill, range(a_stack, len(positions), a_stack), descriptor.nanoseconds_a_pixel * image.size)
    return grid.reshape(1, n_rows, n_columns, -1)


def count_in_stack(shape: tuple[int, ...]) -> int:
    """How many images of this shape are described together."""
    return max(min(_STACK_PIXELS // math.prod(shape), _MOST_IN_A_STACK), 1)
