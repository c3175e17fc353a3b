"""Checks of arguments, with errors that name the argument and the fix."""

import math
import os
import sys
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .types import Array

MAX_WINDOW = 101
MAX_MEDIAN_WINDOW = 21
MAX_RADIUS = 256
MAX_POINTS = 254
MAX_VOXELS = 2**31
MAX_BINS = 65_536


def refuse_masked(value: Any, name: str) -> None:
    if type(value) is not np.ndarray and np.ma.is_masked(value):
        raise TypeError(
            f"{name} is a masked array with hidden values. Pass {name}.filled(value), "
            "or, for an image, describe the rest with describe(image.data, mask=~image.mask)."
        )


def _shown_values(value: Any) -> Any:
    """A Pillow image with a palette as its greys or colours, where NumPy would take its indices."""
    if getattr(value, "mode", None) not in ("P", "PA"):
        return value
    rgb = np.asarray(value.convert("RGBA"))[..., :3]
    return rgb[..., 0] if (rgb == rgb[..., :1]).all() else rgb


def check_numbers(value: ArrayLike, name: str, *, is_picture: bool = True) -> Array:
    """An array of real numbers, with at least one."""
    if type(value) is not np.ndarray:
        refuse_masked(value, name)
        value = _shown_values(value) if is_picture else value
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array, with rows of equal length.") from error
    if array.dtype.kind not in "buif":
        hint = " To read an image file, use texdesc.read_image." if isinstance(value, str | os.PathLike) else ""
        found = f"dtype {array.dtype}" if array.ndim else type(value).__name__
        raise TypeError(f"{name} must be an array of integers, floats or booleans, not {found}.{hint}")
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}.")
    return array


def check_image(image: ArrayLike, name: str = "image") -> Array:
    """A non-empty 2-D array of real numbers."""
    array = check_numbers(image, name)
    if array.ndim == 3 and min(array.shape) > 4:
        raise ValueError(f"{name} must be 2-D, but has shape {array.shape}. For a volume, use describe_volume.")
    if array.ndim == 3:
        raise ValueError(
            f"{name} must be 2-D, but has shape {array.shape}. For a colour image, convert it with "
            "skimage.color.rgb2gray, pick one channel, or pass channel_axis= where it is taken. "
            "For a volume, use describe_volume."
        )
    if array.ndim != 2:
        raise ValueError(f"{name} must be 2-D, but has shape {array.shape}.")
    return array


def check_volume(volume: ArrayLike, name: str = "volume") -> Array:
    array = check_numbers(volume, name)
    if array.ndim != 3:
        hint = "For an image, use describe." if array.ndim < 3 else "Choose one channel and one time."
        raise ValueError(f"{name} must have the three axes z, y and x, but has shape {array.shape}. {hint}")
    return array


def check_channels(image: ArrayLike, channel_axis: int | None) -> list[Array]:
    """The channels of an image: itself alone, if it has no `channel_axis`."""
    if channel_axis is None:
        return [check_image(image)]
    array = check_numbers(image, "image")
    if array.ndim != 3:
        raise ValueError(f"With channel_axis, image must be 3-D, but it has shape {array.shape}.")
    return list(np.moveaxis(array, check_integer(channel_axis, "channel_axis", -3, 2), 0))


def finite_range(array: Array, name: str) -> tuple[Any, Any]:
    """The least and the greatest value, neither of which may be NaN or infinite."""
    low, high = array.min(), array.max()
    if not (math.isfinite(low) and math.isfinite(high)):
        raise ValueError(f"{name} contains NaN or infinity. Replace those values, as with np.nan_to_num.")
    return low, high


def check_shape(value: ArrayLike, shape: tuple[int, ...], name: str) -> Array:
    array = check_numbers(value, name, is_picture=False)
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, but must have the image's shape, {shape}.")
    return array


def check_mask(mask: ArrayLike, shape: tuple[int, ...], name: str = "mask", *, may_be_blank: bool = False) -> Array:
    """A new boolean array, True where `mask` is not zero."""
    array = check_shape(mask, shape, name)
    if array.dtype.kind == "f":
        finite_range(array, name)
    # Through uint8, because some image readers give booleans that are stored as 255.
    selected = np.not_equal(array.view(np.uint8) if array.dtype == bool else array, 0, order="C")
    if not (may_be_blank or selected.any()):
        raise ValueError(f"{name} is empty: it must select at least one pixel.")
    return selected


def check_labels(labels: ArrayLike, shape: tuple[int, ...], name: str) -> Array:
    """An image of labels, where 0 stands for none."""
    array = check_shape(labels, shape, name)
    if array.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            whole = array.astype(np.int64)
        if not np.array_equal(whole, array):
            raise TypeError(f"{name} must hold integers, but has fractions or NaN. Was it interpolated?")
        array = whole
    if array.min() < 0:
        raise ValueError(f"{name} must not be negative. Use 0 for the background.")
    return array.astype(np.uint8) if array.dtype == bool else array


def check_number(value: Any, name: str, low: float, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, float | int | np.integer | np.floating):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    number = value.item() if isinstance(value, np.generic) else value
    if not low <= number <= high or abs(number) > sys.float_info.max:
        bounds = f"finite and at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be {bounds}, not {value}.")
    return float(value)


def check_integer(value: Any, name: str, low: int, high: float = math.inf) -> int:
    if type(value) is int and low <= value <= min(high, sys.maxsize):
        return value
    if not check_number(value, name, low, high).is_integer():
        raise ValueError(f"{name} must be a whole number, not {value}.")
    return int(value)


def check_window(value: Any, name: str, limit: int) -> int:
    side = check_integer(value, name, 3, limit)
    if side % 2 == 0:
        raise ValueError(f"{name} must be odd, so that it has a centre. Use {side - 1} or {side + 1}, not {side}.")
    return side


def check_flag(value: Any, name: str) -> bool:
    if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_choice(value: Any, name: str, known: Collection[str | None]) -> Any:
    if not (isinstance(value, str | None) and value in known):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, known))}, not {value!r}.")
    return value


def by_position(items: Any) -> Any:
    """A pandas series or a one-column table as a list, since those index by label. Anything else as it is."""
    array = items.to_numpy() if hasattr(items, "iloc") else items
    if isinstance(array, np.ndarray) and array.dtype.kind in "OU" and array.shape[1:] == (1,):
        return list(array[:, 0])
    return list(array) if hasattr(items, "iloc") and array.ndim == 1 else array


def one_or_more(value: Any, name: str, most: int = 10_000) -> tuple[Any, ...]:
    """The items of a sequence, or a lone value, as a tuple."""
    if hasattr(value, "__array__") and not np.isscalar(value):
        items: Any = np.atleast_1d(value)
    else:
        items = value if isinstance(value, Sequence) and not isinstance(value, str) else (value,)
    if not 1 <= len(items) <= most:
        raise ValueError(f"{name} must hold at least one value and at most {most}, not {len(items)}.")
    return tuple(items)


def check_seed(value: Any) -> int:
    return check_integer(value, "random_state", 0, 2**32 - 1)
