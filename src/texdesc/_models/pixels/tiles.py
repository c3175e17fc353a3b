"""From a picture to the features of its pixels, tile by tile, in the same way in memory and through Dask."""

from typing import NamedTuple

import numpy as np

from ..._engine.boxes import Box, even_shape, split
from ..._engine.masks import bounding_box
from ..._restoration.repair import Keep
from ..._shared.types import Array
from ...io.depth import EIGHT_BITS, CommonDepth
from ...io.picture import Picture
from ..samples import check_channels, check_finite, mirrored, repaired
from . import exposure
from .features import REACH, LocalFeatures

_LARGEST_TILE = (768, 768)  # It bounds the memory, while the halo adds only a third.


class Tile(NamedTuple):
    box: Box
    patch: Box  # With the surroundings that its features need.


def tiles_of(shape: tuple[int, ...]) -> list[Tile]:
    boxes = split(Box(0, 0, *shape[:2]), even_shape(shape[:2], _LARGEST_TILE))
    return [Tile(box, box.grown(REACH).clipped(shape)) for box in boxes]


def overview_of(picture: Picture, region: Box | None = None) -> Picture:
    """`region` is the box of a lazy picture's mask."""
    check_channels(picture)
    whole = Box(0, 0, *picture.pixels.shape[:2])
    overview = exposure.overview(picture, region or (whole if picture.mask is None else bounding_box(picture.mask)))
    if overview.mask is not None and not overview.mask.any():
        raise ValueError("mask selects only scattered parts of a large image. Crop the image to each of them.")
    return overview


class Preprocessor(NamedTuple):
    """What a model has settled about the images that it takes."""

    n_channels: int
    depth: CommonDepth

    def settled(self, overview: Picture) -> Picture:
        """The overview with its depth, which holds for every patch of its picture."""
        n_channels = np.atleast_3d(overview.pixels).shape[-1]
        becomes_grey = self.n_channels == 1 and (overview.is_rgb or not overview.is_color)
        becomes_rgb = self.n_channels == 3 and n_channels == 1
        if not (n_channels == self.n_channels or becomes_grey or becomes_rgb):
            raise ValueError(f"it has {n_channels} channels, and the training images have {self.n_channels}.")
        return overview.with_depth(self.depth)

    def channels(self, patch: Picture) -> Array:
        """Repaired, with the channels last, and in units of white. Dots and thin lines may be classes, and stay."""
        patch = check_finite(mirrored(patch))
        patch = patch.in_units(EIGHT_BITS) if patch.depth.has_8_bits else patch
        if self.n_channels == 1:
            patch = patch.as_rgb().in_grey()
        pixels = np.atleast_3d(repaired(patch, Keep.OUTLIERS | Keep.FLAT_PARTS).pixels)
        return np.broadcast_to(pixels / np.float64(patch.depth.white), (*pixels.shape[:2], self.n_channels))

    def find_range(self, overview: Picture) -> Array:
        return exposure.find_range(self.channels(overview), overview.mask)

    def features(self, patch: Picture, value_range: Array) -> LocalFeatures:
        return LocalFeatures.of(exposure.standardise(self.channels(patch), value_range))
