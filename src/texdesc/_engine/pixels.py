"""Reducing any image to one of the four dtypes that kernels take, without losing a distinction."""

import hashlib
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._kernels.narrow import narrow
from .._shared.types import Array
from .._shared.validation import finite_range
from .boxes import read_only

# The relative difference that counts as a tie. Arithmetic on float64 adds rounding of its own.
_TIES = {4: 2 * float(np.finfo(np.float32).eps), 8: 4 * float(np.finfo(np.float64).eps)}

# The conversions that `as_pixels` undoes, as (gain, dtype): img_as_float, astype and img_as_uint.
_FROM_FLOAT = ((255.0, np.uint8), (1.0, np.uint8), (1.0, np.uint16), (65535.0, np.uint16))
_FROM_UINT16 = ((1.0, np.uint8), (1 / 257, np.uint8))


class Pixels(NamedTuple):
    """A C-contiguous image of uint8, uint16, float32 or float64."""

    values: Array
    tie: float


class Contents(NamedTuple):
    """What `as_pixels` must know of a whole image, to convert each chunk of it alike."""

    low: int | float
    high: int | float
    fits: tuple[bool, ...]  # Whether each conversion from floats is exact.

    @classmethod
    def of(cls, chunk: Array) -> "Contents":
        low, high = finite_range(chunk, "image")
        values = _as_native_floats(chunk) if chunk.dtype.kind == "f" else None
        fits = tuple(values is not None and _narrowed(values, *each) is not None for each in _FROM_FLOAT)
        return cls(low.item(), high.item(), fits)

    @classmethod
    def merge(cls, shares: Sequence["Contents"]) -> "Contents":
        lows, highs, fits = zip(*shares, strict=True)
        return cls(min(lows), max(highs), tuple(map(all, zip(*fits, strict=True))))


def as_pixels(image: Array, *, rescale: bool = True, shift: bool = True, whole: Contents | None = None) -> Pixels:
    """The image in the narrowest dtype that holds it. The flags allow a change of gain, and of offset.

    If it is a chunk, `whole` tells of the image.
    """
    if image.dtype == np.uint8:
        return Pixels(np.ascontiguousarray(image), 0.0)
    if image.dtype.kind == "b":
        return Pixels(np.not_equal(image.view(np.uint8), 0, order="C").view(np.uint8), 0.0)

    if image.dtype.kind == "f":
        values = _as_native_floats(image)
        conversions = [each for i, each in enumerate(_FROM_FLOAT) if whole is None or whole.fits[i]]
    else:
        is_uint16 = image.dtype.kind == "u" and image.itemsize == 2
        values = np.ascontiguousarray(image, np.uint16) if is_uint16 else _fit_integers(image, shift, whole)
        conversions = list(_FROM_UINT16) if values.dtype == np.uint16 and whole is None else []
    for conversion in conversions if rescale else ():
        if (narrowed := _narrowed(values, *conversion)) is not None:
            return Pixels(narrowed, 0.0)
    if image.dtype.kind != "f":
        return Pixels(values, 0.0)
    finite_range(values, "image")
    return Pixels(values, _TIES[values.itemsize])


def _as_native_floats(image: Array) -> Array:
    return np.require(image, np.float32 if image.itemsize <= 4 else np.float64, ("C", "A"))


def _narrowed(values: Array, gain: float, dtype: type) -> Array | None:
    """`values * gain` as integers of this dtype, if that is what they are."""
    narrowed: Array = np.empty(values.shape, dtype)
    tolerance = _TIES[4 if values.dtype == np.float32 else 8] / 2
    return narrowed if narrow(read_only(values), gain, tolerance, narrowed) else None


def _fit_integers(image: Array, shift: bool, whole: Contents | None) -> Array:
    low, high = (int(image.min()), int(image.max())) if whole is None else whole[:2]
    for dtype, least, limit in ((np.uint8, 0, 2**8), (np.uint16, 0, 2**16), (np.float64, -(2**52), 2**52)):
        if least <= low and high < limit:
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


def digest_of(image: Array, mask: Array | None) -> str:
    """What all copies of a picture share, at any depth, and whatever lies outside their mask."""
    values = image.reshape(len(image), -1) if mask is None else image[mask].reshape(1, -1)
    digest = hashlib.sha256(repr(image.shape).encode())
    digest.update(as_pixels(values).values.data)
    digest.update(b"" if mask is None else np.packbits(mask).tobytes())
    return digest.hexdigest()


def round_to(values: Array, dtype: np.dtype, low: float, high: float) -> Array:
    """Float results, clipped and back in the dtype of the image they came from. `values` is overwritten."""
    if dtype.kind != "f":
        np.rint(values, out=values)
        # The greatest 64-bit integers round up as floats, and would then overflow.
        high = float(high) if float(high) <= high else math.nextafter(float(high), 0)
    return np.clip(values, low, high, out=values).astype(dtype, copy=False)
