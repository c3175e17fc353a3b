"""An image and its mask, on their way to being described."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._shared.types import Array

_GREY_WEIGHTS = np.array([0.2125, 0.7154, 0.0721])  # Those of skimage.color.rgb2gray.
_ROWS_AT_ONCE = 64  # float64 takes eight times the memory of the file.


class Picture(NamedTuple):
    """A user's array as it was given, or a decoded image with its channels last, which can be grey or colour."""

    pixels: Array
    mask: Array | None = None
    is_decoded: bool = False
    is_rgb: bool = False

    def in_colour(self) -> Array:
        return self.pixels.repeat(3, axis=-1) if self.pixels.shape[-1] == 1 else self.pixels

    def in_grey(self, repair: Callable[[Array], Array] | None = None) -> Array:
        """The grey form of a decoded image. `repair(rgb)` comes first, if the channels differ."""
        if self.pixels.shape[-1] == 1:
            return np.ascontiguousarray(self.pixels[..., 0])
        if not self.is_rgb:
            raise ValueError(
                f"its {self.pixels.shape[-1]} bands are not RGB, so it has no grey form. "
                "Describe it in colour (channel_axis=-1, or --color)."
            )
        red, green, blue = np.moveaxis(rgb := self.pixels[..., :3], -1, 0)
        if np.array_equal(red, green) and np.array_equal(red, blue):
            return np.ascontiguousarray(red)
        return to_grey(rgb if repair is None else repair(rgb))


def to_grey(rgb: Array) -> Array:
    """Mix the channels, and round to their dtype. Equal channels give exactly that channel."""
    grey = np.empty(rgb.shape[:2], rgb.dtype)
    for start in range(0, len(rgb), _ROWS_AT_ONCE):
        band = rgb[start : start + _ROWS_AT_ONCE]
        mixed = band @ _GREY_WEIGHTS
        if rgb.dtype.kind == "f":
            mixed = np.where((band[..., 0] == band[..., 1]) & (band[..., 1] == band[..., 2]), band[..., 0], mixed)
        grey[start : start + _ROWS_AT_ONCE] = mixed if rgb.dtype.kind == "f" else np.rint(mixed)
    return grey


def without_alpha(bands: Array) -> Array:
    """An array's channels, which are on the last axis, less an opaque alpha after grey or RGB."""
    has_alpha = bands.shape[-1] in (2, 4) and bands[..., -1].min() == bands[..., -1].max()
    return bands[..., :-1] if has_alpha else bands


def as_rgb(bands: Array) -> Array:
    """Three channels from any number, which are on the last axis. More are averaged in thirds."""
    if bands.shape[-1] <= 3:
        return bands if bands.shape[-1] == 3 else bands[..., [0, -1, -1]]
    thirds = np.stack([third.mean(axis=-1) for third in np.array_split(bands, 3, axis=-1)], axis=-1)
    return (thirds if bands.dtype.kind == "f" else np.rint(thirds)).astype(bands.dtype)
