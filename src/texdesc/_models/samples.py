"""Pictures as the trained models take them: finite, mirrored outside their masks, and grey unless they have colour."""

import math
from collections.abc import Sequence

import numpy as np

from .._engine.masks import bounding_box, mirror_outside
from .._engine.threads import in_turn
from .._restoration.repair import Keep
from .._restoration.restore import restore_region
from .._shared.validation import finite_range
from ..io.batches import Item, read_item
from ..io.picture import Picture

MAX_CHANNELS = 16  # An array with more most likely has its channels first.


def check_channels(picture: Picture) -> None:
    if picture.pixels.shape[2:] > (MAX_CHANNELS,):
        raise ValueError(
            f"image has shape {picture.pixels.shape}, but must have its channels last, and at most {MAX_CHANNELS}."
        )


def check_finite(picture: Picture) -> Picture:
    if picture.pixels.dtype.kind == "f":
        finite_range(picture.pixels, "image")
    return picture


def as_sample(picture: Picture) -> Picture:
    check_channels(picture)
    picture = check_finite(mirrored(picture).without_alpha())
    return picture if picture.is_color else picture.as_rgb().in_grey()


def cropped(picture: Picture) -> Picture:
    """Cut to its mask's box."""
    if picture.mask is None:
        return picture
    box = bounding_box(picture.mask).slices
    return picture._replace(pixels=picture.pixels[box], mask=None if picture.mask.all() else picture.mask[box])


def read_sample(item: Item) -> Picture:
    return as_sample(cropped(read_item(item)))


def mirrored(picture: Picture) -> Picture:
    """With the region's own mirror image outside its mask."""
    return picture if picture.mask is None else picture._replace(pixels=mirror_outside(picture.pixels, picture.mask))


def repaired(sample: Picture, keep: Keep = Keep.NOTHING) -> Picture:
    """As `restore` gives it, with frames and other foreign parts taken out of the mask."""
    if sample.pixels.ndim == 2:
        pixels, mask = restore_region(sample.pixels, sample.mask, keep)
        return sample._replace(pixels=pixels, mask=mask)
    channels, masks = zip(
        *(restore_region(each, sample.mask, keep) for each in np.moveaxis(sample.pixels, -1, 0)), strict=True
    )
    # A channel may be saturated where the others still show the texture.
    is_whole = any(mask is None for mask in masks)
    return sample._replace(pixels=np.dstack(channels), mask=None if is_whole else np.any(masks, axis=0))


def repair_all(samples: Sequence[Picture], keep: Keep) -> list[Picture]:
    with in_turn(max((math.prod(each.pixels.shape[:2]) for each in samples), default=0)):
        return [repaired(sample, keep) for sample in samples]
