"""The one type for an image on its way to being described, classified, segmented or inspected."""

import functools
from typing import Any, NamedTuple

import numpy as np

from .._shared.types import Array
from .depth import CommonDepth, Depth, sample_of

_GREY_WEIGHTS = np.array([0.2125, 0.7154, 0.0721])  # Those of skimage.color.rgb2gray.
_ROWS_AT_ONCE = 64  # float64 takes eight times the memory of the file.
_LEAST_COLORED_SHARE = 0.05  # Of the pixels. A grey picture may have a coloured mark or caption.


class Picture(NamedTuple):
    """An image and the pixels of it that count. `sources.read_picture` makes one from whatever a user passes."""

    pixels: Any  # (rows, columns) if it is grey, and otherwise with the channels last. They may be a Dask array.
    mask: Any = None
    is_rgb: bool = False  # Whether the first three channels are.
    name: str = "image"
    position: int = 0  # In its batch.
    known_depth: Depth | None = None

    @property
    def depth(self) -> Depth:
        return self.known_depth or Depth.of(self.pixels, self.mask)

    @property
    def is_color(self) -> bool:
        """Whether its channels differ. Grey is often saved as RGB."""
        if self.pixels.shape[2:] <= (1,):
            return False
        first, *others = sample_of(self.pixels, self.mask).T
        differs = functools.reduce(np.logical_or, (first != other for other in others))
        return bool(np.count_nonzero(differs) > _LEAST_COLORED_SHARE * len(first))

    def with_depth(self, common: CommonDepth | None = None, *, must_know: bool = False) -> "Picture":
        """With its depth found once, for all parts and copies of it. `common` is that of its collection."""
        depth = self.depth if common is None else common.settle(self.depth, must_know=must_know)
        return self._replace(known_depth=depth)

    def cut(self, box: tuple[slice, ...]) -> "Picture":
        """These rows and columns of it and of its mask."""
        return self._replace(pixels=self.pixels[box], mask=None if self.mask is None else self.mask[box])

    def with_channels(self) -> "Picture":
        """A grey picture as three equal channels."""
        return self if self.pixels.ndim == 3 else self._replace(pixels=np.dstack([self.pixels] * 3), is_rgb=True)

    def without_alpha(self) -> "Picture":
        """Less the last of two or four channels that may be bands, if it is mostly opaque."""
        if self.is_rgb or self.pixels.shape[2:] not in ((2,), (4,)):
            return self
        last = sample_of(self.pixels[..., -1], self.mask)
        if not (last.max() > 0 and np.mean(last == last.max()) > 0.5):
            return self
        is_rgb = self.pixels.shape[-1] == 4
        return self._replace(pixels=self.pixels[..., :3] if is_rgb else self.pixels[..., 0], is_rgb=is_rgb)

    def as_rgb(self) -> "Picture":
        """With three channels, if it has any. More are averaged in thirds."""
        if self.pixels.ndim == 2:
            return self
        bands, n_bands = self.pixels, self.pixels.shape[-1]
        if n_bands > 3:
            thirds = np.stack([bands[..., each].mean(axis=-1) for each in np.array_split(range(n_bands), 3)], axis=-1)
            bands = (thirds if bands.dtype.kind == "f" else np.rint(thirds)).astype(bands.dtype)
        return self._replace(pixels=bands[..., [0, -1, -1]] if n_bands < 3 else bands, is_rgb=True)

    def check_has_grey(self) -> None:
        if self.pixels.ndim == 3 and not self.is_rgb:
            raise ValueError(
                f"it has shape {self.pixels.shape}, and its {self.pixels.shape[-1]} bands are not RGB, so it has no "
                "grey form. Describe them apart (channel_axis=, or --color), or choose one (--channel). "
                "For a volume, use describe_volume."
            )

    def in_grey(self) -> "Picture":
        """Mixed from its channels, and rounded to its own levels, so that a copy at another depth gets the same."""
        if self.pixels.ndim == 2:
            return self
        self.check_has_grey()
        rgb = self.pixels[..., :3]
        red, green, blue = np.moveaxis(rgb, -1, 0)
        is_grey = np.array_equal(red, green) and np.array_equal(red, blue)
        return self._replace(pixels=np.ascontiguousarray(red) if is_grey else _mix(rgb, self.depth.step), is_rgb=False)

    def in_units(self, common: CommonDepth) -> "Picture":
        """With the white and, if it can hold them, the dtype of a collection. Its values must be finite."""
        depth, pixels = self.depth, self.pixels
        is_signed = depth.value_range[0] < 0 or common.value_range[0] < 0
        if is_signed or not common.dtype or (depth.white, pixels.dtype) == (common.white, common.dtype):
            return self
        levels = np.rint(pixels / np.float64(depth.step)) if depth.has_8_bits else pixels.astype(np.float64)
        n_levels = 255 if depth.has_8_bits else depth.white
        values, dtype = levels * common.white / n_levels, np.dtype(common.dtype)
        if dtype.kind != "f":
            is_exact = depth.has_8_bits and dtype.kind != "b"
            fits = is_exact and values.min() >= 0 and values.max() <= np.iinfo(dtype).max
            values, dtype = (np.rint(values), dtype) if fits else (values, np.dtype(np.float32))
        step = depth.step * common.white / depth.white
        converted = depth._replace(white=common.white, step=step, value_range=common.value_range)
        return self._replace(pixels=values.astype(dtype), known_depth=converted)


def _mix(rgb: Array, step: float) -> Array:
    """The grey image, in multiples of the step unless that is 0."""
    grey, is_whole = np.empty(rgb.shape[:2], rgb.dtype), rgb.dtype.kind != "f"
    for start in range(0, len(rgb), _ROWS_AT_ONCE):
        band = rgb[start : start + _ROWS_AT_ONCE]
        values = band.astype(np.float64, order="C")
        if is_whole and step == 1:
            mixed = np.rint(values @ _GREY_WEIGHTS)
        else:
            mixed = np.rint(np.rint(values / step) @ _GREY_WEIGHTS) / (1 / step) if step else values @ _GREY_WEIGHTS
            mixed = np.minimum(np.rint(mixed), np.iinfo(rgb.dtype).max) if is_whole else mixed
            mixed = np.where((band[..., 0] == band[..., 1]) & (band[..., 1] == band[..., 2]), band[..., 0], mixed)
        grey[start : start + _ROWS_AT_ONCE] = mixed
    return grey
