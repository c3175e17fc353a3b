"""Repairing an image in blocks, each by its own evidence and by an overview of the whole."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._engine.blocks import Block
from .._engine.boxes import Box
from .._engine.filters import dilate
from .._engine.masks import mirror_outside
from .._shared.types import Array
from .levels import Standardiser
from .light import Light
from .padding import find_padding
from .repair import Keep, Repaired, repair

#: The largest image that is repaired in one piece.
BLOCK_SHAPE = (1024, 1024)
_OVERVIEW_SIDE = 512  # It then costs a quarter of what one block does.


class Overview(NamedTuple):
    """What no block can tell by itself: the image's scale and light, and its larger foreign parts."""

    scale: Standardiser
    stride: int = 1
    blank: Array | None = None  # The thick foreign parts, at every `stride`-th pixel.
    light: Light | None = None

    def blank_in(self, box: Box) -> Array | None:
        if self.blank is None:
            return None
        rows, columns = (
            np.minimum((np.arange(span.start, span.stop) + self.stride // 2) // self.stride, size - 1)
            for span, size in zip(box.slices, self.blank.shape, strict=True)
        )
        return self.blank.take(rows, axis=0).take(columns, axis=1)


class Thumbnail(NamedTuple):
    """A block's share of the overview of an image that has several."""

    box: Box  # In the overview.
    image_shape: tuple[int, ...]
    stride: int
    pixels: Array
    inside: Array

    @classmethod
    def of(cls, block: Block) -> "Thumbnail":
        stride = math.ceil(math.sqrt(math.prod(block.source.shape)) / _OVERVIEW_SIDE)
        top, left = block.box[:2]
        sampled = np.s_[0, -top % stride :: stride, -left % stride :: stride]
        pixels = block.pixels[sampled].copy()
        inside = np.ones(pixels.shape, bool) if block.mask is None else block.mask[sampled] != 0
        box = Box(math.ceil(top / stride), math.ceil(left / stride), *pixels.shape)
        return cls(box, block.source.shape[-2:], stride, pixels, inside)

    @classmethod
    def merge(cls, shares: Sequence["Thumbnail"]) -> Overview:
        last = shares[-1]
        shape = (last.box.top + last.box.height, last.box.left + last.box.width)
        pixels, inside = np.empty(shape, last.pixels.dtype), np.empty(shape, bool)
        for share in shares:
            pixels[share.box.slices], inside[share.box.slices] = share.pixels, share.inside
        if not inside.any():  # A thin mask can slip between the samples.
            return Overview(Standardiser.of(pixels))
        pixels = pixels if inside.all() else mirror_outside(pixels, inside)
        scale = Standardiser.of(pixels)
        values, left_out = repair(scale.standardise(pixels), inside)
        blank = None if left_out is None else dilate(left_out == 1, 3)
        light = Light.of(values, inside if blank is None else inside & ~blank)
        return Overview(scale, last.stride, blank, light and light._replace(shape=last.image_shape))


def repair_beside(blank: Array | None, image: Array, inside: Array, keep: Keep = Keep.NOTHING) -> Repaired:
    """Repair a standardised block, of which the `blank` pixels are already known to be foreign."""
    if (padding := find_padding(image)) is not None and (inside & ~padding).any():
        blank = padding if blank is None else blank | padding
    if blank is None or not blank.any():
        return repair(image, inside, keep) if inside.any() else Repaired(image)
    if not (inside := inside & ~blank).any():
        return Repaired(np.zeros_like(image), np.ones_like(image))
    values, left_out = repair(mirror_outside(image, inside), inside, keep)
    return Repaired(values, np.maximum(blank, np.float32(0) if left_out is None else left_out))
