"""The degraded copies that the classifier makes of its training images, by the expert that learns from them."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from ... import noise
from ..._engine.pixels import round_to
from ..._shared.types import Array
from ...evaluation.degradations import DEGRADATIONS, Setting
from ...io.picture import Picture

Levels = tuple[float, float]

_CROP = 5 / 8  # Of each side.
_ANGLES = (10, 80)
_LARGEST_SIDE = 512  # A copy of a larger image is a part of it.
_LEAST_PIXELS = 256  # A view that holds less of a mask is not taken.
_EXPOSURES = (0.8, 1.1)


class Recipe(NamedTuple):
    """How to make one copy: which view of the image, then which degradations, each at a random level between two."""

    view: Literal["whole", "cropped", "turned"]
    degradations: dict[str, Levels]

    @property
    def may_need_repair(self) -> bool:
        return not self.degradations.keys() <= {"gaussian_blur"}


#: The first expert learns from the images themselves too. Turned views teach each one to ignore rotation.
RECIPES = {
    "clean": [Recipe("cropped", {}), Recipe("cropped", {}), Recipe("turned", {})],
    "salt and pepper": [
        Recipe("whole", {"salt_and_pepper": (0.3, 0.7)}),
        Recipe("turned", {"salt_and_pepper": (0.6, 0.8)}),
    ],
    "heavy salt and pepper": [
        Recipe("whole", {"salt_and_pepper": (0.78, 0.9)}),
        Recipe("turned", {"salt_and_pepper": (0.85, 0.92)}),
        Recipe("whole", {"salt_and_pepper": (0.86, 0.93)}),
    ],
    "noise": [
        Recipe("turned", {"gaussian_noise": (3, 15)}),
        Recipe("whole", {"gaussian_noise": (12, 26)}),
        Recipe("turned", {"gaussian_noise": (26, 45)}),
        Recipe("whole", {"gaussian_noise": (26, 45)}),
    ],
    "blur": [
        Recipe("whole", {"gaussian_blur": (0.5, 1.3)}),
        Recipe("turned", {"gaussian_blur": (1.3, 2.4)}),
        Recipe("whole", {"gaussian_blur": (1.3, 2.4)}),
    ],
    "impulses": [
        Recipe("turned", {"random_impulse": (0.15, 0.55)}),
        Recipe("whole", {"random_impulse": (0.35, 0.58)}),
    ],
    "mixture": [
        Recipe(view, {"gaussian_blur": (0.5, 1.5), "gaussian_noise": (3, 15), "salt_and_pepper": (0.1, 0.5)})
        for view in ("turned", "whole")
    ],
}


def make_copy(
    sample: Picture, recipe: Recipe, is_usable: Callable[[Picture, Picture], bool], rng: np.random.Generator
) -> Picture:
    """A copy of a sample that is mirrored outside its mask. A view that is not usable is mirrored out to full size."""
    value_range = sample.depth.value_range
    setting = Setting(rng, value_range, -1 if sample.pixels.ndim == 3 else None)
    view = _VIEWS[recipe.view](_part(sample, setting), setting)
    if view.mask is None or view.mask.sum() >= min(_LEAST_PIXELS, np.count_nonzero(sample.mask)):
        sample = view if is_usable(view, sample) else _mirrored_out(view, sample.pixels.shape)
    pixels = sample.pixels
    if pixels.ndim == 3 and recipe.view != "whole":  # Only colour is sensitive to exposure.
        black = float(value_range[0])
        pixels = round_to(black + (pixels - black) * rng.uniform(*_EXPOSURES), pixels.dtype, *value_range)
    for name, levels in recipe.degradations.items():
        pixels = DEGRADATIONS[name].apply(pixels, rng.uniform(*levels), setting)
    return sample._replace(pixels=pixels)


def _mirrored_out(view: Picture, shape: tuple[int, ...]) -> Picture:
    widths = [(0, full - side) for full, side in zip(shape, view.pixels.shape, strict=True)]
    mask = None if view.mask is None else np.pad(view.mask, widths[:2], "symmetric")
    return view._replace(pixels=np.pad(view.pixels, widths, "symmetric"), mask=mask)


def _cut(sample: Picture, box: tuple[slice, ...]) -> Picture:
    return sample._replace(pixels=sample.pixels[box], mask=None if sample.mask is None else sample.mask[box])


def _part(sample: Picture, setting: Setting) -> Picture:
    starts = (setting.rng.integers(max(side - _LARGEST_SIDE, 0) + 1) for side in sample.pixels.shape[:2])
    return _cut(sample, tuple(slice(start, start + _LARGEST_SIDE) for start in starts))


def _corner(sample: Picture, setting: Setting) -> Picture:
    lengths = (math.ceil(_CROP * side) for side in sample.pixels.shape[:2])
    return _cut(sample, tuple(slice(length) if setting.rng.integers(2) else slice(-length, None) for length in lengths))


def _turned(sample: Picture, setting: Setting) -> Picture:
    """The part that any angle leaves, so that all turned copies have one size and can be described together."""
    angle = setting.rng.uniform(*_ANGLES)
    mask: Array | None = None if sample.mask is None else noise.rotate(sample.mask, angle)
    turned = sample._replace(pixels=noise.rotate(sample.pixels, angle, channel_axis=setting.channel_axis), mask=mask)
    return _cut(turned, tuple(slice(math.ceil(side / math.sqrt(2)) - 1 or 1) for side in sample.pixels.shape[:2]))


_VIEWS: dict[str, Callable[[Picture, Setting], Picture]] = {
    "whole": lambda sample, _setting: sample,
    "cropped": _corner,
    "turned": _turned,
}
