"""The one split of a picture into the arrays that the members of a descriptor see."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._engine.boxes import Box, even_shape, split
from .._engine.masks import bounding_box, mirror_outside
from .._engine.threads import run_all
from .._restoration.overview import BLOCK_SHAPE
from .._restoration.restore import restore
from .._shared.types import Array
from ..descriptors import Descriptor
from ..io.picture import Picture


class View(NamedTuple):
    """One run of a vector: a member, what it sees, and what its features are divided by so that histograms sum to 1."""

    member: Descriptor
    pixels: Any
    divisor: int = 1


def views_of(
    picture: Picture, descriptor: Descriptor, by_channel: bool, to_grey: Callable[[Picture, bool], Any] | None = None
) -> list[View]:
    """The views, in the order of the vector. `to_grey` takes the place of `grey_of`, for pixels that are lazy."""
    members = descriptor.members
    if len(members) == 1 and picture.pixels.ndim == 2 and not (by_channel or members[0].needs_white):
        return [View(members[0], picture.pixels)]
    n_shares = count_shares(descriptor, len(members))
    if any(member.needs_white for member in members):
        picture = picture.with_depth()
        members = [member.with_white(picture.depth.white) for member in members]
    in_rgb = picture.without_alpha().as_rgb() if any(member.needs_color for member in members) else picture
    grey, views = None, []
    for member in members:
        if member.needs_color:
            views.append(View(member, in_rgb.pixels, n_shares))
        elif by_channel and member.sees_color:
            views.append(View(member, picture.with_channels().pixels, n_shares))
        elif by_channel:
            channels = picture.with_channels().pixels
            divisor = n_shares * count_shares(member, channels.shape[-1])
            views += [View(member, channels[..., k], divisor) for k in range(channels.shape[-1])]
        else:
            if grey is None:
                is_repaired = any(member.repairs for member in members)
                grey = in_rgb.pixels if in_rgb.pixels.ndim == 2 else (to_grey or grey_of)(in_rgb, is_repaired)
            views.append(View(member, grey, n_shares))
    return views


def count_shares(descriptor: Descriptor, n_runs: int) -> int:
    return n_runs if descriptor.metric == "chi2" else 1


def join(runs: Sequence[Any], divisors: Sequence[int]) -> Any:
    """Runs of features, one after another on the last axis."""
    if len(runs) == 1:
        return runs[0]
    return np.concatenate([run / divisor for run, divisor in zip(runs, divisors, strict=True)], axis=-1)


def grey_of(picture: Picture, is_repaired: bool) -> Array:
    """The grey form of a picture in colour. Impulses strike each channel, and could not be told in the mixture."""
    picture.check_has_grey()
    picture = picture.with_depth()
    if not is_repaired:
        return picture.in_grey().pixels
    whole = Box(0, 0, *picture.pixels.shape[:2])
    region = whole if picture.mask is None else bounding_box(picture.mask)
    grey = np.empty(whole[2:], picture.pixels.dtype) if region == whole else picture.in_grey().pixels

    def repair(block: Box) -> None:
        mask = None if picture.mask is None else picture.mask[block.slices]
        grey[block.slices] = repaired_grey(picture._replace(pixels=picture.pixels[block.slices], mask=mask))

    run_all(repair, split(region, repair_block_shape(region)))
    return grey


def repair_block_shape(region: Box) -> tuple[int, int]:
    return even_shape(region[2:], BLOCK_SHAPE)


def repaired_grey(block: Picture) -> Array:
    """The grey form of one block of a picture. No colour outside its mask reaches into that."""
    if (block.mask is not None and not block.mask.any()) or not block.is_color:
        return block.in_grey().pixels
    rgb = block.pixels[..., :3] if block.mask is None else mirror_outside(block.pixels[..., :3], block.mask)
    grey = block._replace(pixels=restore(rgb, channel_axis=-1)).in_grey().pixels
    return grey if block.mask is None else np.where(block.mask, grey, block.in_grey().pixels)
