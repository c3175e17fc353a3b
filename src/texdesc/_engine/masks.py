"""Continuing an image beyond its mask, so that what lies outside never matters."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import reflect
from .._kernels.simd import LANES
from .._shared.types import Array
from .boxes import Box, read_only, round_up

#: What a mirrored pixel holds depends on the mask within this many times its distance from the edge.
MIRROR_REACH = 7


def bounding_box(mask: Array) -> Box:
    return box_of_lines(mask.any(axis=1), mask.any(axis=0))


def bounding_slices(mask: Array) -> tuple[slice, ...]:
    """Those of `bounding_box`, for an image or a volume."""
    if mask.ndim == 2:
        return bounding_box(mask).slices
    layers = np.flatnonzero(mask.any(axis=(1, 2)))
    return slice(int(layers[0]), int(layers[-1]) + 1), *bounding_box(mask.max(axis=0)).slices


def box_of_lines(has_row: ArrayLike, has_column: ArrayLike) -> Box:
    rows, columns = np.flatnonzero(has_row), np.flatnonzero(has_column)
    return Box(int(rows[0]), int(columns[0]), int(rows[-1] - rows[0]) + 1, int(columns[-1] - columns[0]) + 1)


def cut_regions(
    image: Array, labels: Array, regions: ArrayLike, shape: tuple[int, ...], halo: int | None
) -> tuple[Array, Array]:
    """A stack of this shape with a region in the corner of each image, and the stack of their masks, of uint8.

    Each row of `regions` holds a label and its box. Around a region lies its own mirror image, as far as a `halo` sees,
    or everywhere. The labels are unsigned and C-contiguous.
    """
    if image.ndim > 2 or image.itemsize > 8:
        sources, masks = cut_regions(np.arange(labels.size).reshape(labels.shape), labels, regions, shape, halo)
        return image.reshape(labels.size, *image.shape[2:]).take(sources, axis=0), masks
    table, (height, width) = np.array(regions, np.intp, ndmin=2), shape
    reach = -1 if halo is None else math.floor(math.sqrt(2) * halo)  # The corner of a halo is that far away.
    work = (
        np.empty(round_up(width) + 2 * max(reach, 0) + LANES, np.uint8),
        np.empty((height, round_up(width)), np.uint8),
        np.empty(width, np.intp),
        np.empty((height, width, 2), np.int32),
    )
    # The kernel only moves values, so one version for each size of them will do.
    values = np.require(image, requirements=("C", "A")).view(f"u{image.itemsize}")
    pixels, masks = np.empty((len(table), *shape), values.dtype), np.zeros((len(table), *shape), np.uint8)
    reflect.cut_regions(read_only(values), read_only(labels), table, reach, work, pixels, masks)
    return pixels.view(image.dtype), masks


def cut_region(image: Array, mask: Array, box: Box, halo: int | None) -> tuple[Array, Array]:
    """A box of the image and of its boolean mask, as `cut_regions` gives them."""
    return cut_regions(image, np.ascontiguousarray(mask).view(np.uint8), (1, *box), box[2:], halo)


def mirror_outside(image: Array, mask: Array) -> Array:
    """The image, with all that lies outside the mask replaced by the region's own mirror image.

    The image may have further axes after its rows and columns. The mask must select a pixel.
    """
    return cut_region(image, mask, Box(0, 0, *mask.shape), None)[0][0]


def mirrored_crop(image: Array, mask: Array) -> tuple[Array, Array]:
    """The bounding box of a region, mirrored outside it, and its mask."""
    box = bounding_box(mask).slices
    return mirror_outside(image[box], mask[box]), mask[box]


def number_regions(label_map: Array) -> tuple[Array, Array]:
    """The label of each number, and an unsigned map of those numbers, in which 0 is still 0."""
    greatest = int(label_map.max())
    if greatest <= min(label_map.size, 2**20):
        numbers = np.ascontiguousarray(label_map, np.min_scalar_type(greatest))
        return np.arange(greatest + 1).astype(label_map.dtype), numbers
    # The boxes take memory in proportion to the largest number, so sparse labels are renumbered.
    labels = np.union1d(label_map[label_map > 0], label_map.dtype.type(0))
    return labels, np.searchsorted(labels, label_map).astype(np.uint32)


class Regions(NamedTuple):
    """Those of a label image, but for 0."""

    labels: Array
    areas: Array
    numbers: Array  # A map, as `number_regions` gives.
    boxes: Array  # A row of each one's number and box.

    @property
    def box_areas(self) -> Array:
        return self.boxes[:, 3] * self.boxes[:, 4]

    @classmethod
    def of(cls, label_map: Array) -> "Regions":
        labels, numbers = number_regions(label_map)
        corners = np.zeros((len(labels), 5), np.intp)
        corners[:, :2] = label_map.shape
        reflect.find_boxes(read_only(numbers), corners)
        present = np.flatnonzero(corners[1:, 2]) + 1
        starts, stops, areas = corners[present, :2], corners[present, 2:4], corners[present, 4]
        return cls(labels[present], areas, numbers, np.column_stack([present, starts, stops - starts]))
