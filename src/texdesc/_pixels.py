"""Reducing any image to one of the four dtypes that kernels take, without losing a distinction."""

import math
from typing import NamedTuple

import numpy as np

from ._kernels.narrow import narrow
from ._validation import Array, finite_range

# The relative difference that counts as a tie. Arithmetic on float64 adds rounding of its own.
_TIES = {4: 2 * float(np.finfo(np.float32).eps), 8: 4 * float(np.finfo(np.float64).eps)}

# The conversions that `as_pixels` undoes, as (gain, dtype): img_as_float, astype and img_as_uint.
_FROM_FLOAT = ((255.0, np.uint8), (1.0, np.uint8), (1.0, np.uint16), (65535.0, np.uint16))
_FROM_UINT16 = ((1.0, np.uint8), (1 / 257, np.uint8))


class Pixels(NamedTuple):
    """A C-contiguous image of uint8, uint16, float32 or float64."""

    values: Array
    tie: float


def read_only(array: Array) -> Array:
    """A read-only view. Kernels always get one, so that read-only input costs no second compilation."""
    view = array.view()
    view.setflags(write=False)
    return view


def as_pixels(image: Array, *, rescale: bool = True, shift: bool = True) -> Pixels:
    """The image in the narrowest dtype that holds it. The flags allow a change of gain, and of offset."""
    if image.dtype == np.uint8:
        return Pixels(np.ascontiguousarray(image), 0.0)
    kind, size = image.dtype.kind, image.dtype.itemsize
    if kind == "b":
        return Pixels(np.not_equal(image.view(np.uint8), 0, order="C").view(np.uint8), 0.0)
    if kind == "i" or (kind == "u" and size > 2):
        image = _fit_integers(image, shift)
        return Pixels(image, 0.0) if image.dtype.kind == "f" else as_pixels(image, rescale=rescale)

    size = min(max(size, 4), 8) if kind == "f" else size
    values = np.ascontiguousarray(image, f"{kind}{size}")
    if rescale:
        tolerance = _TIES[size if kind == "f" else 8] / 2
        for gain, dtype in _FROM_FLOAT if kind == "f" else _FROM_UINT16:
            narrowed = np.empty(values.shape, dtype)
            if narrow(read_only(values), gain, tolerance, narrowed):
                return Pixels(narrowed, 0.0)
    if kind == "u":
        return Pixels(values, 0.0)
    finite_range(values, "image")
    return Pixels(values, _TIES[size])


def _fit_integers(image: Array, shift: bool) -> Array:
    low, high = int(image.min()), int(image.max())
    for dtype, limit in ((np.uint8, 2**8), (np.uint16, 2**16), (np.float64, 2**52)):
        if high < limit and low >= (-limit if dtype is np.float64 else 0):
            return image.astype(dtype, order="C")
        if shift and high - low < limit:
            unsigned = np.dtype(f"u{image.dtype.itemsize}")  # The subtraction wraps, and so is exact.
            return np.subtract(image, image.dtype.type(low)).view(unsigned).astype(dtype, order="C")
    values = image.astype(np.float64, order="C")
    if len(np.unique(values)) < len(np.unique(image)):
        raise ValueError(
            "image has integers beyond 2**52 that are too close together to compare exactly. "
            "Subtract an offset, or convert it to float64 to accept the rounding."
        )
    return values


def round_to(values: Array, dtype: np.dtype, low: float, high: float) -> Array:
    """Float results, clipped and back in the dtype of the image they came from. `values` is overwritten."""
    if dtype.kind != "f":
        np.rint(values, out=values)
        # The greatest 64-bit integers round up as floats, and would then overflow.
        high = float(high) if float(high) <= high else math.nextafter(float(high), 0)
    return np.clip(values, low, high, out=values).astype(dtype, copy=False)
