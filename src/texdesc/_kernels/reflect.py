"""Cutting out regions of any shape, and continuing them beyond their edges."""

from typing import Any

import numpy as np

from .jit import helper, kernel
from .padding import SYMMETRIC, source_index
from .simd import (
    LANES,
    Array,
    any_lane,
    first_lanes,
    full,
    load,
    load_clipped,
    lowest_lane,
    store,
    store_clipped,
    to_bits,
    where,
)

_NO_SOURCE = 1 << 29
# What a pixel is. The pixels of the band are near enough to the region to need their mirror image.
_FAR, _BAND, _INSIDE = range(3)


@kernel
def find_boxes(labels: Array, boxes: Array) -> None:
    """Widen `boxes[label]`, which holds a top, left, bottom, right and area, to take in each pixel of that label."""
    height, width = labels.shape
    for y in range(height):
        start = 0
        for x in range(0, width, LANES):
            # A run ends where the next label differs, and at the end of the row.
            following = load_clipped(labels, (y, min(x + 1, width - 1)))
            ends = (load_clipped(labels, (y, x)) != following) | ~first_lanes(width - 1 - x)
            remaining = to_bits(ends & first_lanes(width - x))
            while remaining:
                stop = x + lowest_lane(remaining) + 1
                box = boxes[np.uintp(labels[y, start])]
                box[0], box[1], box[2], box[3] = min(box[0], y), min(box[1], start), y + 1, max(box[3], stop)
                box[4] += stop - start
                start = stop
                remaining &= remaining - np.uint64(1)


@helper
def _mark_band(mask: Array, height: int, width: int, reach: int, widened: Array, kinds: Array) -> None:
    """Write each pixel's kind. `widened` is working space, for the mask grown along its columns."""
    for y in range(height):
        for x in range(0, width, LANES):
            near = full(reach < 0, mask)
            for row in range(max(y - reach, 0), min(y + reach + 1, height)):
                near |= load_clipped(mask, (row, x))
            store(widened, max(reach, 0) + x, where(first_lanes(width - x), near, 0))
        for x in range(reach):
            widened[x] = widened[reach + width + x] = 0
        for x in range(0, width, LANES):
            near = load(widened, x)
            for column in range(x + 1, x + 2 * reach + 1):
                near |= load(widened, column)
            store(kinds, (y, x), where(first_lanes(width - x), near + load_clipped(mask, (y, x)), _FAR))


@helper
def _list_band(kinds: Array, y: int, width: int, columns: Array) -> int:
    count = 0
    for x in range(0, width, LANES):
        remaining = to_bits(load(kinds, (y, x)) == _BAND)
        while remaining:
            columns[count] = x + lowest_lane(remaining)
            count += 1
            remaining &= remaining - np.uint64(1)
    return count


@helper
def _offset(kinds: Array, offsets: Array, y: int, x: int) -> tuple[Any, Any]:
    """The way from a pixel to the nearest inside pixel, as far as it is known."""
    row, column = np.uintp(y), np.uintp(x)
    if kinds[row, column] == _BAND:
        return np.intp(offsets[row, column, 0]), np.intp(offsets[row, column, 1])
    return (0, 0) if kinds[row, column] == _INSIDE else (_NO_SOURCE, _NO_SOURCE)


@helper
def _borrow(kinds: Array, offsets: Array, y: int, x: int, dy: int, dx: int) -> None:
    """Take the neighbour's nearest inside pixel, if it is nearer than this pixel's own."""
    down, right = _offset(kinds, offsets, y + dy, x + dx)
    own = offsets[np.uintp(y), np.uintp(x)]
    if (down + dy) ** 2 + (right + dx) ** 2 < np.intp(own[0]) ** 2 + np.intp(own[1]) ** 2:
        own[0], own[1] = down + dy, right + dx


@helper
def _find_nearest(kinds: Array, height: int, width: int, columns: Array, offsets: Array) -> None:
    """Danielsson's sweeps carry the offset to the nearest inside pixel down the band, and then up."""
    for step in (1, -1):
        for y in range(height) if step > 0 else range(height - 1, -1, -1):
            count = _list_band(kinds, y, width, columns)
            for x in columns[:count]:
                if step > 0:
                    offsets[y, x, 0] = offsets[y, x, 1] = _NO_SOURCE
                if 0 <= y - step < height:
                    _borrow(kinds, offsets, y, x, -step, np.intp(0))
                if x > 0:
                    _borrow(kinds, offsets, y, x, np.intp(0), np.intp(-1))
            for i in range(count - 1, -1, -1):
                if columns[i] < width - 1:
                    _borrow(kinds, offsets, y, columns[i], np.intp(0), np.intp(1))


@helper
def _mirror_band(kinds: Array, height: int, width: int, columns: Array, offsets: Array, pixels: Array) -> None:
    for y in range(height):
        for x in columns[: _list_band(kinds, y, width, columns)]:
            down, right = _offset(kinds, offsets, y, x)
            # The mirror stands half a pixel outside the edge, so the edge pixel repeats.
            row = y + 2 * down - np.sign(down) * (2 * abs(down) > abs(right))
            column = x + 2 * right - np.sign(right) * (2 * abs(right) > abs(down))
            row, column = min(max(row, 0), height - 1), min(max(column, 0), width - 1)
            # A thin region has nothing that deep, and gives its nearest pixel.
            further_down, further_right = _offset(kinds, offsets, row, column)
            if further_down < _NO_SOURCE:
                pixels[y, x] = pixels[row + further_down, column + further_right]


@kernel
def cut_regions(
    image: Array, labels: Array, regions: Array, reach: int, work: tuple[Array, ...], pixels: Array, masks: Array
) -> None:
    """Copy each region, given by its label, top, left, height and width, to the corner of an image of a stack.

    Pixels within `reach` of the region get its mirror image, or all do if that is negative. The others get one of its
    values. Beyond its box, the box itself is mirrored. `masks` must be zeroed.
    """
    widened, kinds, columns, offsets = work
    for n in range(len(regions)):
        label, top, left, height, width = regions[n, 0], regions[n, 1], regions[n, 2], regions[n, 3], regions[n, 4]
        out, mask, filler = pixels[n], masks[n], image[0, 0]
        for y in range(height - 1, -1, -1):
            for x in range(0, width, LANES):
                is_inside = (load_clipped(labels, (top + y, left + x)) == label) & first_lanes(width - x)
                store_clipped(mask, (y, x), is_inside)
                if any_lane(is_inside):
                    filler = image[top + y, left + x + lowest_lane(to_bits(is_inside))]
        for y in range(height):
            for x in range(0, width, LANES):
                values = load_clipped(image, (top + y, left + x))
                store_clipped(out, (y, x), where(load_clipped(mask, (y, x)) != 0, values, filler))

        _mark_band(mask, height, width, reach, widened, kinds)
        _find_nearest(kinds, height, width, columns, offsets)
        _mirror_band(kinds, height, width, columns, offsets, out)

        for x in range(width, out.shape[1]):
            source = source_index(x, width, SYMMETRIC)
            for y in range(height):
                out[y, x] = out[y, source]
        for y in range(height, len(out)):
            for x in range(0, out.shape[1], LANES):
                store_clipped(out, (y, x), load_clipped(out, (source_index(y, height, SYMMETRIC), x)))
