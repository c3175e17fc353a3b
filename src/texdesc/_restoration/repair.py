"""The stages of repair, in order. Each takes and returns arrays."""

import enum
from typing import NamedTuple

import numpy as np

from .._engine.masks import mirror_outside
from .._shared.types import Array
from .filling import blend, fill
from .foreign import find_foreign_parts
from .levels import Levels
from .outliers import find_outliers
from .salt_and_pepper import find_salt_and_pepper
from .spikes import belief_in_spikes, remove_spikes

_MOST_SPECKS = 0.1  # Of the pixels. We take denser impulses for noise, even where a class shows specks.


class Keep(enum.Flag):
    """The thin things that repair is to leave alone."""

    NOTHING = 0
    FLAT_PARTS = 1
    OUTLIERS = 2
    DOUBTFUL_OUTLIERS = 4  # To fill these helps a descriptor, but would alter many clean pictures.
    SPECKS = 8  # Impulses, unless they are dense.


class Repaired(NamedTuple):
    """`left_out` is the belief that a pixel lies in a part too thick to fill, or None if none does.

    There, `values` holds the mirror image of the texture around it. It is the input itself if that needed no repair.
    """

    values: Array
    left_out: Array | None = None


def repair(image: Array, inside: Array, keep: Keep = Keep.NOTHING) -> Repaired:
    """Repair a standardised image, judging by the pixels that are `inside`."""
    levels = Levels.of(image)
    impulses = find_salt_and_pepper(levels, inside)
    lost = None if impulses is None or _are_kept(impulses.belief, keep) else impulses.belief
    left_out = None

    parts = find_foreign_parts(image, levels, impulses, inside)
    if parts is not None and (is_texture := inside & (parts.belief == 0)).any():
        mirrored = mirror_outside(image, is_texture)
        left_out = parts.belief * parts.is_thick
        image = blend(image, mirrored, left_out)
        to_fill = np.zeros_like(image) if Keep.FLAT_PARTS in keep else parts.belief
        lost = ~parts.is_thick * (to_fill if lost is None else np.maximum(to_fill, lost))
        # A part may have hidden the impulses, by holding the image's least or greatest value.
        impulses = find_salt_and_pepper(Levels.of(mirrored), is_texture | parts.is_thick)
        if impulses is not None and not _are_kept(impulses.belief, keep):
            lost = np.maximum(lost, impulses.belief)

    if lost is not None:
        image = fill(image, lost)
        levels = Levels.of(image)

    if belief := belief_in_spikes(levels, inside):
        trusted = np.ones_like(image) if lost is None else 1 - lost
        without_spikes = remove_spikes(image, trusted, levels.high - levels.low)
        if not _are_kept(np.abs(without_spikes - image) > without_spikes.std(), keep):
            image = blend(image, without_spikes, float(belief))
            levels = Levels.of(image)

    only_if_sure = Keep.DOUBTFUL_OUTLIERS in keep
    if Keep.OUTLIERS not in keep and (outliers := find_outliers(levels, inside, only_if_sure=only_if_sure)) is not None:
        image = fill(image, outliers)
    return Repaired(image, left_out if left_out is not None and left_out.any() else None)


def _are_kept(impulses: Array, keep: Keep) -> bool:
    return Keep.SPECKS in keep and bool(impulses.mean() < _MOST_SPECKS)


def remove_salt_and_pepper(image: Array) -> Array:
    """That stage alone, which leaves foreign parts in place."""
    impulses = find_salt_and_pepper(Levels.of(image), np.ones(image.shape, bool))
    return image if impulses is None else fill(image, impulses.belief)


def counted_pixels(inside: Array, left_out: Array) -> Array:
    """The pixels that still count. Of a part that is only half believed to be foreign, an even half does."""
    rows, columns = np.ogrid[: inside.shape[0], : inside.shape[1]]
    # The steps are those of the plastic number's lattice, the most even in two dimensions.
    dither = (np.float32(0.7548777) * rows.astype(np.float32) + np.float32(0.5698403) * columns.astype(np.float32)) % 1
    return inside & (left_out <= dither)
