"""The stages of repair, in order. Each takes and returns arrays."""

import math
from typing import NamedTuple

import numpy as np

from .._filters import dilate
from .._parallel import count_workers, run_all
from .._regions import mirror_outside
from .._tiles import Block, split_evenly
from .._validation import Array
from .filling import blend, fill
from .foreign import find_foreign_parts
from .levels import Levels
from .salt_and_pepper import find_salt_and_pepper
from .spikes import belief_in_spikes, remove_spikes

#: A larger image is repaired in blocks, each by its own evidence.
BLOCK_SIDE = 1024
_OVERVIEW_SIDE = 512


class Repaired(NamedTuple):
    """`left_out` is the belief that a pixel lies in a part too thick to fill, or None if none does.

    There, `values` holds the mirror image of the texture around it. It is the input itself if that needed no repair.
    """

    values: Array
    left_out: Array | None = None


def repair(image: Array, inside: Array, workers: int | None) -> Repaired:
    """Repair a standardised image of any size, judging by the pixels that are `inside`."""
    if max(image.shape) <= BLOCK_SIDE:
        return repair_block(image, inside, workers)
    stride = overview_stride(image.shape)
    blank = find_blank_areas(image[::stride, ::stride].copy(), inside[::stride, ::stride].copy())
    blocks = split_evenly(image.shape, BLOCK_SIDE)

    def repair_part(block: Block) -> Repaired | None:
        part = image[block.slices].copy()
        repaired = repair_beside(enlarge(blank, stride, block), part, inside[block.slices].copy())
        return None if repaired.values is part else repaired

    results = run_all(repair_part, blocks, count_workers(workers))
    if not any(results):
        return Repaired(image)
    values, left_out = image.copy(), np.zeros_like(image)
    for block, repaired in zip(blocks, results, strict=True):
        if repaired is not None:
            values[block.slices] = repaired.values
            left_out[block.slices] = 0 if repaired.left_out is None else repaired.left_out
    return Repaired(values, left_out if left_out.any() else None)


def overview_stride(shape: tuple[int, ...]) -> int:
    return math.ceil(math.sqrt(math.prod(shape)) / _OVERVIEW_SIDE)


def find_blank_areas(overview: Array, inside: Array) -> Array | None:
    """The thick foreign parts in an overview of a large image. A block that lies in one cannot tell by itself."""
    if not inside.any():
        return None
    levels = Levels.of(overview)
    parts = find_foreign_parts(overview, levels, find_salt_and_pepper(levels, inside), inside)
    return None if parts is None else dilate(parts.is_thick & (parts.belief == 1), 3)


def enlarge(overview: Array | None, stride: int, block: Block) -> Array | None:
    """A block of the image, from the nearest pixels of an overview."""
    if overview is None:
        return None
    rows, columns = (
        np.minimum((np.arange(span.start, span.stop) + stride // 2) // stride, size - 1)
        for span, size in zip(block.slices, overview.shape, strict=True)
    )
    return overview.take(rows, axis=0).take(columns, axis=1)


def repair_beside(blank: Array | None, image: Array, inside: Array) -> Repaired:
    """Repair a block, of which the `blank` pixels are already known to be foreign."""
    if not inside.any():
        return Repaired(image)
    if blank is None or not blank.any():
        return repair_block(image, inside, 1)
    if not (inside := inside & ~blank).any():
        return Repaired(np.zeros_like(image), np.ones_like(image))
    values, left_out = repair_block(mirror_outside(image, inside.view(np.uint8)), inside, 1)
    return Repaired(values, np.maximum(blank, np.float32(0) if left_out is None else left_out))


def repair_block(image: Array, inside: Array, workers: int | None) -> Repaired:
    levels = Levels.of(image)
    impulses = find_salt_and_pepper(levels, inside)
    lost = None if impulses is None else impulses.belief
    left_out = None

    if (parts := find_foreign_parts(image, levels, impulses, inside)) is not None:
        is_texture = inside & (parts.belief == 0)
        mirrored = mirror_outside(image, is_texture.view(np.uint8))
        left_out = parts.belief * parts.is_thick
        image = blend(image, mirrored, left_out)
        lost = ~parts.is_thick * (parts.belief if lost is None else np.maximum(parts.belief, lost))
        # A part may have hidden the impulses, by holding the image's least or greatest value.
        if (impulses := find_salt_and_pepper(Levels.of(mirrored), is_texture | parts.is_thick)) is not None:
            lost = np.maximum(lost, impulses.belief)

    if lost is not None:
        image = fill(image, lost, workers)
        levels = Levels.of(image)

    if belief := belief_in_spikes(levels, inside):
        trusted = np.ones_like(image) if lost is None else 1 - lost
        image = blend(image, remove_spikes(image, trusted, levels.high - levels.low, workers), float(belief))
    return Repaired(image, left_out if left_out is not None and left_out.any() else None)


def remove_salt_and_pepper(image: Array, workers: int | None) -> Array:
    """That stage alone, which leaves foreign parts in place."""
    impulses = find_salt_and_pepper(Levels.of(image), np.ones(image.shape, bool))
    return image if impulses is None else fill(image, impulses.belief, workers)


def counted_pixels(inside: Array, left_out: Array) -> Array:
    """The pixels that still count. Of a part that is only half believed to be foreign, an even half does."""
    rows, columns = np.ogrid[: inside.shape[0], : inside.shape[1]]
    # The steps are those of the plastic number's lattice, the most even in two dimensions.
    dither = (np.float32(0.7548777) * rows.astype(np.float32) + np.float32(0.5698403) * columns.astype(np.float32)) % 1
    return inside & (left_out <= dither)
