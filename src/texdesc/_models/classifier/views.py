"""A sample as seen from elsewhere: a part of it, turned, from further away, or at a slant.

Each view of samples of one size has one size too, so that they can be described together.
"""

import math
from collections.abc import Callable

import numpy as np

from ... import noise
from ..._shared.types import Array
from ...io.picture import Picture

View = Callable[[Picture, np.random.Generator], Picture]
#: Whether a view of a sample can be described, given the view and the sample.
IsUsable = Callable[[Picture, Picture], bool]

_CROP = 1 / math.sqrt(2)  # Of each side. It is what a turn by any angle leaves.
_ANGLES = (10, 80)  # In degrees. Turns near a right angle would teach nothing new.
_TILT = 0.65  # The cosine of 50°.
_LARGEST_SIDE = 512  # It bounds the time of one copy.
_LEAST_PIXELS = 256  # A view that holds less of a mask is not taken.


def usable(view: Picture, sample: Picture, is_usable: IsUsable) -> Picture:
    """The view, mirrored out to the sample's size if it must be, or the sample if too little of its mask is left."""
    if view.mask is not None and view.mask.sum() < min(_LEAST_PIXELS, np.count_nonzero(sample.mask)):
        return sample
    if is_usable(view, sample):
        return view
    widths = [(0, full - side) for full, side in zip(sample.pixels.shape, view.pixels.shape, strict=True)]
    mask = None if view.mask is None else np.pad(view.mask, widths[:2], "symmetric")
    return view._replace(pixels=np.pad(view.pixels, widths, "symmetric"), mask=mask)


def whole(sample: Picture, rng: np.random.Generator) -> Picture:
    """All of it or, of a large one, a random part."""
    starts = (rng.integers(max(side - _LARGEST_SIDE, 0) + 1) for side in sample.pixels.shape[:2])
    return sample.cut(tuple(slice(start, start + _LARGEST_SIDE) for start in starts))


def cropped(sample: Picture, rng: np.random.Generator) -> Picture:
    sample = whole(sample, rng)
    lengths = (math.ceil(_CROP * side) for side in sample.pixels.shape[:2])
    return sample.cut(tuple(slice(length) if rng.integers(2) else slice(-length, None) for length in lengths))


def turned(sample: Picture, rng: np.random.Generator) -> Picture:
    sample, angle = whole(sample, rng), rng.uniform(*_ANGLES)
    box = tuple(slice(math.ceil(_CROP * side) - 1 or 1) for side in sample.pixels.shape[:2])
    return _moved(sample, noise.rotate, angle).cut(box)


def tilted(sample: Picture, rng: np.random.Generator) -> Picture:
    sample = whole(sample, rng)
    box = tuple(slice(max(round(_TILT * side), 1)) for side in sample.pixels.shape[:2])
    return _moved(sample, noise.rescale, (1, _TILT) if rng.integers(2) else (_TILT, 1)).cut(box)


def shrunk(sample: Picture, factor: float) -> Picture:
    return _moved(sample, noise.rescale, factor)


def shrinking(factor: float) -> View:
    return lambda sample, rng: shrunk(whole(sample, rng), factor)


def _moved(sample: Picture, move: Callable[..., Array], how: object) -> Picture:
    pixels = move(sample.pixels, how, channel_axis=-1 if sample.pixels.ndim == 3 else None)
    return sample._replace(pixels=pixels, mask=None if sample.mask is None else move(sample.mask, how))
